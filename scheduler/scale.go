package scheduler

import (
	"iter"
	"time"
)

// ScalePolicy sizes the pools that lease VMs. Under one, no task has a VM leased
// for itself, and tasks start only on VMs that are up.
type ScalePolicy interface {
	// Scale leases VMs after the queue has been served. It returns how long an
	// empty VM of the pool is kept; a negative time keeps it for now.
	Scale(r *Round, pool *Pool) (linger time.Duration)
}

// Lease asks for one more VM, unless the pool's limits rule that out.
func (r *Round) Lease(pool *Pool, why string) bool {
	if pool.refusal(r.c.now, 1) != "" {
		r.c.wakeAt(pool.RetryAt)
		return false
	}
	r.c.lease(pool, why)
	return true
}

// QueuedCores returns how many cores the queue asks for in all.
func (r *Round) QueuedCores() int { return r.c.queuedCores }

// Booting returns how many of the pool's VMs have yet to join.
func (p *Pool) Booting() int { return int(p.booting.Count()) }

// ReadyWithRoom is WithRoom without the VMs that are booting.
func (p *Pool) ReadyWithRoom() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for n := range p.WithRoom() {
			if n.State == Ready && !yield(n) {
				return
			}
		}
	}
}

// VMsLacking returns how many new VMs a queued task needs beside the room that is
// up in the pool, and false if the pool's VMs cannot run it.
func (p *Pool) VMsLacking(t *Task) (int, bool) {
	if !t.Spec.Allows(p.ID) || t.shuns(p) {
		return 0, false
	}
	rest := gather(t, p.ReadyWithRoom()).rest
	count := len(p.vmsFor(t.Spec, rest, MaxCores))
	return count, rest.Cores == 0 || count > 0
}
