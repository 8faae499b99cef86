package policy

import (
	"time"

	"github.com/google/btree"

	"github.com/drover-sched/drover/scheduler"
)

func useSJNF(s *Setup) {
	s.Order = &sjnf{
		maxWait: s.Duration("max-wait", 0, "tasks that have waited this long go first; 0 never lets them"),
		byAge:   btree.NewG(32, waitingTask.before),
	}
}

// sjnf starts the narrowest task first, and stops at the first that fits nowhere.
type sjnf struct {
	maxWait time.Duration
	// byAge is empty without a maxWait. Tasks that have left the queue are dropped when they come first.
	byAge *btree.BTreeG[waitingTask]
}

// waitingTask orders tasks by priority, and then by the beginning of their wait.
type waitingTask struct {
	since scheduler.Time
	*scheduler.Task
}

func (a waitingTask) before(b waitingTask) bool {
	if a.Spec.Priority != b.Spec.Priority {
		return a.Spec.Priority > b.Spec.Priority
	}
	return a.since < b.since || (a.since == b.since && a.ID < b.ID)
}

func (s *sjnf) Rank(t *scheduler.Task) int64 {
	if s.maxWait > 0 {
		s.byAge.ReplaceOrInsert(waitingTask{t.QueuedAt, t})
	}
	return int64(t.Needs().Cores)
}

func (s *sjnf) Dispatch(r *scheduler.Round) {
	for t := s.next(r); t != nil && startAnywhere(r, t); {
		t = s.next(r)
	}
}

func (s *sjnf) next(r *scheduler.Round) *scheduler.Task {
	for oldest, ok := s.byAge.Min(); ok; oldest, ok = s.byAge.Min() {
		if oldest.since != oldest.QueuedAt || !r.InQueue(oldest.Task) {
			s.byAge.DeleteMin()
			continue
		}
		if r.Now().Sub(oldest.since) >= s.maxWait {
			return oldest.Task
		}
		r.WakeAt(oldest.since.Add(s.maxWait))
		break
	}
	return r.Head()
}
