package scheduler

import (
	"cmp"
	"fmt"
	"slices"
)

const userAsked = "a user asked for it"

// grant opens a move, if place is valid. Its lead must be up already: a task is
// not kept in suspense while a VM boots.
func (c *Core) grant(t *Task, place Placement, why string) bool {
	if !c.state.accepts(t, place) {
		return false
	}
	from, to := t.Run.Node, c.state.lookUp(place.Lead())
	if to == from || to.State != Ready || from.State != Ready {
		return false
	}
	c.emit(&MoveGranted{
		RunID: t.nextRun(), From: from.ID, To: place, RoomSince: max(to.FreedAt, t.Run.StartedAt),
		SaveFirst: c.spreadCheckpoints(t.Run, to), Asked: why == userAsked, Why: why,
	})
	return true
}

// recall asks the destination of a task's open grant, if there is one, for its answer.
func (c *Core) recall(t *Task, why string) {
	if t.Move != nil && !t.Move.Recalled {
		c.emit(&MoveRecalled{t.Move.To.ID, why})
	}
}

// withdraw closes a grant once it is certain that its destination does not run the task.
func (c *Core) withdraw(t *Task, why string) {
	c.emit(&MoveWithdrawn{t.Move.To.ID, why})
	c.settle(t)
}

func (e *MoveTask) handle(c *Core) {
	t, to := c.state.tasks.Get(e.Task), c.state.nodes[e.To]
	switch {
	case t == nil && c.state.arrays[e.Task] != nil:
		e.Err = fmt.Errorf("%d is an array; name one of its tasks", e.Task)
	case t == nil:
		e.Err = noSuchTask(e.Task)
	case to == nil:
		e.Err = noSuchNode(e.To)
	case t.Spec.Mode == None:
		e.Err = fmt.Errorf("task %d has no checkpoint mode, so it cannot move; submit it with --checkpoint", t.ID)
	case !t.Spec.CanMove():
		e.Err = fmt.Errorf("task %d is a member of a tight gang, whose peers could not find it again; submit with --coupling movable", t.ID)
	case !t.settled():
		e.Err = fmt.Errorf("task %d is %s; only a running task can move", t.ID, t.Status())
	case to == t.Run.Node:
		e.Err = fmt.Errorf("task %d already runs on %s; choose another node", t.ID, to.ID)
	case t.Run.Node.State != Ready:
		e.Err = fmt.Errorf("task %d is on %s, which is %s; wait for it to return", t.ID, t.Run.Node.ID, t.Run.Node.Status())
	case to.Status() != string(Ready):
		e.Err = fmt.Errorf("node %s is %s; choose one that is ready", to.ID, to.Status())
	case !to.Free.Covers(t.Spec.Needs):
		e.Err = fmt.Errorf("node %s has %s free and task %d needs %s; choose another node", to.ID, to.Free, t.ID, t.Spec.Needs)
	case !c.grant(t, Placement{{to.ID, t.Spec.Needs}}, userAsked):
		e.Err = fmt.Errorf("node %s lacks %s; choose another node", to.ID, cmp.Or(to.lacks(t.Spec), "an allowed pool or the task's directory"))
	default:
		e.Epoch = t.LastEpoch
	}
}

func (e *Drain) handle(c *Core) {
	n := c.state.nodes[e.Node]
	switch {
	case n == nil:
		e.Err = noSuchNode(e.Node)
	case !e.Undo:
		c.close(n, &NodeClosed{Node: n.ID, Drain: true, Why: "a user drained it"})
	case n.Closed != nil:
		c.emit(&NodeOpened{n.ID})
		c.grown()
	}
}

func (c *Core) close(n *Node, closed *NodeClosed) {
	c.emit(closed)
	c.shrunk()
	if closed.Drain && !slices.Contains(c.draining, n) {
		c.draining = append(c.draining, n)
	}
}

// drainNodes takes from each draining node the tasks that can leave it.
func (c *Core) drainNodes() {
	c.draining = slices.DeleteFunc(c.draining, func(n *Node) bool {
		return n.Closed == nil || !n.Closed.Drain || len(n.Runs) == 0
	})
	for _, n := range c.draining {
		for _, run := range slices.Clone(n.Runs) {
			if t := run.Task; run.Stage == Spare {
				c.freeSpare(run)
			} else if t.Run == run && t.canLeave(c.now) {
				c.evacuate(t, fmt.Sprintf("%s is being drained (%s)", n.ID, n.Closed.Why))
			}
		}
	}
}

// evacuate moves a task to any node with room. Otherwise it parks the task, and
// the queue then finds or rents room like for any other.
func (c *Core) evacuate(t *Task, why string) {
	for _, pool := range c.state.pools {
		if c.grant(t, c.round.Fit(t, pool), why) {
			return
		}
	}
	c.emit(&ParkOrdered{RunID: t.Run.ID, Why: why + " and no other node had room"})
}
