package trace

import (
	"cmp"
	"fmt"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/rundir"
)

const unfinished = "not finished"

// readRun takes the tasks of a run directory, in the time of the trace that it replayed.
func (t *Trace) readRun(run *rundir.Run) {
	t.Format = "run"
	specs, work := account.Specs(run.History), run.Account.Work()
	speedup := run.Account.Options().Speedup
	for _, row := range run.Account.Tasks() {
		if row.Runtime == 0 && row.Outcome == account.Unfinished {
			t.drop(unfinished)
			continue
		}
		spec := specs[row.ID]
		t.add(Task{
			Name:     cmp.Or(row.Name, fmt.Sprint(row.ID)),
			Submit:   seconds(max(row.Submit, 0)),
			Runtime:  seconds(cmp.Or(row.Runtime, work[row.ID])),
			Estimate: seconds(cmp.Or(spec.Estimate, spec.TimeLimit).Seconds() * speedup),
			Cores:    row.Cores,
			Memory:   spec.Needs.Memory,
			GPUs:     spec.Needs.GPUs,
		})
	}
}
