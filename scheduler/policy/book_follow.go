package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/drover-sched/drover/scheduler"
)

// follow brings the calendars up to date with what has happened.
func (b *booker) follow(r *scheduler.Round) {
	state := r.State()
	if !b.feed.begun {
		b.restore(state)
	}
	hostsChanged := b.feed.drain(state, func(id scheduler.TaskID, _ *scheduler.Task) {
		if held := b.bookings[id]; held != nil && !held.stands() {
			b.learn(held.task)
			b.drop(held, r.Now())
		}
	})
	if !hostsChanged {
		return
	}
	b.openCalendars(state)
	var displaced []*scheduler.Task
	for _, c := range b.calendars {
		displaced = append(displaced, b.vacate(c, r.Now())...)
	}
	slices.SortFunc(displaced, func(a, b *scheduler.Task) int { return cmp.Or(cmp.Compare(due(a), due(b)), cmp.Compare(a.ID, b.ID)) })
	b.arrived, b.homeless = slices.Concat(displaced, b.arrived, b.homeless), nil
}

// stands reports whether the task still waits for the booking, or runs in it.
func (b *booking) stands() bool {
	if b.begun {
		return b.task.Run != nil && b.task.End == nil
	}
	return b.task.Queued()
}

// due returns a task's deadline, which is far off if it has none.
func due(t *scheduler.Task) scheduler.Time {
	_, deadline := t.Window()
	return cmp.Or(deadline, math.MaxInt64)
}

// restore takes over the bookings and the history of the leader before.
func (b *booker) restore(state *scheduler.State) {
	b.openCalendars(state)
	tasks := state.Tasks()
	slices.SortStableFunc(tasks, func(a, b *scheduler.Task) int { return cmp.Compare(a.EndedAt, b.EndedAt) })
	for _, t := range tasks {
		if t.Booking == nil {
			continue
		}
		held := &booking{Booking: *t.Booking, task: t, on: b.calendarOf[t.Booking.Node]}
		switch {
		case t.End != nil:
			b.learn(t)
		case held.on == nil:
		case t.Run != nil:
			held.hold()
			held.begin()
			b.bookings[t.ID] = held
		case t.Queued() && t.QueuedAt <= held.Start && held.on.keeps(t):
			held.hold()
			b.bookings[t.ID] = held
		}
	}
}

// openCalendars gives each own host a calendar.
func (b *booker) openCalendars(state *scheduler.State) {
	for _, n := range state.Nodes() {
		if c := b.calendarOf[n.ID]; c != nil {
			c.setNode(n)
		} else if !n.Pool.Rented {
			c = newCalendar(n, len(b.calendars), b.agenda)
			b.calendars, b.calendarOf[n.ID] = append(b.calendars, c), c
		}
	}
}

// keeps reports whether a booking of the task can stay on the node. Suspicion alone moves none.
func (c *calendar) keeps(t *scheduler.Task) bool {
	return c.node.State != scheduler.Down && c.node.Closed == nil && canHold(c.node, t)
}

// vacate lifts the future bookings that a node can no longer honour, and returns their tasks.
func (b *booker) vacate(c *calendar, now scheduler.Time) (tasks []*scheduler.Task) {
	for _, held := range slices.Clone(c.future) {
		if !c.keeps(held.task) {
			tasks = append(tasks, held.task)
			b.drop(held, now)
		}
	}
	return tasks
}

func (b *booker) drop(held *booking, now scheduler.Time) {
	held.lift()
	if held.End > now {
		held.on.setGained(true)
	}
	delete(b.bookings, held.task.ID)
}

// learn notes how long a task took where it was booked.
func (b *booker) learn(t *scheduler.Task) {
	if t.End == nil || t.End.Outcome != scheduler.Succeeded || t.Booking == nil || t.End.Node != t.Booking.Node {
		return
	}
	c := b.calendarOf[t.End.Node]
	if c == nil {
		return
	}
	if application := t.Spec.Application; application != "" {
		runs := b.work[application]
		runs.add(t.Worked.Seconds() * c.node.Speed)
		b.work[application] = runs
	}
	// The booking of a task that was parked covers only its rest.
	predicted := t.Booking.Predicted
	if t.Parks > 0 {
		predicted = estimateOn(c.node, t)
	}
	if predicted > 0 {
		c.errors.add(float64(t.Worked)/float64(predicted) - 1)
	}
}
