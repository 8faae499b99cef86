package check

import (
	"math"
	"slices"

	"github.com/drover-sched/drover/scheduler"
)

const never scheduler.Time = math.MaxInt64

type task struct {
	id, array scheduler.TaskID
	spec      *scheduler.Spec
	runs      []*run
	// owner may run the task. incoming is the destination of an open grant, and
	// frozen lost its lease and may still be given the task back.
	owner, incoming, frozen *run
	lastEpoch               scheduler.Epoch
	checkpoints             []checkpoint // those it may continue from, oldest first
	outcome                 scheduler.Outcome
	forgotten               bool
	away                    bool // a peer cluster owns it
}

type run struct {
	id    scheduler.RunID
	node  scheduler.NodeID
	place scheduler.Placement
	holds bool // its room
	// It may take steps from given until superseded, when the task passed to
	// another run or ended.
	given, superseded scheduler.Time
	moved, started    bool
	// fresh says that it started from the beginning, and succeeded that its result counted.
	fresh, succeeded bool
}

func (t *task) run(id scheduler.RunID) *run {
	for _, r := range slices.Backward(t.runs) {
		if r.id == id {
			return r
		}
	}
	return nil
}

// supersede notes that from now on no run but the heir may take a step.
func (t *task) supersede(heir *run, now scheduler.Time) {
	for _, r := range t.runs {
		if r != heir {
			r.superseded = min(r.superseded, now)
		}
	}
	t.frozen = nil
}

func (b *books) submit(c *scheduler.Submitted) {
	if c.Spec == nil {
		b.flag(BrokenHistory, c.Task, "", "task %d is submitted without a description", c.Task)
		return
	}
	add := func(id, array scheduler.TaskID) {
		if b.tasks[id] != nil {
			b.flag(LostTask, id, "", "the id %d is given to a second task", id)
			return
		}
		b.tasks[id] = &task{id: id, array: array, spec: c.Spec}
	}
	if c.Array == nil {
		add(c.Task, 0)
		return
	}
	for i := range c.Array.Members {
		add(c.Task+1+scheduler.TaskID(i), c.Task)
	}
}

func (b *books) forget(c *scheduler.Forgotten) {
	id := c.Task
	if b.tasks[id] == nil {
		id++ // an array's tasks follow its own id
	}
	for ; id <= max(c.Task, c.Last) && b.tasks[id] != nil; id++ {
		if t := b.tasks[id]; t.outcome == "" {
			t.forgotten = true
			b.flag(LostTask, id, "", "task %d is forgotten before it has an outcome", id)
		}
	}
}

func (b *books) enterTask(t *task, record scheduler.Record) {
	switch c := record.Change.(type) {
	case *scheduler.Assigned:
		b.assign(t, c)
	case *scheduler.Started:
		if r := b.owner(t, c.RunID, "start"); r != nil {
			b.start(t, r, c.From)
		}
	case *scheduler.CheckpointStored:
		if b.owner(t, c.ID.RunID, "checkpoint") != nil {
			t.checkpoints = append(t.checkpoints, checkpoint{c.Generation, b.now})
		}
	case *scheduler.Interrupted:
		if r := b.owner(t, c.RunID, "interruption"); r != nil {
			b.interrupt(t, r, c.Cause)
		}
	case *scheduler.Forwarded:
		if t.away = true; t.owner != nil {
			b.flag(DoubleRun, t.id, t.owner.node, "task %d is forwarded while it runs on %s", t.id, t.owner.node)
		}
	case *scheduler.Returned:
		t.away = false
	case *scheduler.Reclaimed:
		b.reclaim(t, c.RunID)
	case *scheduler.Finished:
		b.finish(t, c)
	case *scheduler.MoveGranted:
		b.grant(t, c)
	case *scheduler.MoveCommitted:
		if to := b.closeGrant(t, c.RunID); to != nil {
			t.owner = to
			t.supersede(to, b.now)
		}
	case *scheduler.MoveWithdrawn:
		if to := b.closeGrant(t, c.RunID); to != nil {
			to.superseded = b.now
			b.vacate(to)
		}
	case *scheduler.Released:
		if r := t.run(c.RunID); r != nil && r != t.owner && r != t.incoming {
			b.vacate(r)
		} else {
			b.flag(BrokenHistory, t.id, c.Node, "the room of run %s is freed, but no move has left it behind", c.RunID)
		}
	case *scheduler.ShareLost:
		if r := t.run(c.RunID); r != nil && r.holds {
			b.loseShare(r, c.Node)
		}
	}
}

// owner returns the run named if it owns the task, and otherwise flags what came from it.
func (b *books) owner(t *task, id scheduler.RunID, what string) *run {
	if t.owner != nil && t.owner.id == id {
		return t.owner
	}
	b.flag(StaleResult, t.id, "", "the %s of run %s is accepted, but that run does not own the task", what, id)
	return nil
}

func (b *books) newRun(t *task, id scheduler.RunID, place scheduler.Placement) *run {
	r := &run{id: id, place: place, given: b.now, superseded: never}
	if len(place) == 0 {
		b.flag(BrokenHistory, t.id, "", "run %s is placed on no node", id)
	} else {
		r.node = place.Lead()
	}
	if t.away {
		b.flag(DoubleRun, t.id, r.node, "task %d gets a run on %s while a peer cluster has it", t.id, r.node)
	}
	if id.Epoch <= t.lastEpoch {
		b.flag(ReusedEpoch, t.id, r.node, "task %d gets epoch %d after epoch %d", t.id, id.Epoch, t.lastEpoch)
	}
	t.lastEpoch = max(t.lastEpoch, id.Epoch)
	t.runs = append(t.runs, r)
	b.occupy(r)
	return r
}

func (b *books) assign(t *task, c *scheduler.Assigned) {
	r := b.newRun(t, c.RunID, c.Place)
	switch {
	case t.outcome != "":
		b.flag(DoubleRun, t.id, r.node, "task %d is started on %s after it has %s", t.id, r.node, t.outcome)
	case t.owner != nil:
		b.flag(DoubleRun, t.id, r.node, "task %d is started on %s while it runs on %s", t.id, r.node, t.owner.node)
	case t.incoming != nil:
		b.flag(DoubleRun, t.id, r.node, "task %d is started on %s while %s may have taken it over", t.id, r.node, t.incoming.node)
	case t.frozen != nil && t.spec.OnNodeLoss == scheduler.Wait:
		b.flag(DoubleRun, t.id, r.node, "task %d is started on %s, though it waits for %s and so was never frozen", t.id, r.node, t.frozen.node)
	}
	t.owner = r
	t.supersede(r, b.now)
}

func (b *books) interrupt(t *task, r *run, cause scheduler.Cause) {
	t.owner = nil
	b.vacate(r)
	if cause == scheduler.LeaseEnded {
		t.frozen = r
	}
	if lost := cause == scheduler.LeaseEnded || cause == scheduler.Died || cause == scheduler.RolledBack; lost && r.started && t.spec.OnNodeLoss == scheduler.Restart {
		t.checkpoints = nil
	}
}

func (b *books) reclaim(t *task, id scheduler.RunID) {
	if t.frozen == nil || t.frozen.id != id || t.incoming != nil {
		b.flag(DoubleRun, t.id, "", "run %s is thawed, but the task has passed on since it was frozen", id)
		return
	}
	t.owner, t.frozen = t.frozen, nil
	b.occupy(t.owner)
}

func (b *books) finish(t *task, c *scheduler.Finished) {
	switch {
	case t.outcome != "":
		b.flag(SecondOutcome, t.id, c.Node, "task %d has %s and is now said to have %s", t.id, t.outcome, c.Outcome)
		return
	case c.Outcome == "":
		b.flag(BrokenHistory, t.id, c.Node, "task %d finishes without an outcome", t.id)
		return
	case t.incoming != nil:
		b.flag(StaleResult, t.id, c.Node, "task %d has %s while %s may have taken it over", t.id, c.Outcome, t.incoming.node)
	case c.Epoch == 0 && t.owner == nil && (t.away || c.Outcome != scheduler.Succeeded):
		// It ended in the queue. A copy that waits on a lost node may run on, harmlessly.
		t.outcome, t.frozen = c.Outcome, nil
		return
	case b.owner(t, c.RunID, "result") == nil:
	case c.Node != "" && c.Node != t.owner.node:
		b.flag(StaleResult, t.id, c.Node, "the result of task %d comes from %s, but it runs on %s", t.id, c.Node, t.owner.node)
	default:
		t.owner.succeeded = c.Outcome == scheduler.Succeeded
	}
	if t.owner != nil {
		b.vacate(t.owner)
	}
	t.outcome, t.owner, t.checkpoints = c.Outcome, nil, nil
	t.supersede(nil, b.now)
}

func (b *books) grant(t *task, c *scheduler.MoveGranted) {
	to := b.newRun(t, c.RunID, c.To)
	switch {
	case t.incoming != nil:
		b.flag(DoubleRun, t.id, to.node, "task %d may pass to both %s and %s", t.id, t.incoming.node, to.node)
	case t.owner == nil || t.owner.node != c.From:
		b.flag(BrokenHistory, t.id, c.From, "task %d is to move from %s, where it does not run", t.id, c.From)
	}
	to.moved, t.incoming = true, to
}

func (b *books) closeGrant(t *task, id scheduler.RunID) *run {
	to := t.incoming
	if to == nil || to.id != id {
		b.flag(StaleResult, t.id, "", "the move to run %s is settled, but its grant is not open", id)
		return nil
	}
	t.incoming = nil
	return to
}
