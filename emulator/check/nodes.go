package check

import (
	"maps"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// A VM has leaked once the history has gone on for this long after it should
// have been released. A real provider may take minutes; a run that was taken to
// its end has had the time to wait for it.
const (
	busyPatience     = 15 * time.Minute
	completePatience = 30 * time.Second
)

type node struct {
	pool           scheduler.PoolID
	capacity, used scheduler.Resources
	// troubled is when it was last lost, suspected, restarted or given up.
	troubled scheduler.Time
	// active is when it last joined, opened or saw a run end.
	active scheduler.Time
	joined bool

	leased, dismissed, released bool
	leasedAt, dismissedAt       scheduler.Time
}

func (b *books) enterNode(record scheduler.Record) {
	switch c := record.Change.(type) {
	case *scheduler.PoolDefined:
		b.pools[c.ID] = c.PoolSpec
	case *scheduler.VMRequested:
		b.request(c)
	case *scheduler.NodeJoined:
		b.join(c)
	case *scheduler.NodeOpened:
		b.node(c.Node).active = b.now
	case *scheduler.NodeLost:
		b.node(c.Node).troubled = b.now
	case *scheduler.NodeSuspected:
		b.node(c.Node).troubled = b.now
	case *scheduler.VMDismissed:
		n := b.node(c.Node)
		n.troubled, n.dismissed, n.dismissedAt = b.now, true, b.now
	case *scheduler.VMReleased:
		b.node(c.Node).released = true
	}
}

// node returns the node named. It flags one that is unknown, once.
func (b *books) node(id scheduler.NodeID) *node {
	if b.nodes[id] == nil {
		b.flag(BrokenHistory, 0, id, "the node %s has neither joined nor been leased", id)
		b.nodes[id] = &node{troubled: -1}
	}
	return b.nodes[id]
}

func (b *books) request(c *scheduler.VMRequested) {
	if old := b.nodes[c.Node]; old != nil && old.leased && !old.released {
		b.flag(LeakedVM, 0, c.Node, "a second VM is leased under the name %s, so one of them cannot be released", c.Node)
	}
	n := &node{pool: c.Pool, troubled: -1, active: b.now, leased: true, leasedAt: b.now}
	if vms := b.pools[c.Pool].VMs; vms != nil {
		n.capacity = vms.Host.Capacity
	} else {
		b.flag(BrokenHistory, 0, c.Node, "the VM %s is leased from %q, which is no pool of VMs", c.Node, c.Pool)
	}
	b.nodes[c.Node] = n
}

func (b *books) join(c *scheduler.NodeJoined) {
	n := b.nodes[c.Node]
	switch {
	case n == nil:
		n = &node{troubled: -1}
		b.nodes[c.Node] = n
	case n.released:
		b.flag(LeakedVM, 0, c.Node, "the VM %s joins after it is said to be released", c.Node)
	case n.joined:
		n.troubled = b.now
	}
	n.pool, n.capacity, n.joined, n.active = c.Pool, c.Host.Capacity, true, b.now
}

func (n *node) use(share scheduler.Share, sign int) {
	n.used.Cores += sign * share.Cores
	n.used.Memory += int64(sign) * share.Memory
	n.used.GPUs += sign * share.GPUs
}

func (b *books) occupy(r *run) {
	r.holds = true
	for _, share := range r.place {
		n := b.node(share.Node)
		n.use(share, 1)
		switch {
		case n.dismissed:
			b.flag(Oversubscribed, r.id.Task, share.Node, "run %s is placed on %s, which has been given up", r.id, share.Node)
		case n.pool != "" && (n.used.Cores > n.capacity.Cores || n.used.Memory > n.capacity.Memory || n.used.GPUs > n.capacity.GPUs):
			b.flag(Oversubscribed, r.id.Task, share.Node, "with run %s, %s is given %s and has %s", r.id, share.Node, n.used, n.capacity)
		}
	}
}

func (b *books) vacate(r *run) {
	if r.holds {
		for _, share := range r.place {
			b.free(share)
		}
	}
	r.holds = false
}

func (b *books) loseShare(r *run, id scheduler.NodeID) {
	if i := slices.IndexFunc(r.place, func(share scheduler.Share) bool { return share.Node == id }); i >= 0 {
		b.free(r.place[i])
		r.place = slices.Concat(r.place[:i], r.place[i+1:])
	}
}

func (b *books) free(share scheduler.Share) {
	n := b.nodes[share.Node]
	n.use(share, -1)
	n.active = b.now
}

func (b *books) checkVMs() {
	patience := busyPatience
	if b.Complete {
		patience = completePatience
	}
	keepers := map[scheduler.NodeID]bool{}
	for _, t := range b.tasks {
		for _, c := range t.checkpoints {
			keepers[c.Keeper] = true
		}
	}
	idle := map[scheduler.PoolID]int{}
	for _, id := range slices.Sorted(maps.Keys(b.nodes)) {
		n := b.nodes[id]
		if !n.leased || n.released {
			continue
		}
		b.result.HeldVMs = append(b.result.HeldVMs, id)
		pool := b.pools[n.pool]
		if n.dismissed {
			if since := b.now.Sub(n.dismissedAt); since > patience {
				b.flag(LeakedVM, 0, id, "the VM %s was given up %s before the history ends, and is not released", id, since.Round(time.Second))
			}
		} else if pool.VMs != nil && n.used.Cores == 0 && !keepers[id] && n.overdue(pool, b.now.Add(-patience)) {
			// A pool may keep its minimum and its spares for good.
			if idle[n.pool]++; idle[n.pool] > max(pool.VMs.Min, pool.VMs.Spares) {
				b.flag(LeakedVM, 0, id, "the VM %s has been idle for %s, and is not given up", id, b.now.Sub(n.active).Round(time.Second))
			}
		}
	}
	for _, id := range b.ProviderVMs {
		if n := b.nodes[id]; n == nil || !n.leased || n.released {
			b.flag(LeakedVM, 0, id, "the provider still has the VM %s, and the scheduler does not know", id)
		}
	}
}

// overdue reports whether an idle VM has outstayed its linger and the time that was paid for.
func (n *node) overdue(pool scheduler.PoolSpec, at scheduler.Time) bool {
	due := n.active.Add(pool.VMs.Linger)
	if pool.Price != nil {
		due = n.leasedAt.Add(pool.Price.Billed(due.Sub(n.leasedAt)))
	}
	return pool.VMs.Linger >= 0 && at > due
}
