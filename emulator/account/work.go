package account

import (
	"cmp"

	"github.com/drover-sched/drover/scheduler"
)

// Specs returns what each task and array of a history was submitted as.
func Specs(history []scheduler.Record) map[scheduler.TaskID]*scheduler.Spec {
	specs := map[scheduler.TaskID]*scheduler.Spec{}
	for _, record := range history {
		if c, ok := record.Change.(*scheduler.Submitted); ok && c.Spec != nil {
			specs[c.Task] = c.Spec
			for i := 0; c.Array != nil && i < len(c.Array.Members); i++ {
				specs[c.Task+1+scheduler.TaskID(i)] = c.Spec
			}
		}
	}
	return specs
}

// Work returns for how many seconds each task has run, as on a node of speed 1.
// The pauses of its moves do not count.
func (a *Account) Work() map[scheduler.TaskID]float64 {
	speeds := map[scheduler.NodeID]float64{}
	for _, n := range a.met {
		speeds[n.id] = n.speed
	}
	// A source holds its node for a while after it has paused for good.
	paused := map[scheduler.TaskID][]float64{}
	for _, m := range a.moveRows {
		if m.Outcome == Committed {
			paused[m.Task] = append(paused[m.Task], m.Ended-m.Downtime/1000*a.options.Speedup)
		}
	}
	work := map[scheduler.TaskID]float64{}
	for _, r := range a.Runs() {
		if r.Start == Never || len(r.Place) == 0 {
			continue
		}
		ran := r.Until - r.Start
		if pauses := paused[r.Task]; len(pauses) > 0 && pauses[0] < r.Until {
			ran, paused[r.Task] = max(pauses[0]-r.Start, 0), pauses[1:]
		} else if r.Ran > 0 {
			ran = min(ran, r.Ran)
		}
		work[r.Task] += ran * cmp.Or(speeds[r.Place.Lead()], 1)
	}
	return work
}
