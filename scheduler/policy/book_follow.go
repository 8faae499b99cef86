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
	if !b.restored {
		b.restored = true
		b.restore(state)
		return
	}
	var displaced []*scheduler.Task
	for _, record := range r.Changes() {
		switch change := record.Change.(type) {
		case *scheduler.Finished:
			if t := state.Task(change.Task); t != nil {
				b.learn(t)
				b.drop(t, r.Now())
			}
		case *scheduler.Interrupted:
			b.drop(state.Task(change.Task), r.Now())
		case *scheduler.NodeJoined:
			b.open(state.Node(change.Node))
			displaced = append(displaced, b.vacate(change.Node, r.Now())...)
		case *scheduler.NodeOpened, *scheduler.NodeSuspected:
			b.arrived, b.homeless = append(b.arrived, b.homeless...), nil
		case *scheduler.NodeLost:
			displaced = append(displaced, b.vacate(change.Node, r.Now())...)
		case *scheduler.NodeClosed:
			displaced = append(displaced, b.vacate(change.Node, r.Now())...)
		}
	}
	slices.SortFunc(displaced, func(a, b *scheduler.Task) int { return cmp.Or(cmp.Compare(due(a), due(b)), cmp.Compare(a.ID, b.ID)) })
	b.arrived = slices.Insert(b.arrived, 0, displaced...)
}

// due returns a task's deadline, which is far off if it has none.
func due(t *scheduler.Task) scheduler.Time {
	_, deadline := t.Window()
	return cmp.Or(deadline, math.MaxInt64)
}

// restore takes over the bookings and the history of the leader before.
func (b *booker) restore(state *scheduler.State) {
	for _, n := range state.Nodes() {
		b.open(n)
	}
	tasks := state.Tasks()
	slices.SortStableFunc(tasks, func(a, b *scheduler.Task) int { return cmp.Compare(a.EndedAt, b.EndedAt) })
	for _, t := range tasks {
		if t.Booking == nil {
			continue
		}
		held := &booking{*t.Booking, t, b.calendar(t.Booking.Node)}
		switch {
		case t.End != nil:
			b.learn(t)
		case held.on == nil:
		case t.Run != nil:
			held.hold()
			held.begin()
			b.bookings[t] = held
		case t.Queued() && t.QueuedAt <= held.Start && held.on.keeps(t):
			held.hold()
			b.bookings[t] = held
		}
	}
}

func (b *booker) calendar(id scheduler.NodeID) *calendar {
	if i := slices.IndexFunc(b.calendars, func(c *calendar) bool { return c.node.ID == id }); i >= 0 {
		return b.calendars[i]
	}
	return nil
}

// open gives an own host a calendar.
func (b *booker) open(n *scheduler.Node) {
	if n == nil || n.Pool.Rented {
		return
	}
	if c := b.calendar(n.ID); c != nil {
		c.node = n
	} else {
		b.calendars = append(b.calendars, &calendar{node: n})
	}
	b.arrived, b.homeless = append(b.arrived, b.homeless...), nil
}

// keeps reports whether a booking of the task can stay on the node. Suspicion alone moves none.
func (c *calendar) keeps(t *scheduler.Task) bool {
	return c.node.State != scheduler.Down && c.node.Closed == nil && canHold(c.node, t)
}

// vacate lifts the future bookings that a node can no longer honour, and returns their tasks.
func (b *booker) vacate(id scheduler.NodeID, now scheduler.Time) (tasks []*scheduler.Task) {
	if c := b.calendar(id); c != nil {
		for _, held := range slices.Clone(c.future) {
			if !c.keeps(held.task) {
				tasks = append(tasks, held.task)
				b.drop(held.task, now)
			}
		}
	}
	return tasks
}

func (b *booker) drop(t *scheduler.Task, now scheduler.Time) {
	if held := b.bookings[t]; held != nil {
		held.lift()
		held.on.gained = held.on.gained || held.End > now
		delete(b.bookings, t)
	}
}

// learn notes how long a task took where it was booked.
func (b *booker) learn(t *scheduler.Task) {
	if t.End.Outcome != scheduler.Succeeded || t.Booking == nil || t.End.Node != t.Booking.Node {
		return
	}
	c := b.calendar(t.End.Node)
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
