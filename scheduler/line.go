package scheduler

import (
	"iter"

	"github.com/google/btree"
)

// waiter is a task's entry in the queue.
type waiter struct {
	priority int
	rank     int64
	id       TaskID
	task     *Task
}

func (a waiter) before(b waiter) bool {
	if a.priority != b.priority {
		return a.priority > b.priority
	}
	if a.rank != b.rank {
		return a.rank < b.rank
	}
	return a.id < b.id
}

// line keeps waiters in order. The head stands outside the tree, since every step
// asks for it and a task that starts at once then never enters the tree.
type line struct {
	head  waiter // has no task if the line is empty
	rest  *btree.BTreeG[waiter]
	edits uint64
}

func newLine() line { return line{rest: btree.NewG(32, waiter.before)} }

func (l *line) insert(w waiter) {
	l.edits++
	if l.head.task == nil || w.before(l.head) {
		l.head, w = w, l.head
	}
	if w.task != nil {
		l.rest.ReplaceOrInsert(w)
	}
}

func (l *line) remove(w waiter) {
	l.edits++
	if w.task == l.head.task {
		l.head, _ = l.rest.DeleteMin()
	} else {
		l.rest.Delete(w)
	}
}

// from yields the waiters at or behind a place. The line may change under the loop.
func (l *line) from(start waiter) iter.Seq[waiter] {
	return func(yield func(waiter) bool) {
		place := start
		// Most loops end after a few, so the stretches begin short.
		var room [32]waiter
		for length := 2; ; length = min(2*length, len(room)) {
			stretch, edits := l.stretch(place, room[:0:length]), l.edits
			if len(stretch) == 0 {
				return
			}
			for _, w := range stretch {
				if !yield(w) {
					return
				}
				place = w
				place.id++
				if l.edits != edits {
					length = 1
					break
				}
			}
		}
	}
}

// stretch fills an empty slice with the first waiters at or behind a place.
func (l *line) stretch(place waiter, found []waiter) []waiter {
	if l.head.task != nil && !l.head.before(place) {
		found = append(found, l.head)
	}
	l.rest.AscendGreaterOrEqual(place, func(w waiter) bool {
		found = append(found, w)
		return len(found) < cap(found)
	})
	return found
}
