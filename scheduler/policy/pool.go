package policy

import (
	"time"

	"github.com/drover-sched/drover/scheduler"
)

func usePool(s *Setup) {
	s.Scale = poolScaler{s.Duration("idle", 30*time.Second, "how long a VM may be empty, once nothing waits, before it is released")}
}

// poolScaler leases VMs for the queue as a whole, and releases none while anything waits.
type poolScaler struct{ idle time.Duration }

func (p poolScaler) Scale(r *scheduler.Round, pool *scheduler.Pool) time.Duration {
	head := r.Head()
	if head == nil {
		return p.idle
	}
	forHead, suits := pool.VMsLacking(head)
	if !suits {
		return p.idle
	}
	// What boots in a cheaper pool, which has been served already, is not leased again.
	uncovered := r.QueuedCores()
	for _, cheaper := range r.State().Pools() {
		if cheaper == pool {
			break
		}
		if _, suits := cheaper.VMsLacking(head); suits && cheaper.VMs != nil && cheaper.Booting() > 0 {
			uncovered, forHead = uncovered-cheaper.FreeCores, 0
		}
	}
	cores := pool.VMs.Host.Capacity.Cores
	uncovered -= pool.FreeCores - pool.Booting()*cores
	for lacking := max((uncovered+cores-1)/cores, forHead) - pool.Booting(); lacking > 0; lacking-- {
		if !r.Lease(pool, "tasks are waiting") {
			break
		}
	}
	return -1
}
