package scheduler

import (
	"fmt"
	"slices"
	"time"
)

// leaseMargin is how much longer than its node the scheduler counts a lease. It
// covers clocks that run at different rates and a guard that is slow to wake.
func leaseMargin(lease time.Duration) time.Duration { return lease/10 + 300*time.Millisecond }

// handle waits out whatever lease an earlier leader may have given.
func (*Lead) handle(c *Core) {
	c.emit(&LeaderElected{c.state.Term + 1})
	for _, n := range c.state.Nodes() {
		if n.State == Ready {
			c.renew(n, 0)
		}
	}
}

func (e *DefinePool) handle(c *Core) {
	c.emit(&PoolDefined{e.PoolSpec})
	c.shrunk()
	c.grown()
}

func (e *ExtendLeases) handle(c *Core) {
	c.emit(&LeasesExtended{e.For})
	for n := range c.leases {
		c.renew(n, 0)
	}
}

// renew restarts a node's timer. Until the node shows that its lease comes from
// this term, it may hold a longer one from the term before.
func (c *Core) renew(n *Node, term uint64) {
	lease := n.Pool.Lease
	if lease == 0 {
		return
	}
	until := c.now.Add(lease + leaseMargin(lease))
	if term != c.state.Term || c.state.leasesTerm == term {
		extension := max(c.state.leasesUntil.Sub(c.now), 0)
		until = max(until, c.leases[n], c.state.leasesUntil.Add(leaseMargin(extension)))
	}
	c.leases[n] = until
	c.nextExpiry = min(c.nextExpiry, until)
}

func (c *Core) expireLeases() {
	if c.now < c.nextExpiry || len(c.leases) == 0 {
		return
	}
	c.nextExpiry = c.now.Add(time.Hour)
	for _, n := range c.state.Nodes() {
		until, held := c.leases[n]
		switch {
		case !held:
		case until > c.now:
			c.nextExpiry = min(c.nextExpiry, until)
		default:
			c.loseNode(n, LeaseEnded, fmt.Sprintf("%s was not heard from for its lease of %s", n.ID, n.Pool.Lease))
		}
	}
}

func (c *Core) loseNode(n *Node, cause Cause, why string) {
	delete(c.leases, n)
	if n.State == Ready {
		c.emit(&NodeLost{n.ID, why})
		c.shrunk()
	}
	c.loseRuns(n, cause, why)
}

// loseRuns ends the runs that hold a share of a node.
func (c *Core) loseRuns(n *Node, cause Cause, why string) {
	for _, run := range slices.Clone(n.Runs) {
		switch {
		case !slices.Contains(n.Runs, run):
		case run.Node == n || run.Node.State != Ready:
			c.lose(run, cause, why)
		default:
			// Its process is alive on the lead, so it must not restart elsewhere.
			// It only loses cores that were held for it.
			c.emit(&ShareLost{run.ID, n.ID})
		}
	}
}

// lose ends a run that is dead or, if the cause is LeaseEnded, at least frozen.
func (c *Core) lose(run *Run, cause Cause, why string) {
	t := run.Task
	switch {
	case run.Stage == Spare:
		c.freeSpare(run)
	case run.Stage == Leaving:
		c.emit(&Released{RunID: run.ID, Node: run.Node.ID})
	case cause == LeaseEnded && t.Spec.OnNodeLoss == Wait && !t.Cancelling:
		// It is never frozen, so only its node can say that it does not run.
		c.recall(t, why)
	case run.Stage == Incoming:
		c.withdraw(t, why)
	default:
		c.interrupt(run, cause, why)
	}
}

func (e *Gossip) handle(c *Core) {
	n := c.state.nodes[e.Node]
	if n == nil || n.Boot != e.Boot || n.State != Ready || n.Suspect == e.Dead {
		return
	}
	c.emit(&NodeSuspected{n.ID, e.Dead})
	c.shrunk()
	c.grown()
}
