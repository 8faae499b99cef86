package scheduler

import "slices"

// SpareHeld keeps the room of one member free for the gang of Task.
type SpareHeld struct {
	RunID
	Share
}

// SpareFreed gives up the oldest spare that the gang of Task holds on a node.
type SpareFreed struct {
	RunID
	Node NodeID `json:"node"`
}

func (c *SpareHeld) apply(s *State, at Time) {
	t := s.tasks.Get(c.Task)
	run := &Run{ID: c.RunID, Task: t, Place: Placement{c.Share}, Node: s.nodes[c.Node], Stage: Spare, AssignedAt: at}
	t.Gang.Spares = append(t.Gang.Spares, run)
	s.occupy(run)
}

func (c *SpareFreed) apply(s *State, at Time) {
	g := s.tasks.Get(c.Task).Gang
	i := slices.IndexFunc(g.Spares, func(run *Run) bool { return run.Node.ID == c.Node })
	s.vacate(g.Spares[i], at)
	g.Spares = slices.Delete(g.Spares, i, i+1)
}

// Running reports whether the gang's members share their fate, and none is waiting or being stopped.
func (g *Gang) Running() bool {
	return g.United() && g.assembled && g.stop == nil && g.Ended == 0 && !g.Tasks[0].Cancelling && !g.Tasks[0].roomless()
}

// HoldSpare keeps room for one more member of a running gang on a node, until the gang ends.
func (r *Round) HoldSpare(g *Gang, n *Node) bool {
	t := g.Tasks[0]
	if !g.Running() || n.State != Ready || !n.Takes(t) {
		return false
	}
	r.c.emit(&SpareHeld{RunID{Task: t.ID}, Share{n.ID, t.Spec.Needs}})
	return true
}

// Swap moves a member to a spare of its gang. The room that it leaves becomes a spare.
func (r *Round) Swap(t *Task, spare *Run, why string) bool {
	if !t.Movable(r.c.now) || t.Gang == nil || !slices.Contains(t.Gang.Spares, spare) ||
		spare.Node == t.Run.Node || !spare.Node.Open() || !spare.Node.Suits(t) || t.Run.Node.State != Ready {
		return false
	}
	r.c.freeSpare(spare)
	t.Run.swapped = r.c.grant(t, spare.Place, why)
	return t.Run.swapped
}

// Takes reports whether a new run of the task could begin on the node.
func (n *Node) Takes(t *Task) bool {
	return n.Open() && n.Free.Covers(t.Spec.Needs) && n.Suits(t) && t.Spec.Allows(n.Pool.ID)
}

func (c *Core) freeSpare(run *Run) { c.emit(&SpareFreed{run.ID, run.Node.ID}) }

func (c *Core) freeSpares(g *Gang) {
	for len(g.Spares) > 0 {
		c.freeSpare(g.Spares[0])
	}
}

// Holds returns how many members of a gang fit in the node's free room. For another task it is 1.
func (n *Node) Holds(spec *Spec) int {
	if spec.Gang == nil {
		return 1
	}
	return spec.membersIn(n.Free, n.Free)
}
