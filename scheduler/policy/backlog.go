package policy

import (
	"math/bits"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// backlog finds the next waiting task that is narrow and short enough for a gap,
// without looking at the others. It has a tree of tasks for each width.
type backlog struct {
	widths []int // rising
	trees  map[int]*backlogNode
	nodes  map[scheduler.TaskID]*backlogNode
}

// backlogNode is a node of a treap in the order of the queue.
type backlogNode struct {
	waitingTask
	width            int
	length, shortest time.Duration // its own, and the least of its subtree
	left, right      *backlogNode
}

func (b *backlog) add(t *scheduler.Task, length time.Duration) {
	if b.nodes[t.ID] != nil {
		return
	}
	width := t.Needs().Cores
	n := &backlogNode{waitingTask: waitingTask{Task: t}, width: width, length: length, shortest: length}
	if i, found := slices.BinarySearch(b.widths, width); !found {
		b.widths = slices.Insert(b.widths, i, width)
	}
	before, after := b.trees[width].split(n.waitingTask)
	b.nodes[t.ID], b.trees[width] = n, before.join(n).join(after)
}

func (b *backlog) remove(id scheduler.TaskID) {
	n := b.nodes[id]
	if n == nil {
		return
	}
	delete(b.nodes, id)
	width := n.width
	if b.trees[width] = b.trees[width].without(n); b.trees[width] == nil {
		i, _ := slices.BinarySearch(b.widths, width)
		b.widths = slices.Delete(b.widths, i, i+1)
	}
}

// next returns the first task behind another that is no longer than the limit for
// its width. A limit of 0 ends the search, so limits must not rise with the width.
func (b *backlog) next(behind *scheduler.Task, limit func(width int) time.Duration) (first *scheduler.Task) {
	for _, width := range b.widths {
		longest := limit(width)
		if longest == 0 {
			break
		}
		if n := b.trees[width].next(waitingTask{Task: behind}, longest); n != nil && (first == nil || n.before(waitingTask{Task: first})) {
			first = n.Task
		}
	}
	return first
}

func (n *backlogNode) next(behind waitingTask, longest time.Duration) *backlogNode {
	if n == nil || n.shortest > longest {
		return nil
	}
	if behind.before(n.waitingTask) {
		if found := n.left.next(behind, longest); found != nil {
			return found
		}
		if n.length <= longest {
			return n
		}
	}
	return n.right.next(behind, longest)
}

// height scrambles the id, which keeps the tree shallow.
func (n *backlogNode) height() uint64 {
	high, low := bits.Mul64(uint64(n.ID)*0x9e3779b97f4a7c15, uint64(n.ID)^0xbf58476d1ce4e5b9)
	return high ^ low
}

func (n *backlogNode) with(left, right *backlogNode) *backlogNode {
	n.left, n.right, n.shortest = left, right, n.length
	for _, child := range [...]*backlogNode{left, right} {
		if child != nil {
			n.shortest = min(n.shortest, child.shortest)
		}
	}
	return n
}

func (n *backlogNode) split(at waitingTask) (before, after *backlogNode) {
	if n == nil {
		return nil, nil
	}
	if n.before(at) {
		before, after = n.right.split(at)
		return n.with(n.left, before), after
	}
	before, after = n.left.split(at)
	return before, n.with(after, n.right)
}

func (n *backlogNode) join(after *backlogNode) *backlogNode {
	switch {
	case n == nil:
		return after
	case after == nil:
		return n
	case n.height() > after.height():
		return n.with(n.left, n.right.join(after))
	}
	return after.with(n.join(after.left), after.right)
}

func (n *backlogNode) without(gone *backlogNode) *backlogNode {
	switch {
	case n == gone:
		return n.left.join(n.right)
	case n.before(gone.waitingTask):
		return n.with(n.left, n.right.without(gone))
	}
	return n.with(n.left.without(gone), n.right)
}
