package account

import (
	"time"

	"github.com/drover-sched/drover/scheduler"
)

type node struct {
	id    scheduler.NodeID
	pool  *scheduler.PoolSpec
	cores int
	speed float64

	runs      int
	busySince scheduler.Time
	busy      time.Duration // of the spells that have ended

	lease    *Lease // nil unless drover asked for this VM and still has it
	leasedAt scheduler.Time
}

func (n *node) busyUntil(now scheduler.Time) time.Duration {
	if n.runs > 0 {
		return n.busy + now.Sub(n.busySince)
	}
	return n.busy
}

func (a *Account) pool(id scheduler.PoolID) *scheduler.PoolSpec {
	if a.pools[id] == nil {
		a.pools[id] = &scheduler.PoolSpec{ID: id}
	}
	return a.pools[id]
}

func (a *Account) addNode(id scheduler.NodeID, pool *scheduler.PoolSpec) *node {
	n := &node{id: id, pool: pool, cores: 1}
	a.nodes[id] = n
	if !a.options.SummaryOnly {
		a.met = append(a.met, n)
	}
	if !pool.Rented {
		a.total.privateNodes.add(1)
	}
	return n
}

func (a *Account) joined(c *scheduler.NodeJoined) {
	n := a.nodes[c.Node]
	if n == nil {
		n = a.addNode(c.Node, a.pool(c.Pool))
	}
	n.pool, n.cores, n.speed = a.pool(c.Pool), max(c.Host.Capacity.Cores, 1), c.Host.Speed
	if n.lease != nil && n.lease.Joined == Never {
		n.lease.Joined = a.clock()
	}
}

func (a *Account) requested(c *scheduler.VMRequested) {
	n := a.addNode(c.Node, a.pool(c.Pool))
	n.lease, n.leasedAt = &Lease{Node: c.Node, Pool: c.Pool, From: a.clock(), Joined: Never}, a.now
	if !a.options.SummaryOnly {
		a.leaseRows = append(a.leaseRows, n.lease)
	}
}

func (a *Account) vmReleased(c *scheduler.VMReleased) {
	n := a.nodes[c.Node]
	if n == nil || n.lease == nil {
		return
	}
	if c.Unbilled {
		n.lease.Until, n.lease.Billed, n.lease.Cost = a.clock(), 0, 0
	} else {
		a.charge(&a.total.usage, n)
	}
	if !n.pool.Rented {
		a.total.privateNodes.add(-1)
	}
	delete(a.nodes, n.id)
}

// bill brings a node's lease up to the latest record.
func (a *Account) bill(n *node) {
	n.lease.Until = a.clock()
	if price := n.pool.Price; price != nil {
		n.lease.Billed = a.seconds(price.Billed(a.now.Sub(n.leasedAt)))
		n.lease.Cost = price.PerHour * n.lease.Billed / 3600
	}
}

// usage sums what nodes have used, in hours of the trace's time and in money.
type usage struct {
	private, public float64
	unpriced        float64 // the part of public that is billed as in the study
	billed, leases  float64 // in pools that have a price
}

// charge adds all that a node has used up to the latest record. In a pool with a
// price, a node that drover did not lease is paid for while it holds a run.
func (a *Account) charge(u *usage, n *node) {
	busy := a.seconds(n.busyUntil(a.now)) / 3600
	if n.lease != nil {
		a.bill(n)
	}
	if !n.pool.Rented {
		u.private += busy
		return
	}
	u.public += busy
	if n.pool.Price == nil {
		u.unpriced += busy
		return
	}
	billed := busy
	if n.lease != nil {
		billed = n.lease.Billed / 3600
	}
	u.billed += billed
	u.leases += billed * n.pool.Price.PerHour
}

func (a *Account) occupy(n *node) {
	if n.runs++; n.runs > 1 {
		return
	}
	n.busySince = a.now
	if n.pool.Rented {
		a.total.publicNodes.add(1)
	}
}

func (a *Account) vacate(n *node) {
	if n.runs--; n.runs > 0 {
		return
	}
	n.busy += a.now.Sub(n.busySince)
	if n.pool.Rented {
		a.total.publicNodes.add(-1)
	}
}

// gauge is a count and the highest that it has been.
type gauge struct{ now, peak int }

func (g *gauge) add(delta int) {
	g.now += delta
	g.peak = max(g.peak, g.now)
}
