package policy

import "github.com/drover-sched/drover/scheduler"

func useFirstFit(s *Setup) { s.Place = firstFit{} }

// firstFit takes the lowest-numbered nodes that have room.
type firstFit struct{}

func (firstFit) Pick(t *scheduler.Task, pool *scheduler.Pool) scheduler.Placement {
	return pool.FirstFit(t)
}
