package scheduler

import (
	"slices"
	"time"
)

func (c *Submitted) apply(s *State, at Time) {
	assert(c.Task > 0 && s.tasks.Get(c.Task) == nil && s.arrays[c.Task] == nil && c.Spec != nil, "the id is taken")
	s.lastID = max(s.lastID, c.Task)
	if len(c.Spec.Route) > 0 {
		s.arrivals[c.Spec.sender()] = c.Task
	}
	for _, id := range c.Spec.After {
		s.awaited[id]++
	}
	if c.Array == nil {
		s.addTask(&Task{ID: c.Task, Spec: c.Spec}, at)
		return
	}
	array := &Array{ID: c.Task, MaxFailures: c.Array.MaxFailures}
	var gang *Gang
	if c.Spec.Gang != nil {
		gang = &Gang{Array: array, GangSpec: *c.Spec.Gang}
	}
	for i := range c.Array.Members {
		task := &Task{ID: c.Task + 1 + TaskID(i), Spec: c.Spec, Array: array, Member: &c.Array.Members[i], Gang: gang}
		array.Tasks = append(array.Tasks, task)
		s.addTask(task, at)
	}
	s.arrays[c.Task] = array
}

func (s *State) addTask(t *Task, at Time) {
	t.SubmittedAt, t.QueuedAt, t.Log = at, at, t.onePart[:0]
	s.tasks.Set(t.ID, t)
	s.lastID = max(s.lastID, t.ID)
	for _, id := range t.Spec.After {
		if array := s.arrays[id]; array != nil && array.Succeeded < len(array.Tasks) {
			array.dependents = append(array.dependents, t)
			t.unmet++
		} else if other := s.tasks.Get(id); other != nil && (other.End == nil || other.End.Outcome != Succeeded) {
			other.dependents = append(other.dependents, t)
			t.unmet++
		}
	}
}

func (c *Assigned) apply(s *State, at Time) {
	t := s.tasks.Get(c.Task)
	assert(t.End == nil && t.Run == nil && t.Move == nil, "the task is not waiting")
	t.Run = s.newRun(t, c.RunID, c.Place, at)
	t.Run.Stage, t.Run.restore = Starting, t.Checkpoints
	t.endWait(at)
	t.Why = c.Why
	s.touch(t)
	if g := t.Gang; g != nil {
		if g.United() && t == g.Tasks[0] {
			g.Attempt, g.assembled, g.stop = g.Attempt+1, false, nil
		}
		s.placed(t)
	}
}

func (t *Task) endWait(at Time) {
	t.Waited += at.Sub(t.QueuedAt)
	t.interruption, t.stranded = nil, nil
}

func (s *State) newRun(t *Task, id RunID, place Placement, at Time) *Run {
	assert(id.Epoch > t.LastEpoch, "the epoch was used before")
	t.LastEpoch = id.Epoch
	run := &Run{ID: id, Task: t, Place: place, Node: s.lookUp(place.Lead()), AssignedAt: at}
	run.Devices = run.Node.freeDevices(t.Spec.Needs.GPUs)
	if limit := t.Spec.TimeLimit; limit > 0 {
		run.timeLeft = max(limit-t.Work(at), time.Nanosecond)
	}
	s.occupy(run)
	return run
}

func (s *State) occupy(run *Run) {
	run.Task.holdings++
	for _, share := range run.Place {
		n := s.nodeOf(run, share)
		assert(n.Free.Covers(share.Resources), "the node has no room")
		s.alter(n, func() {
			n.Free = n.Free.Minus(share.Resources)
			n.Runs = append(n.Runs, run)
		})
	}
}

func (s *State) vacate(run *Run, at Time) {
	run.Task.holdings--
	for _, share := range run.Place {
		s.free(run, share, at)
	}
	s.reorder(run.Node)
}

// nodeOf returns the node of one of a run's shares, most often without a look-up by name.
func (s *State) nodeOf(run *Run, share Share) *Node {
	if share.Node == run.Node.ID {
		return run.Node
	}
	return s.nodes[share.Node]
}

func (s *State) free(run *Run, share Share, at Time) {
	n := s.nodeOf(run, share)
	s.alter(n, func() {
		n.Free, n.FreedAt = n.Free.Plus(share.Resources), at
		n.Runs = without(n.Runs, run)
	})
}

func without[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

// owner returns the run that owns a task, which must be the one named.
func (s *State) owner(id RunID) *Run {
	run := s.tasks.Get(id.Task).Run
	assert(run != nil && run.ID == id, "the run does not own its task")
	return run
}

func (c *Started) apply(s *State, at Time) {
	run := s.owner(c.RunID)
	t := run.Task
	run.Stage, run.StartedAt, run.Every = Running, at, c.Every
	t.Gang.disband(false)
	if i := slices.IndexFunc(run.restore, func(g Generation) bool { return c.From != nil && g.ID == *c.From }); i >= 0 {
		t.rewindLog(run.restore[i])
		t.Checkpoints = run.restore[i:] // the newer one was damaged
	} else if !run.moved {
		t.Checkpoints = nil
	}
	run.restore = nil
	t.Log = append(t.Log, LogPart{Epoch: c.Epoch})
	s.syncKeepers(t)
}

// rewindLog drops what the task wrote after a checkpoint, since it writes that again.
func (t *Task) rewindLog(to Generation) {
	if i := slices.IndexFunc(t.Log, func(part LogPart) bool { return part.Epoch == to.ID.Epoch }); i >= 0 {
		t.Log = append(t.Log[:i:i], LogPart{Epoch: to.ID.Epoch, Cut: true, Bytes: to.LogBytes})
	}
}

// disown ends a run's ownership of its task, and leaves its room alone.
func (s *State) disown(run *Run, at Time) {
	t := run.Task
	t.Worked, t.Run = t.Work(at), nil
	run.endParking()
}

func (c *Interrupted) apply(s *State, at Time) {
	run := s.owner(c.RunID)
	t := run.Task
	s.disown(run, at)
	s.vacate(run, at)
	t.QueuedAt, t.interruption, t.Why = at, c, c.Why
	switch c.Cause {
	case LeaseEnded, Died, RolledBack:
		if c.Cause == Died && run.overstayed(at) {
			t.overstays++
		}
		if t.Spec.OnNodeLoss == Restart && run.Stage == Running {
			t.Checkpoints = nil
		}
		if c.Cause == LeaseEnded && t.Move == nil && run.Stage == Running && len(run.Place) == 1 && !t.Gang.United() {
			t.stranded = run
		}
	case Unfit:
		t.avoid = append(t.avoid, run.Node.life())
		if t.Gang.United() && t != t.Gang.Tasks[0] { // which stands for all in the queue
			t.Gang.Tasks[0].avoid = append(t.Gang.Tasks[0].avoid, run.Node.life())
		}
	case Retried:
		t.Failures++
		t.Gang.disband(true)
	case WasParked:
		t.Parks++
		t.Gang.disband(true)
		t.setbacks = 0
	}
	if len(t.Checkpoints) == 0 && c.Cause != WasParked && t.stranded == nil && t.Move == nil {
		t.Worked = 0 // it begins again, with its whole time limit
	}
	s.syncKeepers(t)
}

func (c *Reclaimed) apply(s *State, at Time) {
	t := s.tasks.Get(c.Task)
	assert(t.stranded != nil && t.stranded.ID == c.RunID, "the run is not stranded")
	t.Run = t.stranded
	t.Run.StartedAt, t.Run.Keeper = at, ""
	s.occupy(t.Run)
	t.endWait(at)
	t.Why = "its node came back"
	s.touch(t)
}

func (c *ShareLost) apply(s *State, at Time) {
	runs := s.nodes[c.Node].Runs
	run := runs[slices.IndexFunc(runs, func(r *Run) bool { return r.ID == c.RunID })]
	i := slices.IndexFunc(run.Place, func(share Share) bool { return share.Node == c.Node })
	assert(i > 0, "a run cannot lose its lead")
	s.free(run, run.Place[i], at)
	run.Place = slices.Delete(slices.Clone(run.Place), i, i+1)
}

func (c *CancelRequested) apply(s *State, _ Time) {
	t := s.tasks.Get(c.Task)
	t.Cancelling, t.cancelWhy, t.Why = true, c.Why, c.Why
	s.touch(t)
}

func (c *Finished) apply(s *State, at Time) {
	t := s.tasks.Get(c.Task)
	assert(t.End == nil && t.Move == nil, "the task has ended already or has an open grant")
	if t.Run != nil || c.Epoch != 0 {
		run := s.owner(c.RunID)
		s.disown(run, at)
		s.vacate(run, at)
		if c.Outcome == Succeeded {
			run.Node.Faults = max(run.Node.Faults-1, 0)
		}
		t.Gang.disband(true)
	} else {
		t.endWait(at)
	}
	if t.Away != nil {
		delete(s.away, t.ID)
	}
	t.End, t.EndedAt, t.Why, t.Checkpoints = c, at, c.Why, nil
	s.syncKeepers(t)

	if c.Outcome == Succeeded {
		satisfy(t.dependents, at)
	}
	if array := t.Array; array != nil {
		array.Ended++
		switch c.Outcome {
		case Succeeded:
			if array.Succeeded++; array.Succeeded == len(array.Tasks) {
				satisfy(array.dependents, at)
			}
		case Failed, TimedOut, Rejected:
			array.Failed++
		}
	}
}

func satisfy(dependents []*Task, at Time) {
	for _, t := range dependents {
		t.unmet--
		t.QueuedAt = at
	}
}

func (c *Forgotten) apply(s *State, _ Time) {
	s.lastID = max(s.lastID, c.Last)
	named := s.Named(c.Task)
	if named == nil {
		return // its records have been pruned
	}
	spec := named[0].Spec
	if len(spec.Route) > 0 {
		delete(s.arrivals, spec.sender())
	}
	for _, id := range spec.After {
		if s.awaited[id]--; s.awaited[id] == 0 {
			delete(s.awaited, id)
		}
	}
	for _, t := range named {
		s.tasks.Delete(t.ID)
	}
	delete(s.arrays, c.Task)
}
