package sim

import "github.com/drover-sched/drover/scheduler"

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
// They are the simulator's hottest structure: a heap of small keys, which
// container/heap would box, and a plain queue for the many that need no waiting.
type timers struct {
	now       scheduler.Time
	immediate []timer

	heap  []key
	slots []timer
	free  []uint32
	count uint32
}

type key struct {
	at          scheduler.Time
	order, slot uint32
}

// before compares orders by their difference, so that the count may wrap around.
func (a key) before(b key) bool {
	return a.at < b.at || (a.at == b.at && int32(a.order-b.order) < 0)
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
	q.heap = append(q.heap, key{})
	q.raise(len(q.heap)-1, key{t.at, q.count, slot})
}

// next returns when the first timer fires, if there is one.
func (q *timers) next() (scheduler.Time, bool) {
	if len(q.immediate) > 0 {
		return q.now, true
	}
	for len(q.heap) > 0 {
		if first := q.heap[0]; !q.slots[first.slot].void() {
			return first.at, true
		}
		q.drop()
	}
	return 0, false
}

// advance moves the clock, to no later than next, and fires the timers that are due.
func (q *timers) advance(now scheduler.Time, fire func(*timer)) {
	q.now = now
	for len(q.heap) > 0 && q.heap[0].at <= now {
		if t := &q.slots[q.drop()]; !t.void() {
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

// drop removes the heap's first key, and returns its slot.
func (q *timers) drop() uint32 {
	slot, last := q.heap[0].slot, q.heap[len(q.heap)-1]
	q.heap, q.free = q.heap[:len(q.heap)-1], append(q.free, slot)
	if len(q.heap) == 0 {
		return slot
	}
	// The hole sinks to a leaf, where the last key most likely belongs.
	hole := 0
	for child := 1; child < len(q.heap); child = 2*hole + 1 {
		if child+1 < len(q.heap) && q.heap[child+1].before(q.heap[child]) {
			child++
		}
		q.heap[hole], hole = q.heap[child], child
	}
	q.raise(hole, last)
	return slot
}

// raise puts a key in the heap, at a hole or above it.
func (q *timers) raise(hole int, k key) {
	for hole > 0 && k.before(q.heap[(hole-1)/2]) {
		q.heap[hole], hole = q.heap[(hole-1)/2], (hole-1)/2
	}
	q.heap[hole] = k
}
