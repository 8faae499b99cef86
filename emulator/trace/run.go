package trace

import (
	"cmp"
	"fmt"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/rundir"
	"github.com/drover-sched/drover/scheduler"
)

const unfinished = "not finished"

// readRun takes the tasks of a run directory, in the time of the trace that it replayed.
func (t *Trace) readRun(run *rundir.Run) {
	t.Format = "run"
	specs := map[scheduler.TaskID]*scheduler.Spec{}
	for _, record := range run.History {
		if c, ok := record.Change.(*scheduler.Submitted); ok && c.Spec != nil {
			specs[c.Task] = c.Spec
			for i := 0; c.Array != nil && i < len(c.Array.Members); i++ {
				specs[c.Task+1+scheduler.TaskID(i)] = c.Spec
			}
		}
	}
	ran := map[scheduler.TaskID]float64{}
	for _, stay := range run.Account.Runs() {
		if stay.Start != account.Never {
			ran[stay.Task] += stay.Until - stay.Start
		}
	}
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
			Runtime:  seconds(cmp.Or(row.Runtime, ran[row.ID])),
			Estimate: seconds(cmp.Or(spec.Estimate, spec.TimeLimit).Seconds() * speedup),
			Cores:    row.Cores,
			Memory:   spec.Needs.Memory,
			GPUs:     spec.Needs.GPUs,
		})
	}
}
