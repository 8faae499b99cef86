package sim

import (
	"math/bits"

	"github.com/drover-sched/drover/scheduler"
)

// key is a timer's place in time, and where the timer is kept.
type key struct {
	at          scheduler.Time
	order, slot uint32
}

// before compares orders by their difference, so that the count may wrap around.
func (a key) before(b key) bool {
	return a.at < b.at || (a.at == b.at && int32(a.order-b.order) < 0)
}

// keyHeap has its earliest key first. container/heap would box each one.
type keyHeap []key

func (h *keyHeap) push(k key) {
	*h = append(*h, k)
	h.raise(len(*h)-1, k)
}

func (h *keyHeap) pop() key {
	keys := *h
	first, last := keys[0], keys[len(keys)-1]
	keys = keys[:len(keys)-1]
	if *h = keys; len(keys) == 0 {
		return first
	}
	// The hole sinks to a leaf, where the last key most likely belongs.
	hole := 0
	for child := 1; child < len(keys); child = 2*hole + 1 {
		if child+1 < len(keys) {
			child += earlier(keys[child+1], keys[child])
		}
		keys[hole], hole = keys[child], child
	}
	keys.raise(hole, last)
	return first
}

// earlier is [key.before] as 1 or 0, without a branch that would be guessed wrong half of the time.
func earlier(a, b key) int {
	_, borrow := bits.Sub64(uint64(a.at), uint64(b.at), uint64((a.order-b.order)>>31))
	return int(borrow)
}

// raise puts a key in the heap, at a hole or above it.
func (h keyHeap) raise(hole int, k key) {
	for hole > 0 && k.before(h[(hole-1)/2]) {
		h[hole], hole = h[(hole-1)/2], (hole-1)/2
	}
	h[hole] = k
}
