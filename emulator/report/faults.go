package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/scheduler"
)

func target(f check.Fault) string {
	var parts []string
	if f.Task != 0 {
		parts = append(parts, fmt.Sprint("task ", f.Task))
	}
	parts = append(parts, string(f.Node), f.Detail)
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func faultTable(history []scheduler.Record, faults []check.Fault, options account.Options) *table {
	t := &table{Names: 2, Head: []string{"Fault", "Struck", "At", "Runs lost", "Time to detect", "Time to recover", "Work lost"}}
	for i, hit := range check.Impacts(history, faults) {
		detect, recovery, lost := "–", "–", "–"
		if hit.Runs > 0 {
			detect, recovery = duration(hit.Detect.Seconds()), "did not run again"
		}
		if hit.Runs > 0 && hit.Recovered == hit.Runs {
			recovery, lost = duration(hit.Recover.Seconds()), duration(hit.Lost.Seconds())
		}
		f := faults[i]
		t.add(f.Kind, target(f), duration(f.At.Sub(options.Origin).Seconds()*options.Speedup), count(hit.Runs), detect, recovery, lost)
	}
	return t
}
