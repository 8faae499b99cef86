package sim

import (
	"container/heap"

	"github.com/drover-sched/drover/scheduler"
)

// timer is something that a node will say: that a run has reached a state or,
// with no run, that the node has booted or is dead.
type timer struct {
	at    scheduler.Time
	order uint64

	node    *scheduler.Node
	run     *scheduler.Run
	state   scheduler.RunState
	figures *scheduler.MoveFigures
	// job, if set, calls the timer off by changing its plan.
	job  *job
	plan int
}

func (t *timer) void() bool { return t.job != nil && t.job.plan != t.plan }

// timers fire by time, and at one instant in the order in which they were set.
type timers struct {
	heap  timerHeap
	spare []*timer
	count uint64
}

func (q *timers) set(t timer) {
	if len(q.spare) == 0 {
		q.spare = append(q.spare, new(timer))
	}
	slot := q.spare[len(q.spare)-1]
	q.spare, q.count = q.spare[:len(q.spare)-1], q.count+1
	*slot, slot.order = t, q.count
	heap.Push(&q.heap, slot)
}

// next returns when the first timer fires, if there is one.
func (q *timers) next() (scheduler.Time, bool) {
	for len(q.heap) > 0 {
		if first := q.heap[0]; !first.void() {
			return first.at, true
		}
		q.drop()
	}
	return 0, false
}

// pop removes the first timer if it is due.
func (q *timers) pop(now scheduler.Time) (timer, bool) {
	if at, ok := q.next(); !ok || at > now {
		return timer{}, false
	}
	return *q.drop(), true
}

func (q *timers) drop() *timer {
	first := heap.Pop(&q.heap).(*timer)
	q.spare = append(q.spare, first)
	return first
}

type timerHeap []*timer

func (h timerHeap) Len() int { return len(h) }
func (h timerHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || (h[i].at == h[j].at && h[i].order < h[j].order)
}
func (h timerHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *timerHeap) Push(t any)   { *h = append(*h, t.(*timer)) }
func (h *timerHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
