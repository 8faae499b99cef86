package scheduler

import (
	"iter"
	"math"
)

// Round is a policy's view of one step, and its only way to act. A proposal that
// is valid takes effect at once; one that is not returns false and changes nothing.
type Round struct {
	c *Core
}

// Now returns the time of the step.
func (r *Round) Now() Time { return r.c.now }

// State returns the cluster, to be read only.
func (r *Round) State() *State { return r.c.state }

// WakeAt asks for a step at a later time, whether or not anything happens. It
// holds until the next step.
func (r *Round) WakeAt(t Time) { r.c.wakeAt(t) }

// Head returns the first task of the queue, or nil.
func (r *Round) Head() *Task { return r.c.head() }

// Queue yields the tasks that lack only room, in order. They may be started on the way.
func (r *Round) Queue() iter.Seq[*Task] { return r.c.queued(math.MaxInt, math.MinInt) }

// Priorities yields the part of Queue that has each priority, highest first.
func (r *Round) Priorities() iter.Seq[iter.Seq[*Task]] {
	return func(yield func(iter.Seq[*Task]) bool) {
		for first := r.Head(); first != nil; {
			priority := first.Spec.Priority
			if !yield(r.c.queued(priority, priority)) || priority == math.MinInt {
				return
			}
			first = nil
			for first = range r.c.queued(priority-1, math.MinInt) {
				break
			}
		}
	}
}

// Changes returns what this step has changed so far, so that a policy can keep
// an index of its own. A new leader's policy builds that from State first.
func (r *Round) Changes() []Record { return r.c.out }

// Begun yields the runs that this step has found running, for the first time or
// after their node came back. A policy can keep an index of its own with it.
func (r *Round) Begun() iter.Seq[*Run] {
	return func(yield func(*Run) bool) {
		for _, record := range r.c.out {
			switch record.Change.(type) {
			case *Started, *Reclaimed:
				if t := r.c.state.tasks.Get(record.Task()); t != nil && t.Run != nil && t.Run.Stage == Running && !yield(t.Run) {
					return
				}
			}
		}
	}
}

// Fit asks the placement policy for room in a pool, and returns nil if there is none.
func (r *Round) Fit(t *Task, pool *Pool) Placement {
	if pool.FreeCores < t.Needs().Cores || !t.Spec.Allows(pool.ID) {
		return nil
	}
	switch policy := &r.c.policy; {
	case policy.Scale != nil && pool.Booting() > 0:
		return FirstFit(t, pool.ReadyWithRoom())
	case policy.Refuge != nil && t.Displaced():
		return policy.Refuge.Pick(t, pool)
	case t.Width() > 1:
		return pool.FirstFit(t)
	}
	return r.c.policy.Place.Pick(t, pool)
}

// FitHome returns room on the lab's own hosts, or nil.
func (r *Round) FitHome(t *Task) Placement {
	for _, pool := range r.c.state.pools {
		if pool.Rented {
			break
		}
		if place := r.Fit(t, pool); place != nil {
			return place
		}
	}
	return nil
}

// HomeCores returns how many cores are free on the lab's own hosts.
func (r *Round) HomeCores() int {
	cores := 0
	for _, pool := range r.c.state.pools {
		if !pool.Rented {
			cores += pool.FreeCores
		}
	}
	return cores
}

// Start gives a queued task the room in place.
func (r *Round) Start(t *Task, place Placement, why string) bool {
	if !t.Queued() || !r.c.state.accepts(t, place) {
		return false
	}
	if t.Gang.United() {
		r.c.startGang(t.Gang, place, why)
	} else {
		r.c.emit(&Assigned{t.nextRun(), place, why})
	}
	r.c.requeue(t)
	return true
}

// Reject ends a queued task without running it.
func (r *Round) Reject(t *Task, why string) bool {
	if !t.Queued() {
		return false
	}
	tasks := []*Task{t}
	if t.Gang.United() {
		tasks = t.Gang.Tasks
	}
	for _, t := range tasks {
		r.c.finish(t, &Finished{RunID: RunID{Task: t.ID}, Outcome: Rejected, Why: why})
	}
	return true
}

// Rent starts a queued task on rented nodes: on those with room, since they are
// paid for already, or else on new VMs of the cheapest pool that can lease them.
func (r *Round) Rent(t *Task, why string) bool {
	return t.Queued() && r.Start(t, r.rentedRoom(t), why)
}

func (r *Round) rentedRoom(t *Task) Placement {
	for _, pool := range r.c.state.pools {
		if !pool.Rented {
			continue
		}
		if place := r.Fit(t, pool); place != nil {
			return place
		}
	}
	for _, pool := range r.c.state.pools {
		if !pool.Rented {
			continue
		}
		if place := r.c.leaseFor(t, pool); place != nil {
			return place
		}
	}
	return nil
}

// Move grants a movable task the room in place.
func (r *Round) Move(t *Task, place Placement, why string) bool {
	return t.Movable(r.c.now) && r.c.grant(t, place, why)
}

// Park has a movable task leave a checkpoint and wait again. The queued task
// heir, which may be nil, leaves the queue until that room is free.
func (r *Round) Park(t, heir *Task, why string) bool {
	if !t.Movable(r.c.now) || t.Gang.United() || (heir != nil && !heir.Queued()) {
		return false
	}
	order := &ParkOrdered{RunID: t.Run.ID, Why: why}
	if heir != nil {
		order.For = heir.ID
	}
	r.c.emit(order)
	r.c.requeue(heir)
	return true
}

// accepts reports whether a placement gives a task what it needs, out of room
// that is free, on distinct nodes of one pool that may run it.
func (s *State) accepts(t *Task, place Placement) bool {
	if len(place) == 0 || (len(place) > 1 && !t.Spec.Span && t.Width() == 1) {
		return false
	}
	s.visit++
	var pool *Pool
	var total Resources
	for _, share := range place {
		n := s.lookUp(share.Node)
		if n == nil || (pool != nil && n.Pool != pool) || n.visited == s.visit || !n.Open() || !n.Suits(t) ||
			!n.Free.Covers(share.Resources) || !share.Covers(Resources{Cores: 1}) ||
			(t.Gang != nil && t.Spec.part(share.Resources, share.Resources) != share.Resources) {
			return false
		}
		n.visited, pool, total = s.visit, n.Pool, total.Plus(share.Resources)
	}
	return total == t.Needs() && t.Spec.Allows(pool.ID)
}
