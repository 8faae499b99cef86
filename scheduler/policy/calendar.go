package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// calendar is the booked time of one node.
type calendar struct {
	node *scheduler.Node
	// future holds the bookings that have not begun, earliest first.
	future []*booking
	// use is what is booked from each time until the next. The last step has nothing.
	use []useStep
	// errors holds actual/predicted−1 of the latest completions.
	errors recent
	// gained says that a booking has ended early.
	gained bool
}

type useStep struct {
	from scheduler.Time
	scheduler.Resources
}

type booking struct {
	scheduler.Booking
	task *scheduler.Task
	on   *calendar
}

func (b *booking) compare(other *booking) int {
	return cmp.Or(cmp.Compare(b.Start, other.Start), cmp.Compare(b.task.ID, other.task.ID))
}

// hold enters a booking in its calendar, and lift takes it out.
func (b *booking) hold() {
	i, _ := slices.BinarySearchFunc(b.on.future, b, (*booking).compare)
	b.on.future = slices.Insert(b.on.future, i, b)
	b.on.add(b.Start, b.End, b.task.Spec.Needs, 1)
}

func (b *booking) lift() {
	b.begin()
	b.on.add(b.Start, b.End, b.task.Spec.Needs, -1)
}

// begin leaves a booking its time, and makes it immovable.
func (b *booking) begin() {
	if i, found := slices.BinarySearchFunc(b.on.future, b, (*booking).compare); found {
		b.on.future = slices.Delete(b.on.future, i, i+1)
	}
}

func (c *calendar) add(from, to scheduler.Time, needs scheduler.Resources, sign int) {
	first := c.split(from)
	last := c.split(to)
	for i := first; i < last; i++ {
		c.use[i].Resources = c.use[i].Plus(needs.Times(sign))
	}
	c.join(last)
	c.join(first)
}

// split returns the step that begins at a time, and makes it if need be.
func (c *calendar) split(at scheduler.Time) int {
	i, found := c.search(at)
	if !found {
		c.use = slices.Insert(c.use, i, useStep{at, c.before(i)})
	}
	return i
}

// join drops a step that changes nothing.
func (c *calendar) join(i int) {
	if i < len(c.use) && c.use[i].Resources == c.before(i) {
		c.use = slices.Delete(c.use, i, i+1)
	}
}

func (c *calendar) search(at scheduler.Time) (int, bool) {
	return slices.BinarySearchFunc(c.use, at, func(s useStep, at scheduler.Time) int { return cmp.Compare(s.from, at) })
}

func (c *calendar) before(i int) (use scheduler.Resources) {
	if i > 0 {
		use = c.use[i-1].Resources
	}
	return use
}

// earliest returns the first time from which the node has room for so long. The
// node must be large enough.
func (c *calendar) earliest(from scheduler.Time, length time.Duration, needs scheduler.Resources) scheduler.Time {
	spare := c.node.Capacity.Minus(needs)
	i, _ := c.search(from + 1)
	for i = max(i-1, 0); i < len(c.use) && c.use[i].from < from.Add(length); i++ {
		if !spare.Covers(c.use[i].Resources) {
			from = c.use[i+1].from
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
