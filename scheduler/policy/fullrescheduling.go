package policy

import (
	"slices"

	"github.com/drover-sched/drover/scheduler"
)

func useFullRescheduling(s *Setup) { s.Rebalance = fullRescheduling{} }

// fullRescheduling fills private nodes with rented tasks, whatever a move costs:
// from the dearest pool first, and there from the lowest-numbered node.
type fullRescheduling struct{}

func (fullRescheduling) Rebalance(r *scheduler.Round) {
	for _, pool := range slices.Backward(r.State().Pools()) {
		if !pool.Rented || r.HomeCores() == 0 {
			return
		}
		for t := range pool.Tasks() {
			if t.Movable(r.Now()) && r.Move(t, r.FitHome(t), "a private node had room for it") && r.HomeCores() == 0 {
				return
			}
		}
	}
}
