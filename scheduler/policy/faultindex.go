package policy

import (
	"cmp"
	"slices"

	"github.com/drover-sched/drover/scheduler"
)

func useFaultIndex(s *Setup) { s.Refuge = faultIndex{} }

// faultIndex takes the fitting nodes that have the lowest fault index.
type faultIndex struct{}

func (faultIndex) Pick(t *scheduler.Task, pool *scheduler.Pool) scheduler.Placement {
	nodes := slices.SortedStableFunc(pool.WithRoom(), func(a, b *scheduler.Node) int { return cmp.Compare(a.Faults, b.Faults) })
	return scheduler.FirstFit(t, slices.Values(nodes))
}
