package policy

import "github.com/drover-sched/drover/scheduler"

// canHold reports whether a node could run all of a task if it were empty.
func canHold(n *scheduler.Node, t *scheduler.Task) bool {
	return t.Width() == 1 && n.Capacity.Covers(t.Spec.Needs) && t.Spec.Allows(n.Pool.ID) && n.Suits(t)
}

// hasRoom reports whether it could now.
func hasRoom(n *scheduler.Node, t *scheduler.Task) bool {
	return n.Free.Covers(t.Spec.Needs) && canHold(n, t)
}

// whole places all of a task on one node.
func whole(n *scheduler.Node, t *scheduler.Task) scheduler.Placement {
	return scheduler.Placement{{Node: n.ID, Resources: t.Spec.Needs}}
}
