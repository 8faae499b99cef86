package scheduler

import (
	"iter"
	"math"
)

// queueing is the core's note of where a task stands. It is no part of the
// replicated state: a new leader works it out again.
type queueing struct {
	queued bool
	rank   int64
	cores  int
	fitsAt uint64 // the Core.shape at which it was last found to fit somewhere
}

// Rank returns what the queue policy gave as the task's rank when it last entered the queue.
func (t *Task) Rank() int64 { return t.queueing.rank }

func (t *Task) waiter() waiter { return waiter{t.Spec.Priority, t.queueing.rank, t.ID, t} }

// requeue puts a task in the queue or takes it out, as its state now demands.
func (c *Core) requeue(t *Task) {
	switch {
	case t == nil || t.Queued() == t.queueing.queued:
	case t.queueing.queued:
		c.dequeue(t)
	default:
		t.queueing.queued, t.queueing.rank = true, c.policy.Order.Rank(t)
		c.queue.insert(t.waiter())
		t.queueing.cores = t.Needs().Cores
		c.queuedCores += t.queueing.cores
	}
}

func (c *Core) dequeue(t *Task) {
	c.queue.remove(t.waiter())
	t.queueing.queued = false
	c.queuedCores -= t.queueing.cores
}

// head returns the first task of the queue, or nil. It sets the misfits that it meets aside.
func (c *Core) head() *Task {
	for {
		if t := c.queue.head.task; t == nil || c.keeps(t) {
			return t
		}
	}
}

// queued yields the tasks of the queue from the highest to the lowest of some
// priorities. It sets the misfits that it meets aside.
func (c *Core) queued(highest, lowest int) iter.Seq[*Task] {
	return func(yield func(*Task) bool) {
		for w := range c.queue.from(waiter{priority: highest, rank: math.MinInt64}) {
			if w.priority < lowest || (c.keeps(w.task) && !yield(w.task)) {
				return
			}
		}
	}
}

// keeps reports whether a task of the queue stays there, and sets it aside if it is a misfit.
func (c *Core) keeps(t *Task) bool {
	if t.queueing.fitsAt == c.shape || c.state.worthWaiting(t) {
		t.queueing.fitsAt = c.shape
		return true
	}
	c.dequeue(t)
	c.misfits = append(c.misfits, t)
	return false
}

// InQueue reports whether Queue would yield the task. If not, the task is ranked again before it does.
func (r *Round) InQueue(t *Task) bool { return t.queueing.queued && r.c.keeps(t) }

// shrunk notes that a task that fitted somewhere may no longer.
func (c *Core) shrunk() { c.shape++ }

// grown notes that a misfit may now fit.
func (c *Core) grown() {
	for _, t := range c.misfits {
		c.requeue(t)
	}
	c.misfits = nil
}
