package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy/timeline"
)

// calendar is the booked time of one node.
type calendar struct {
	node *scheduler.Node
	// future holds the bookings that have not begun, earliest first.
	future []*booking
	// free has a timeline for each of amounts, which begins with capacity.
	free     [len(amounts{})]timeline.Timeline
	capacity scheduler.Resources
	// errors holds actual/predicted−1 of the latest completions.
	errors recent
	// gained says that a booking has ended early.
	gained bool

	agenda *agenda
	listed appointment
}

// amounts are resources in a form to loop over.
type amounts [3]int

func amountsOf(r scheduler.Resources) amounts { return amounts{r.Cores, int(r.Memory), r.GPUs} }

func newCalendar(n *scheduler.Node, number int, agenda *agenda) *calendar {
	c := &calendar{agenda: agenda}
	c.listed = appointment{at: timeline.Never, number: number, calendar: c}
	c.setNode(n)
	return c
}

// setNode follows a node that may have come back with another capacity.
func (c *calendar) setNode(n *scheduler.Node) {
	for i, more := range amountsOf(n.Capacity.Minus(c.capacity)) {
		if more != 0 {
			c.free[i].Add(0, more)
		}
	}
	c.node, c.capacity = n, n.Capacity
}

func (c *calendar) setGained(gained bool) {
	c.gained = gained
	c.relist()
}

// relist tells the agenda when the calendar next needs serving.
func (c *calendar) relist() {
	switch {
	case c.gained:
		c.agenda.move(&c.listed, 0)
	case len(c.future) > 0:
		c.agenda.move(&c.listed, c.future[0].Start)
	default:
		c.agenda.move(&c.listed, timeline.Never)
	}
}

type booking struct {
	scheduler.Booking
	task  *scheduler.Task
	on    *calendar
	begun bool
}

func (b *booking) compare(other *booking) int {
	return cmp.Or(cmp.Compare(b.Start, other.Start), cmp.Compare(b.task.ID, other.task.ID))
}

// hold enters a booking in its calendar, and lift takes it out.
func (b *booking) hold() {
	i, _ := slices.BinarySearchFunc(b.on.future, b, (*booking).compare)
	b.on.future = slices.Insert(b.on.future, i, b)
	b.on.relist()
	b.take(1)
}

func (b *booking) lift() {
	b.leaveFuture()
	b.take(-1)
}

// begin leaves a booking its time, and makes it immovable.
func (b *booking) begin() {
	b.leaveFuture()
	b.begun = true
}

func (b *booking) leaveFuture() {
	if i, found := slices.BinarySearchFunc(b.on.future, b, (*booking).compare); found {
		b.on.future = slices.Delete(b.on.future, i, i+1)
		b.on.relist()
	}
}

func (b *booking) take(sign int) {
	for i, amount := range amountsOf(b.task.Spec.Needs) {
		if amount > 0 {
			b.on.free[i].Take(b.Start, b.End.Sub(b.Start), sign*amount)
			b.on.free[i].Compact()
		}
	}
}

// earliest returns the first time from which the node has room for so long. The
// node must be large enough.
func (c *calendar) earliest(from scheduler.Time, length time.Duration, needs scheduler.Resources) scheduler.Time {
	// Each resource in turn may put the start off, until all agree.
	need := amountsOf(needs)
	for i, agreed := 0, 0; agreed < len(need); i, agreed = (i+1)%len(need), agreed+1 {
		if need[i] == 0 {
			continue
		}
		if start := c.free[i].Earliest(from, length, need[i]); start > from {
			from, agreed = start, 0
		}
	}
	return from
}

// recent keeps the last ten of a series.
type recent []float64

func (r *recent) add(value float64) { *r = append((*r)[max(len(*r)-9, 0):], value) }

func (r recent) mean() float64 {
	sum := 0.0
	for _, value := range r {
		sum += value
	}
	return sum / float64(max(len(r), 1))
}
