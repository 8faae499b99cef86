package scheduler

import (
	"iter"
	"time"
)

// Parents yields each task that must succeed before t, and how long its results take to reach another node.
func (s *State) Parents(t *Task) iter.Seq2[*Task, time.Duration] {
	return func(yield func(*Task, time.Duration) bool) {
		for i, id := range t.Spec.After {
			var transfer time.Duration
			if len(t.Spec.Transfers) > 0 {
				transfer = t.Spec.Transfers[i]
			}
			for _, parent := range s.Named(id) {
				if !yield(parent, transfer) {
					return
				}
			}
		}
	}
}

// InputsAt returns when a node has the results of those parents of a task that have ended.
func (s *State) InputsAt(t *Task, n NodeID) (at Time) {
	for parent, transfer := range s.Parents(t) {
		if parent.End == nil {
			continue
		}
		if parent.End.Node == n {
			transfer = 0
		}
		at = max(at, parent.EndedAt.Add(transfer))
	}
	return at
}

// Replanned says that a policy has made a new plan because of a waiting task.
type Replanned struct {
	RunID
	Why string `json:"why"`
}

func (*Replanned) apply(*State, Time) {}

// Replanned records that the policy plans anew because of a task.
func (r *Round) Replanned(t *Task, why string) { r.c.emit(&Replanned{RunID{Task: t.ID}, why}) }
