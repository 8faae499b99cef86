package scenario

import (
	"encoding"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/internal/units"
)

// Count is a whole number that is not negative.
type Count int64

// UnmarshalText parses a count.
func (c *Count) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 10, 31)
	if err != nil {
		return fmt.Errorf("%q is not a count; write one like 20", text)
	}
	*c = Count(n)
	return nil
}

// Range is one value, or all from Low to High, written like 1m..2h. It serves as
// a flag and as a YAML value.
type Range[T Count | units.Size | units.Duration] struct {
	Low, High T
}

// Exactly returns the range that holds only value.
func Exactly[T Count | units.Size | units.Duration](value T) Range[T] { return Range[T]{value, value} }

// Set parses a range.
func (r *Range[T]) Set(text string) error {
	low, high, isRange := strings.Cut(text, "..")
	if !isRange {
		high = low
	}
	parse := func(into *T, text string) error {
		return any(into).(encoding.TextUnmarshaler).UnmarshalText([]byte(strings.TrimSpace(text)))
	}
	if err := parse(&r.Low, low); err != nil {
		return err
	}
	if err := parse(&r.High, high); err != nil {
		return err
	}
	if r.Low > r.High {
		return fmt.Errorf("the range %q runs backwards; put its lower end first", text)
	}
	return nil
}

// UnmarshalText is Set.
func (r *Range[T]) UnmarshalText(text []byte) error { return r.Set(string(text)) }

func (r Range[T]) String() string {
	if r.Low == r.High {
		return fmt.Sprint(r.Low)
	}
	return fmt.Sprint(r.Low, "..", r.High)
}

// Type names the value in a flag's help.
func (Range[T]) Type() string { return "RANGE" }

// draw returns a value whose logarithm is uniform, since the sizes and runtimes
// of real jobs spread over orders of magnitude.
func (r Range[T]) draw(random *rand.Rand) T {
	if r.Low == r.High {
		return r.Low
	}
	low, beyond := float64(max(r.Low, 1)), float64(r.High)+1
	return min(max(T(low*math.Pow(beyond/low, random.Float64())), r.Low), r.High)
}
