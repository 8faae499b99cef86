package scheduler

import (
	"slices"
	"time"
)

// keptGenerations is how many checkpoints a task has, so that a damaged one can
// fall back to the one before.
const keptGenerations = 2

// pinFor is how long a task stays where a user has moved it.
const pinFor = time.Hour

func (c *MoveGranted) apply(s *State, at Time) {
	t := s.tasks.Get(c.Task)
	assert(t.Run != nil && t.Move == nil, "the task has no run or has a grant")
	to := s.newRun(t, c.RunID, c.To, at)
	to.Stage, to.moved = Incoming, true
	t.Move, t.Why = &Move{To: to, GrantedAt: at, saveFirst: c.SaveFirst, why: c.Why}, c.Why
	if c.Asked {
		t.pinnedUntil = at.Add(pinFor)
	}
	s.touch(t)
}

// granted returns the task whose open grant leads to the run named.
func (s *State) granted(id RunID) *Task {
	t := s.tasks.Get(id.Task)
	assert(t.Move != nil && t.Move.To.ID == id, "the grant is not open")
	return t
}

func (c *MoveRecalled) apply(s *State, _ Time) {
	t := s.granted(c.RunID)
	t.Move.Recalled = true
	s.touch(t)
}

func (c *MoveCommitted) apply(s *State, at Time) {
	t := s.granted(c.RunID)
	s.touch(t)
	if source := t.Run; source != nil {
		s.disown(source, at)
		source.Stage = Leaving
	}
	t.Run, t.Why, t.Move, t.interruption = t.Move.To, t.Move.why, nil, nil
	t.Run.Stage = Starting
	t.Moves++
	if t.Gang != nil {
		s.placed(t)
	}
	t.setbacks = 0
	s.syncKeepers(t)
}

func (c *MoveWithdrawn) apply(s *State, at Time) {
	t := s.granted(c.RunID)
	s.vacate(t.Move.To, at)
	t.Move = nil
	t.setBack(at, "a move failed: "+c.Why)
	s.touch(t)
}

// setBack leaves a task alone for a while, so that a failure does not repeat in a loop.
func (t *Task) setBack(at Time, why string) {
	t.setbacks++
	t.settleUntil, t.Why = at.Add(backoff(t.setbacks)), why
}

// backoff doubles from a second to about a quarter of an hour.
func backoff(failures int) time.Duration { return time.Second << min(failures-1, 10) }

func (c *Released) apply(s *State, at Time) {
	run := s.lookUp(c.Node).Run(c.RunID)
	assert(run != nil && run.Stage == Leaving, "the run is not leaving")
	s.vacate(run, at)
	if t := run.Task; c.Figures != nil {
		t.LastMove = c.Figures
		if from := run.Node.Pool; from.Price != nil && (t.Run == nil || t.Run.Node.Pool != from) {
			from.settled += from.Price.Egress(c.Figures.SentBytes)
		}
	}
}

func (c *ParkOrdered) apply(s *State, _ Time) {
	run := s.owner(c.RunID)
	run.Parking, run.Task.Why = true, c.Why
	run.Task.parkOrders++
	if run.heir = s.tasks.Get(c.For); run.heir != nil {
		run.heir.heirOf = run.Task
	}
	s.touch(run.Task)
}

func (c *ParkAbandoned) apply(s *State, at Time) {
	run := s.owner(c.RunID)
	run.endParking()
	run.Task.setBack(at, "it could not be parked: "+c.Why)
	s.touch(run.Task)
}

func (r *Run) endParking() {
	if r.heir != nil {
		r.heir.heirOf = nil
	}
	r.Parking, r.heir = false, nil
}

func (c *KeeperChosen) apply(s *State, _ Time) {
	run := s.owner(c.RunID)
	run.Keeper = c.Keeper
	s.syncKeepers(run.Task)
}

func (c *CheckpointStored) apply(s *State, _ Time) {
	t := s.owner(c.ID.RunID).Task
	t.Run.Every = c.Every
	t.Checkpoints = append([]Generation{c.Generation}, t.Checkpoints[:min(len(t.Checkpoints), keptGenerations-1)]...)
	if t.Move != nil && c.Keeper != t.Move.To.Node.ID {
		t.Move.saveFirst = false
	}
	s.syncKeepers(t)
}

// syncKeepers links a task with the nodes that have, or may soon get, its checkpoints.
func (s *State) syncKeepers(t *Task) {
	s.touch(t)
	for _, keeper := range t.keepers {
		keeper.kept = without(keeper.kept, t)
	}
	t.keepers = nil
	link := func(id NodeID) {
		if keeper := s.nodes[id]; keeper != nil && !slices.Contains(t.keepers, keeper) {
			t.keepers, keeper.kept = append(t.keepers, keeper), append(keeper.kept, t)
			s.reorder(keeper)
		}
	}
	for _, g := range t.Checkpoints {
		link(g.Keeper)
	}
	if t.Run != nil && t.Run.Keeper != "" {
		link(t.Run.Keeper)
	}
}

// dropKept forgets the checkpoints on a node whose disk is gone.
func (s *State) dropKept(n *Node) {
	for _, t := range slices.Clone(n.kept) {
		t.Checkpoints = slices.DeleteFunc(slices.Clone(t.Checkpoints), func(g Generation) bool { return g.Keeper == n.ID })
		if t.Run != nil && t.Run.Keeper == n.ID {
			t.Run.Keeper = ""
		}
		s.syncKeepers(t)
	}
}
