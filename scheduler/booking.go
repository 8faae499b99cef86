package scheduler

import (
	"fmt"
	"time"
)

// Booking is a stretch of a node's time that is kept for a task.
type Booking struct {
	Node  NodeID `json:"node"`
	Start Time   `json:"start_ns"`
	End   Time   `json:"end_ns"`
	// Predicted is the runtime that was expected there, before any padding.
	Predicted time.Duration `json:"predicted_ns"`
}

// Booked gives a waiting task a booking, or another one. It is journalled so that
// a new leader keeps the promises of the last.
type Booked struct {
	RunID
	Booking
}

func (c *Booked) apply(s *State, _ Time) { s.tasks.Get(c.Task).Booking = &c.Booking }

// Book records when and where a queued task is to start. The policy starts it then.
func (r *Round) Book(t *Task, booking Booking) bool {
	if !t.Queued() || r.c.state.nodes[booking.Node] == nil {
		return false
	}
	if t.Booking == nil || *t.Booking != booking {
		r.c.emit(&Booked{RunID{Task: t.ID}, booking})
	}
	return true
}

// Window returns the earliest time at which the task may start, and the time by
// which it is to have ended, or 0 if there is none.
func (t *Task) Window() (earliest, deadline Time) {
	if t.Spec.Deadline > 0 {
		deadline = t.SubmittedAt.Add(t.Spec.Deadline)
	}
	return t.SubmittedAt.Add(t.Spec.NotBefore), deadline
}

// enqueue queues a new task, unless it has a window that the policy would ignore.
func (c *Core) enqueue(t *Task) {
	if (t.Spec.Deadline > 0 || t.Spec.NotBefore > 0) && !c.policy.Books {
		c.finish(t, &Finished{RunID: RunID{Task: t.ID}, Outcome: Rejected,
			Why: "it has a deadline or an earliest start, and the policy keeps no calendar; choose the policy book"})
		return
	}
	c.requeue(t)
}

func (t *Task) whyBooked(now Time) string {
	if wait := t.Booking.Start.Sub(now); wait > 0 {
		return fmt.Sprintf("it is booked on %s, to start in %s and end in %s", t.Booking.Node, wait.Round(time.Second), t.Booking.End.Sub(now).Round(time.Second))
	}
	return fmt.Sprintf("its booking on %s is due, and a task that has overrun still holds that room; it starts when that one ends or is parked", t.Booking.Node)
}
