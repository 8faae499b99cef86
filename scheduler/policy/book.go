package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

const (
	defaultSlot, shortestSlot = time.Minute, time.Millisecond
	defaultGuess              = time.Hour
	defaultBandwidth          = 125e6
)

func useBook(s *Setup) {
	b := s.booker()
	b.slot = max(s.Duration("slot", defaultSlot, "bookings last a whole number of these"), shortestSlot)
	b.guess = s.Duration("runtime", defaultGuess, "what is booked for a task with no estimate, time limit or history")
	b.bandwidth = s.Float("bandwidth", defaultBandwidth, 1, 1e15, "bytes per second at which inputs reach a node") * s.Speedup
}

// booker returns the calendar's keeper, which the policies that refine it share.
func (s *Setup) booker() *booker {
	switch order := s.Order.(type) {
	case *booker:
		return order
	case fcfs:
	default:
		s.Fail(errors.New("a calendar decides when tasks start, so it cannot be joined with another order"))
	}
	b := &booker{
		slot: max(s.scaled(defaultSlot), shortestSlot), guess: s.scaled(defaultGuess), bandwidth: defaultBandwidth * s.Speedup,
		feed: s.feed(), agenda: newAgenda(),
		calendarOf: map[scheduler.NodeID]*calendar{}, bookings: map[scheduler.TaskID]*booking{}, work: map[string]recent{},
	}
	s.Order, s.Books = b, true
	return b
}

// booker gives every task a stretch of one own host's time, or turns it away.
type booker struct {
	slot, guess time.Duration
	bandwidth   float64
	// trusts pads bookings by how far off a node's predictions have been.
	trusts bool
	// makesRoom moves another booking for a request that finds no place.
	makesRoom bool
	// packEvery is the time between repackings of the calendar, or 0.
	packEvery time.Duration
	packAt    scheduler.Time

	feed *feed
	// calendars are in the order in which their nodes joined.
	calendars  []*calendar
	calendarOf map[scheduler.NodeID]*calendar
	agenda     *agenda
	bookings   map[scheduler.TaskID]*booking
	// arrived holds the tasks that have entered the queue, and homeless those that
	// have no deadline and wait for a node to open.
	arrived, homeless []*scheduler.Task
	// work holds each application's latest runtimes, in seconds at speed 1.
	work map[string]recent
}

func (b *booker) Rank(t *scheduler.Task) int64 {
	b.arrived = append(b.arrived, t)
	return 0
}

func (b *booker) Dispatch(r *scheduler.Round) {
	b.follow(r)
	b.pack(r)
	// Rejecting a task can queue others.
	for len(b.arrived) > 0 {
		t := b.arrived[0]
		if b.arrived = b.arrived[1:]; t.Queued() && b.bookings[t.ID] == nil {
			b.admit(r, t)
		}
	}
	for _, c := range b.agenda.due(r.Now()) {
		b.serve(r, c)
	}
	r.WakeAt(b.agenda.after(r.Now()))
}

func (b *booker) admit(r *scheduler.Round, t *scheduler.Task) {
	place := b.find(t, r.Now())
	if !place.inTime() && b.makesRoom && b.makeRoom(r, t) {
		return
	}
	_, deadline := t.Window()
	switch {
	// A task that has begun is finished late rather than thrown away.
	case place.inTime() || (place != nil && t.LastEpoch > 0):
		place.hold()
		b.commit(r, place)
	case place != nil:
		r.Reject(t, fmt.Sprintf("the calendar has no place that ends before its deadline; the earliest, on %s, ends %s after it",
			place.Node, place.End.Sub(deadline).Round(time.Second)))
	case t.LastEpoch > 0 || (deadline == 0 && (len(b.calendars) == 0 || slices.ContainsFunc(b.calendars, func(c *calendar) bool { return canHold(c.node, t) }))):
		b.homeless = append(b.homeless, t)
	default:
		r.Reject(t, fmt.Sprintf("only the lab's own hosts can be booked, and none that is up could hold it whole (%s)", t.Needs()))
	}
}

func (b *booker) commit(r *scheduler.Round, places ...*booking) {
	for _, place := range places {
		b.bookings[place.task.ID] = place
		r.Book(place.task, place.Booking)
	}
}

func (b *booking) inTime() bool {
	if b == nil {
		return false
	}
	_, deadline := b.task.Window()
	return deadline == 0 || b.End <= deadline
}

// find returns the earliest place that meets a task's deadline, or else the one
// that misses it by least, or nil if no node could run it.
func (b *booker) find(t *scheduler.Task, now scheduler.Time) (best *booking) {
	for _, c := range b.calendars {
		if !c.node.Open() || !canHold(c.node, t) {
			continue
		}
		place := b.findOn(c, t, now)
		switch {
		case best == nil, place.inTime() && (!best.inTime() || place.Start < best.Start), !best.inTime() && place.End < best.End:
			best = place
		}
	}
	return best
}

func (b *booker) findOn(c *calendar, t *scheduler.Task, now scheduler.Time) *booking {
	predicted := b.predict(t, c.node)
	needed := predicted.Seconds()*(1+b.padding(c)) + float64(t.Spec.InputBytes)/b.bandwidth
	// The allowance keeps rounding errors from costing a slot.
	length := time.Duration(max(math.Ceil(min(needed, 1e8)/b.slot.Seconds()-1e-9), 1)) * b.slot
	earliest, _ := t.Window()
	start := c.earliest(max(earliest, now), length, t.Spec.Needs)
	return &booking{Booking: scheduler.Booking{Node: c.node.ID, Start: start, End: start.Add(length), Predicted: predicted}, task: t, on: c}
}

// predict returns how much longer a task would run on a node.
func (b *booker) predict(t *scheduler.Task, n *scheduler.Node) time.Duration {
	total := cmp.Or(estimateOn(n, t), t.Spec.TimeLimit, b.guess) // a limit is wall time on any node
	if runs := b.work[t.Spec.Application]; len(runs) > 0 {
		total = time.Duration(runs.mean() / n.Speed * float64(time.Second))
	}
	if t.Worked < total {
		return total - t.Worked
	}
	return t.Worked // it has overrun, so its estimate doubles
}

// estimateOn returns a task's estimate at a node's speed, or 0 if it has none.
func estimateOn(n *scheduler.Node, t *scheduler.Task) time.Duration {
	return time.Duration(min(float64(t.Spec.Estimate)/n.Speed, float64(longestExpected)))
}

// serve starts the bookings of a node that are due.
func (b *booker) serve(r *scheduler.Round, c *calendar) {
	for gained := c.gained; len(c.future) > 0 && c.node.Open(); {
		next := c.future[0]
		if !next.task.Queued() { // its array was cancelled by a rejection in this step
			b.drop(next, r.Now())
			continue
		}
		if next.Start > r.Now() && gained {
			next = b.pullForward(r, next)
		}
		if next.Start > r.Now() {
			break
		}
		if !r.Start(next.task, whole(c.node, next.task), "its booking was due") {
			b.evict(r, c)
			break
		}
		next.begin()
	}
	c.setGained(false)
}

// pullForward starts a booking now if time that was given back allows.
func (b *booker) pullForward(r *scheduler.Round, old *booking) *booking {
	old.lift()
	place := b.findOn(old.on, old.task, r.Now())
	if place.Start > r.Now() || !place.inTime() {
		place = old
	}
	place.hold()
	b.commit(r, place)
	return place
}

// evict parks the tasks that have had all of their booking, since the next is due.
func (b *booker) evict(r *scheduler.Round, c *calendar) {
	for _, run := range c.node.Runs {
		if held := b.bookings[run.Task.ID]; held != nil && run.Stage == scheduler.Running {
			if over := run.StartedAt.Add(held.End.Sub(held.Start)); over > r.Now() {
				r.WakeAt(over)
			} else {
				r.Park(run.Task, nil, "it overran its booking and the next was due")
			}
		}
	}
}
