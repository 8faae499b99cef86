package policy

import (
	"time"

	"github.com/drover-sched/drover/scheduler"
)

func useHoldOnly(s *Setup) { s.Order = &holder{hold: s.Hold} }

func useThriftyUnparked(s *Setup) {
	mover := newMover(s.Options)
	s.Order, s.Rebalance = &holder{hold: s.Hold, mover: mover}, mover
}

func useThrifty(s *Setup) {
	mover := newMover(s.Options)
	h := &holder{hold: s.Hold, mover: mover}
	if s.Hold > 0 {
		h.parkable = &ranking{key: func(run *scheduler.Run) (int64, bool) {
			left := h.budget(run.Task)
			return -int64(left), !run.Node.Pool.Rented && left > h.parkDelay(run.Task)
		}}
	}
	s.Order, s.Rebalance = h, mover
}

// holder gives each task a budget of waiting, and rents only for a task that is
// due: one whose budget is gone. Room at home goes to due tasks, then to rented
// tasks that are worth moving, and then to those that could still wait.
type holder struct {
	hold  time.Duration
	mover *mover // nil if tasks never move
	// parkable holds the private tasks that can afford a park, most budget first.
	// It is nil if tasks are never parked.
	parkable *ranking
}

// budget returns how much longer a task may wait, its present wait aside. Each
// park has cost it the time to restore.
func (h *holder) budget(t *scheduler.Task) time.Duration {
	left := h.hold - t.Waited
	if h.parkable != nil && t.Parks > 0 {
		left -= time.Duration(t.Parks) * h.parkDelay(t)
	}
	return left
}

func (h *holder) parkDelay(t *scheduler.Task) time.Duration {
	return h.mover.forecast(t, scheduler.Private).Delay
}

// Rank is when the task is due. One that has overdrawn its budget, as after the
// loss of a node, goes back to where it stood.
func (h *holder) Rank(t *scheduler.Task) int64 { return int64(t.QueuedAt.Add(h.budget(t))) }

func (h *holder) Dispatch(r *scheduler.Round) {
	if h.parkable != nil {
		h.parkable.update(r)
	}
	if !h.startDue(r) || r.Head() == nil {
		return
	}
	if h.mover != nil {
		h.mover.Rebalance(r)
	}
	for t := r.Head(); t != nil && r.Start(t, r.FitHome(t), whyHome); {
		t = r.Head()
	}
	for class := range r.Priorities() {
		for t := range class {
			r.WakeAt(scheduler.Time(t.Rank()))
			break
		}
	}
}

// startDue serves the due tasks, and reports whether none is left. As in fcfs,
// nothing overtakes one that fits nowhere.
func (h *holder) startDue(r *scheduler.Round) bool {
	why := whyRented
	if h.hold > 0 {
		why = "it had waited for its whole hold and no private node had room"
	}
	for class := range r.Priorities() {
		for t := range class {
			if scheduler.Time(t.Rank()) > r.Now() {
				break
			}
			if !r.Start(t, r.FitHome(t), whyHome) && !h.parkFor(r, t) && !r.Rent(t, why) {
				return false
			}
		}
	}
	return true
}

// parkFor makes room at home for a due task, by parking the task with the most
// budget left among those that would free enough.
func (h *holder) parkFor(r *scheduler.Round, due *scheduler.Task) bool {
	if h.parkable == nil {
		return false
	}
	for t := range h.parkable.tasks() {
		// One that was placed this instant stays, or two could swap for ever.
		if t.Movable(r.Now()) && t.Run.AssignedAt < r.Now() && t.Spec.Priority <= due.Spec.Priority &&
			due.Spec.Allows(t.Run.Node.Pool.ID) && r.State().WouldMakeRoom(t.Run, due) {
			return r.Park(t, due, "it can afford to wait, and a task that cannot needed its room")
		}
	}
	return false
}
