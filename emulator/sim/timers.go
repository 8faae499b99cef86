package sim

import (
	"slices"

	"github.com/drover-sched/drover/internal/memory"
	"github.com/drover-sched/drover/scheduler"
)

// timer is something that a node will say: that a run has reached a state or,
// with no run, that the node has booted or is dead.
type timer struct {
	at      scheduler.Time
	node    *scheduler.Node
	run     *scheduler.Run
	state   scheduler.RunState
	figures *scheduler.MoveFigures
	// job, if set, calls the timer off by changing its plan.
	job  *job
	plan int
	// do, if set, is called in place of a report.
	do func()
}

func (t *timer) void() bool { return t.job != nil && t.job.planOf(t.state) != t.plan }

// timers fire by time, and at one instant in the order in which they were set.
// They are the simulator's hottest structure: a heap of small keys, and a plain
// queue for the many that need no waiting.
type timers struct {
	now       scheduler.Time
	immediate []timer

	heap keyHeap
	// soon holds keys that have left the heap early, latest first, so that warm
	// could be called for them all at once.
	soon  []key
	batch [memory.Batch]*timer
	warm  func(*[memory.Batch]*timer)

	slots []timer
	free  []uint32
	count uint32
}

func (q *timers) set(t timer) {
	if t.at <= q.now {
		q.immediate = append(q.immediate, t)
		return
	}
	if len(q.free) == 0 {
		q.free, q.slots = append(q.free, uint32(len(q.slots))), append(q.slots, timer{})
	}
	slot := q.free[len(q.free)-1]
	q.free, q.slots[slot], q.count = q.free[:len(q.free)-1], t, q.count+1
	q.heap.push(key{t.at, q.count, slot})
}

// next returns when the first timer fires, if there is one.
func (q *timers) next() (scheduler.Time, bool) {
	if len(q.immediate) > 0 {
		return q.now, true
	}
	for first := q.first(); first != nil; first = q.first() {
		if !q.slots[first.slot].void() {
			return first.at, true
		}
		q.drop(first)
	}
	return 0, false
}

// advance moves the clock, to no later than next, and fires the timers that are due.
func (q *timers) advance(now scheduler.Time, fire func(*timer)) {
	q.now = now
	for first := q.first(); first != nil && first.at <= now; first = q.first() {
		if t := q.drop(first); !t.void() {
			fire(t)
		}
	}
	due := len(q.immediate) // firing may set more
	for i := range due {
		if t := &q.immediate[i]; !t.void() {
			fire(t)
		}
	}
	q.immediate = q.immediate[:copy(q.immediate, q.immediate[due:])]
}

// first returns the first key of soon and the heap, or nil.
func (q *timers) first() *key {
	if len(q.soon) == 0 && len(q.heap) > memory.Cached && q.warm != nil {
		q.lookAhead()
	}
	if last := len(q.soon) - 1; last >= 0 && (len(q.heap) == 0 || q.soon[last].before(q.heap[0])) {
		return &q.soon[last]
	}
	if len(q.heap) > 0 {
		return &q.heap[0]
	}
	return nil
}

// drop removes the first key, and returns its timer, which is valid until the next is set.
func (q *timers) drop(first *key) *timer {
	slot := first.slot
	if last := len(q.soon) - 1; last >= 0 && first == &q.soon[last] {
		q.soon = q.soon[:last]
	} else {
		q.heap.pop()
	}
	q.free = append(q.free, slot)
	return &q.slots[slot]
}

func (q *timers) lookAhead() {
	for i := range q.batch {
		k := q.heap.pop()
		q.soon, q.batch[i] = append(q.soon, k), &q.slots[k.slot]
	}
	slices.Reverse(q.soon)
	q.warm(&q.batch)
}
