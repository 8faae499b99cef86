package policy

import "github.com/drover-sched/drover/scheduler"

func useNoQueue(s *Setup) { s.Order = noQueue{} }

// noQueue turns away each task that cannot start at once.
type noQueue struct{ fcfs }

func (noQueue) Dispatch(r *scheduler.Round) {
	for t := range r.Queue() {
		if !startAnywhere(r, t) && !wasAccepted(t) {
			r.Reject(t, "no node had room when it came, and the policy keeps no queue")
		}
	}
}

// wasAccepted reports whether a task has run before. It is never rejected, since its work would be lost.
func wasAccepted(t *scheduler.Task) bool { return t.LastEpoch > 0 }
