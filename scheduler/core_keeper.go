package scheduler

import "slices"

// bestKeeper finds a node for a run's checkpoints. It never picks the destination
// of a move, if there is one.
func (s *State) bestKeeper(run *Run, destination *Node, failed NodeID) *Node {
	checkpoints := run.Task.Checkpoints
	// drawbacks has a bit for each, the gravest first.
	drawbacks := func(n *Node) (bits int) {
		needsWhole := len(checkpoints) == 0 || checkpoints[0].Keeper != n.ID
		for _, has := range []bool{n.ID == failed, n == run.Node, n.Closed != nil, n.Pool.Rented, needsWhole, n.ID != run.Keeper} {
			if bits <<= 1; has {
				bits++
			}
		}
		return bits
	}
	best := run.Node
	for _, n := range s.Nodes() {
		if n.State != Ready || n.Suspect || n == destination || n.leaving() {
			continue
		}
		if mine, theirs := drawbacks(n), drawbacks(best); mine < theirs || (mine == theirs && len(n.kept) < len(best.kept)) {
			best = n
		}
	}
	return best
}

// leaving reports whether the node's agent has said that it is about to go.
func (n *Node) leaving() bool { return n.Closed != nil && n.Closed.Drain && n.Closed.ThisBoot }

func (c *Core) assignKeeper(run *Run, keeper *Node) {
	if keeper.ID != run.Keeper {
		c.emit(&KeeperChosen{run.ID, keeper.ID})
	}
}

// spreadCheckpoints gives a run another keeper if it is about to move to the only
// node that has its checkpoints, and reports whether it did. A VM that the move
// leaves empty is no use for that.
func (c *Core) spreadCheckpoints(run *Run, to *Node) bool {
	keepers := run.Task.keepers
	if !slices.Contains(keepers, to) || slices.ContainsFunc(run.Task.Checkpoints, func(g Generation) bool { return g.Keeper != to.ID }) {
		return false
	}
	keeper := c.state.bestKeeper(run, to, "")
	if keeper == run.Node && keeper.Leased {
		return false
	}
	c.assignKeeper(run, keeper)
	return true
}

func (t *Task) destination() *Node {
	if t.Move == nil {
		return nil
	}
	return t.Move.To.Node
}

// isNews reports whether a checkpoint of the task's owner is newer than those it has.
func (t *Task) isNews(id GenerationID) bool {
	return len(t.Checkpoints) == 0 || t.Checkpoints[0].ID.Epoch != id.Epoch || t.Checkpoints[0].ID.Number < id.Number
}

// keeps reports whether a node is still under orders to keep a task's checkpoints.
func (s *State) keeps(keeper NodeID, t *Task) bool {
	return slices.Contains(t.keepers, s.nodes[keeper])
}

// canKeep reports whether a run's keeper is still a good one.
func (s *State) canKeep(run *Run) bool {
	n := s.nodes[run.Keeper]
	return n != nil && n != run.Node && n.Open()
}
