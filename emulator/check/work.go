package check

import (
	"slices"

	"github.com/drover-sched/drover/scheduler"
)

// keptCheckpoints is how many generations a task is promised.
const keptCheckpoints = 2

type checkpoint struct {
	scheduler.Generation
	stored scheduler.Time
}

// setback is a start that passed over a checkpoint. Whether it had to shows only
// later, since a keeper is found dead some time after it has stopped answering.
type setback struct {
	Violation
	passedOver checkpoint
}

func (b *books) start(t *task, r *run, from *scheduler.GenerationID) {
	r.started = true
	if r.moved && from == nil {
		return
	}
	used := -1
	if from != nil {
		used = slices.IndexFunc(t.checkpoints, func(c checkpoint) bool { return c.ID == *from })
		if used < 0 {
			b.flag(StaleResult, t.id, r.node, "run %s continues from %s, which is not among the task's checkpoints", r.id, from)
			return
		}
	}
	r.fresh = from == nil
	for _, newer := range t.checkpoints[max(used+1, len(t.checkpoints)-keptCheckpoints):] {
		v := b.violation(LostWork, t.id, r.node, "run %s starts without the checkpoint %s, which %s had", r.id, newer.ID, newer.Keeper)
		b.setbacks = append(b.setbacks, setback{v, newer})
	}
	t.checkpoints = t.checkpoints[:used+1]
}

func (b *books) checkSetbacks() {
	flagged := 0
	for _, s := range b.setbacks {
		keeper := b.nodes[s.passedOver.Keeper]
		gone := keeper == nil || keeper.troubled >= s.passedOver.stored
		damaged := slices.ContainsFunc(b.Faults, func(f Fault) bool {
			return f.Damages && f.At <= s.At && (f.Task == 0 || f.Task == s.Task) && (f.Task != 0 || f.Node == "" || f.Node == s.passedOver.Keeper)
		})
		if !gone && !damaged && s.Line != flagged {
			b.result.Violations, flagged = append(b.result.Violations, s.Violation), s.Line
		}
	}
}
