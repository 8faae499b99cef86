package scheduler

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// capHorizon is how far ahead a spending cap is kept. It is the time that a
// pool's tasks get to leave before its VMs go.
const capHorizon = 2 * time.Minute

func (p *Pool) vmName(serial int) NodeID { return NodeID(string(p.ID) + "-" + strconv.Itoa(serial)) }

// leasedName reports whether the pool has ever asked for a VM of that name.
func (p *Pool) leasedName(id NodeID) bool {
	serial, err := strconv.Atoi(strings.TrimPrefix(string(id), string(p.ID)+"-"))
	return err == nil && serial > 0 && serial <= p.serial && p.vmName(serial) == id
}

// refusal says why a pool cannot lease count more VMs now, or is empty.
func (p *Pool) refusal(now Time, count int) string {
	switch {
	case p.VMs == nil:
		return "has no provider"
	case count > p.headroom():
		return fmt.Sprintf("is at its limit of %d VMs; raise max", p.VMs.Max)
	case now < p.RetryAt:
		return fmt.Sprintf("is tried again in %s, since %s", p.RetryAt.Sub(now).Round(time.Second), p.Failure)
	case p.cannotAfford(now, count):
		return fmt.Sprintf("would pass its spending cap of %g; raise it", p.VMs.SpendingCap)
	}
	return ""
}

// cannotAfford reports whether the cap would be near by the time that count more VMs had booted.
func (p *Pool) cannotAfford(now Time, count int) bool {
	return p.overCap(now.Add(p.VMs.BootTime+2*capHorizon), now, count)
}

// overCap reports whether the pool passes its cap by a time, with count more VMs from now on.
func (p *Pool) overCap(until, now Time, count int) bool {
	if p.VMs.SpendingCap == 0 || p.Price == nil {
		return false
	}
	more := float64(count) * p.Price.PerHour * p.Price.Billed(until.Sub(now)).Hours()
	return p.Spent(until)+more > p.VMs.SpendingCap
}

// leaseFor asks for the VMs that a task lacks in a pool, and returns its room
// there. It asks for all of them or none.
func (c *Core) leaseFor(t *Task, pool *Pool) Placement {
	if pool.VMs == nil || c.policy.Scale != nil || !t.Spec.Allows(pool.ID) || t.shuns(pool) {
		return nil
	}
	found := pool.gather(t)
	parts := pool.vmsFor(t.Spec, found.rest, pool.headroom())
	if parts == nil || pool.refusal(c.now, len(parts)) != "" {
		c.wakeAt(pool.RetryAt)
		return nil
	}
	for _, part := range parts {
		found.place = append(found.place, Share{c.lease(pool, "a task needs it"), part})
	}
	return found.place
}

func (c *Core) lease(pool *Pool, why string) NodeID {
	serial := pool.serial + 1
	for c.state.nodes[pool.vmName(serial)] != nil { // an agent may have taken the name by hand
		serial++
	}
	c.emit(&VMRequested{pool.vmName(serial), pool.ID, serial, why})
	return pool.vmName(serial)
}

// tend gives up the VMs of a pool that are of no use, and keeps its minimum and spares.
func (c *Core) tend(pool *Pool) {
	vms := pool.VMs
	if vms == nil {
		return
	}
	c.giveUpLate(pool)
	c.keepCap(pool)
	linger := vms.Linger
	if c.policy.Scale != nil {
		linger = c.policy.Scale.Scale(c.round, pool)
	}
	if linger >= 0 || pool.unusable > 0 {
		c.dismissIdle(pool, linger)
	}
	for pool.Leased-pool.releasing < vms.Min || (vms.Spares > 0 && int(pool.idle.Count()) < vms.Spares) {
		if pool.refusal(c.now, 1) != "" {
			c.wakeAt(pool.RetryAt)
			return
		}
		c.lease(pool, "the pool keeps it ready")
	}
}

func (c *Core) giveUpLate(pool *Pool) {
	timeout := pool.VMs.JoinTimeout
	if timeout == 0 {
		return
	}
	for n := range pool.nodesIn(&pool.booting) {
		if due := n.Since.Add(timeout); due > c.now {
			c.wakeAt(due)
		} else {
			c.fail(n, fmt.Sprintf("the VM %s did not join within %s", n.ID, timeout))
		}
	}
}

// keepCap drains a pool's VMs when its cap is near, and takes them away when it is reached.
func (c *Core) keepCap(pool *Pool) {
	if pool.VMs.SpendingCap == 0 || pool.Leased == pool.releasing {
		return
	}
	c.wakeAt(c.now.Add(capHorizon / 8))
	if !pool.overCap(c.now.Add(capHorizon), c.now, 0) {
		return
	}
	why := fmt.Sprintf("the pool %s has reached its spending cap", pool.ID)
	reached := pool.overCap(c.now.Add(capHorizon/4), c.now, 0)
	for n := range pool.Nodes() {
		switch {
		case !n.Leased || n.State == Releasing:
		case reached || len(n.Runs) == 0:
			c.dismiss(n, &VMDismissed{Node: n.ID, Why: why})
		case n.Closed == nil:
			c.close(n, &NodeClosed{Node: n.ID, Drain: true, Why: why})
		}
	}
}

func (c *Core) dismissIdle(pool *Pool, linger time.Duration) {
	vms, idle := pool.VMs, int(pool.idle.Count())
	for n := range pool.nodesIn(&pool.idle) {
		why := "it is idle"
		switch due := pool.idleUntil(n, linger); {
		case n.State == Ready && n.soleKeeper():
			continue
		case n.unusable():
			why = "it is " + n.Status()
		case linger < 0 || idle <= vms.Spares || pool.Leased-pool.releasing <= vms.Min:
			continue
		case due > c.now:
			c.wakeAt(due)
			continue
		}
		c.dismiss(n, &VMDismissed{Node: n.ID, Why: why})
		idle--
	}
}

// idleUntil returns when an empty VM goes: after its linger, and not while most
// of a billing step that is paid for anyway lies ahead.
func (p *Pool) idleUntil(n *Node, linger time.Duration) Time {
	until := n.FreedAt.Add(linger)
	if p.Price != nil {
		until = max(until, n.Since.Add(p.Price.Billed(until.Sub(n.Since))-time.Minute))
	}
	return until
}

// soleKeeper reports whether a task without a running process needs a checkpoint on this node.
func (n *Node) soleKeeper() bool {
	for _, t := range n.kept {
		if t.Run == nil || t.Run.Stage == Starting || t.Run.Parking {
			return true
		}
	}
	return false
}

// dismiss gives up a VM. Its runs end only with its lease or when it is gone.
func (c *Core) dismiss(n *Node, dismissed *VMDismissed) {
	neverRan := n.State == Booting
	c.emit(dismissed)
	c.shrunk()
	if neverRan {
		c.loseRuns(n, Died, dismissed.Why)
	}
}

func (c *Core) fail(n *Node, why string) {
	c.dismiss(n, &VMDismissed{Node: n.ID, Failed: true, Why: why})
}

func (e *VMFailed) handle(c *Core) {
	if n := c.state.nodes[e.Node]; n != nil && n.State == Booting {
		c.fail(n, e.Why)
	}
}

func (e *VMGone) handle(c *Core) {
	n := c.state.nodes[e.Node]
	if n == nil || !n.Leased {
		return
	}
	why := fmt.Sprintf("the provider no longer has the VM %s", n.ID)
	if n.State != Releasing {
		booting := n.State == Booting
		c.loseNode(n, Died, why)
		c.dismiss(n, &VMDismissed{Node: n.ID, Failed: booting, Why: why})
	}
	c.loseNode(n, Died, why)
	c.emit(&VMReleased{n.ID, e.NeverMade})
	c.shrunk()
	c.grown()
}
