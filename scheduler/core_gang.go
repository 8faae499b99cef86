package scheduler

import (
	"fmt"
	"slices"
)

// startGang shares out the room of a whole gang among its members.
func (c *Core) startGang(g *Gang, place Placement, why string) {
	rest := g.Tasks
	for _, share := range place {
		needs := rest[0].Spec.Needs
		for range share.Cores / needs.Cores {
			c.emit(&Assigned{rest[0].nextRun(), Placement{{share.Node, needs}}, why})
			rest = rest[1:]
		}
	}
}

// memberExited holds back the outcome of a member until the whole gang has one.
// The member keeps its room and its node keeps reporting the exit, so a new
// leader needs no record of it.
func (c *Core) memberExited(run *Run, exit *Exit) {
	if run.exit != nil {
		return
	}
	run.exit = exit
	t := run.Task
	if end := run.verdict(exit); end.Outcome != Succeeded {
		c.stopGang(t, fmt.Sprintf("rank %d failed: %s", t.Member.Index, end.Why))
	}
	c.review(t.Gang)
}

func (c *Core) stopGang(culprit *Task, why string) {
	if culprit.Gang.stop != nil {
		return
	}
	c.emit(&GangStopped{RunID{Task: culprit.ID}, why})
	for _, t := range culprit.Gang.Tasks {
		c.recall(t, why)
	}
}

func (t *Task) roomless() bool { return t.Run == nil && t.Move == nil }

// review stops a gang that has lost a member, and settles it once none is alive.
// A loss outweighs a failure: members that lose a peer often fail, and long
// before the peer's lease has ended.
func (c *Core) review(g *Gang) {
	if g.Ended > 0 || g.Tasks[0].Cancelling {
		return
	}
	lost := slices.IndexFunc(g.Tasks, (*Task).roomless)
	why := ""
	if lost >= 0 && !g.waiting() {
		why = fmt.Sprintf("its gang lost rank %d: %s", lost, g.Tasks[lost].Why)
		c.stopGang(g.Tasks[lost], why)
	}
	if g.assembled && slices.ContainsFunc(g.Tasks, func(t *Task) bool { return t.Move != nil || (t.Run != nil && t.Run.exit == nil) }) {
		return
	}
	c.freeSpares(g)
	if lost >= 0 {
		c.rollBack(g, RolledBack, why)
	} else {
		c.conclude(g)
	}
}

// rollBack sends what is left of a gang back to the queue.
func (c *Core) rollBack(g *Gang, cause Cause, why string) {
	for _, t := range g.Tasks {
		if t.Run != nil {
			c.emit(&Interrupted{t.Run.ID, cause, why})
		}
	}
	c.requeue(g.Tasks[0])
}

// conclude gives the members their outcomes, or has them all try again.
func (c *Core) conclude(g *Gang) {
	var culprit *Task
	if g.stop != nil {
		culprit = c.state.tasks.Get(g.stop.Task)
		if culprit.Run.exit.Limit == "" && culprit.Failures < culprit.Spec.Retries {
			c.rollBack(g, Retried, fmt.Sprintf("retry %d of %d: %s", culprit.Failures+1, culprit.Spec.Retries, g.stop.Why))
			return
		}
	}
	for _, t := range g.Tasks {
		end := t.Run.verdict(t.Run.exit)
		if culprit != nil && t != culprit {
			end.Outcome, end.Why = Cancelled, g.stop.Why
		}
		c.finish(t, end)
	}
}

// cancelGang ends all members, whichever was named.
func (c *Core) cancelGang(g *Gang, why string) {
	c.freeSpares(g)
	for _, t := range g.Tasks {
		c.cancelAlone(t, why)
	}
}

// whyInGang explains what a member waits for on account of the others, or is empty.
func (t *Task) whyInGang() string {
	switch g := t.Gang; {
	case !g.United() || t.End != nil || t.Cancelling:
	case g.stop != nil && !g.waiting():
		return g.stop.Why + "; the gang waits until all of its members have stopped"
	case t.Run != nil && t.Run.Withheld():
		return "it waits until the nodes of all members of its gang have booted"
	case t.Run != nil && t.Run.exit != nil:
		return "it has exited, and gets its outcome with the rest of its gang"
	}
	return ""
}
