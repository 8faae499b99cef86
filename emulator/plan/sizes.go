package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/drover-sched/drover/emulator/scenario"
)

// maxSizes keeps a slip of the finger from starting a sweep that takes days.
const maxSizes = 1000

// ParseSizes reads numbers of nodes such as "20", "10..45", "100..400:25" or
// "8,16,32", and returns them in rising order.
func ParseSizes(text string) ([]int, error) {
	var sizes []int
	for part := range strings.SplitSeq(text, ",") {
		var span scenario.Range[scenario.Count]
		step := scenario.Count(1)
		spanText, stepText, stepped := strings.Cut(part, ":")
		if span.Set(spanText) != nil || (stepped && step.UnmarshalText([]byte(stepText)) != nil) || step == 0 {
			return nil, fmt.Errorf("%q is not a range of sizes; write one like 10..45, 100..400:25 or 8,16,32", part)
		}
		if span.High > scenario.MaxNodes {
			return nil, fmt.Errorf("cannot have %d nodes; use 0 to %d", span.High, scenario.MaxNodes)
		}
		for size := span.Low; size <= span.High; size += step {
			if sizes = append(sizes, int(size)); len(sizes) > maxSizes {
				return nil, fmt.Errorf("%q names more than %d sizes; add a step, as in 100..4000:100", text, maxSizes)
			}
		}
	}
	slices.Sort(sizes)
	return slices.Compact(sizes), nil
}

// SizesAround returns up to 41 sizes, from none to three times an experiment's mean load.
func SizesAround(e scenario.Experiment) []int {
	most := int(min(math.Ceil(3*e.MeanLoad()), scenario.MaxNodes))
	var sizes []int
	for size := 0; size <= most; size += max((most+39)/40, 1) {
		sizes = append(sizes, size)
	}
	return sizes
}
