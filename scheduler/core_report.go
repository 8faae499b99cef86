package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// ErrStale is the cause when a report comes from an agent's earlier life.
var ErrStale = errors.New("a later agent has taken its place")

func (e *Heard) handle(c *Core) {
	n := c.state.lookUp(e.Node)
	if e.Err = c.admit(n, e.Report); e.Err != nil {
		return
	}
	if e.Unfit != "" {
		e.Err = errors.New(e.Unfit)
		(&VMFailed{Node: e.Node, Why: e.Unfit}).handle(c)
		return
	}
	if n == nil || n.State != Ready || n.Boot != e.Boot {
		n = c.join(n, e.Report)
	}
	c.renew(n, e.Term)
	for i := range e.Runs {
		if run := n.Run(e.Runs[i].RunID); run != nil {
			c.hear(run, &e.Runs[i])
		}
	}
	if e.Measures != nil {
		n.note(e.Measures)
	}
	switch {
	case e.Trouble != "" && n.Closed == nil:
		c.close(n, &NodeClosed{Node: n.ID, ThisBoot: true, Passing: true, Why: e.Trouble})
	case e.Trouble == "" && n.Closed != nil && n.Closed.Passing:
		c.emit(&NodeOpened{n.ID})
		c.grown()
	}
	if e.Notice != "" && (n.Closed == nil || !n.Closed.Drain) {
		c.close(n, &NodeClosed{Node: n.ID, Drain: true, ThisBoot: true, Why: e.Notice})
	}
}

// admit refuses a report that must not count as the named node's.
func (c *Core) admit(n *Node, r *Report) error {
	switch {
	case r.Node == "" || r.Host.Capacity.Cores < 1 || r.Host.Speed <= 0:
		return errors.New("a node needs a name, a core and a speed")
	case c.state.Pool(r.Pool) == nil:
		return fmt.Errorf("the cluster has no pool %q; add it to the server's configuration", r.Pool)
	case n == nil && c.state.Pool(r.Pool).leasedName(r.Node):
		return fmt.Errorf("the VM %s has been released", r.Node)
	case n == nil:
		return nil
	case n.State == Releasing:
		return fmt.Errorf("the VM %s is being released", n.ID)
	case n.Leased && n.Pool.ID != r.Pool:
		return fmt.Errorf("the VM %s belongs to the pool %s; start its agent with that --pool", n.ID, n.Pool.ID)
	case n.Boot.Disk == r.Boot.Disk && r.Boot.Life < n.Boot.Life, c.doubts(n, r):
		return ErrStale
	case n.Boot.Disk != r.Boot.Disk && n.State == Ready:
		return fmt.Errorf("an agent with another directory holds the name %s; choose another --name, or wait for its lease to end", n.ID)
	}
	return nil
}

// doubts reports whether a report may be a late one from a disk that the node has
// replaced, which must not prove the present disk's tasks dead. An agent that goes
// on reporting for several leases is alive after all.
func (c *Core) doubts(n *Node, r *Report) bool {
	const leases = 4
	if n.Boot.Disk == r.Boot.Disk || !slices.ContainsFunc(n.replaced, func(old Boot) bool { return old.Disk == r.Boot.Disk && r.Boot.Life <= old.Life }) {
		return false
	}
	if n.doubted.boot != r.Boot {
		n.doubted = doubt{r.Boot, r.Asked}
	}
	return r.Asked.Sub(n.doubted.since) < leases*n.Pool.Lease
}

// doubt is when, by its own clock, a replaced life was first heard again. It is no
// part of the replicated state.
type doubt struct {
	boot  Boot
	since Time
}

// join takes in an agent that is new, has restarted, or is back after its lease ended.
func (c *Core) join(n *Node, r *Report) *Node {
	if n != nil && n.State != Booting && n.Boot != r.Boot {
		c.rebooted(n, r)
	}
	if n != nil && n.State == Booting && !r.Host.Capacity.Covers(n.Capacity.Minus(n.Free)) {
		c.loseRuns(n, Unfit, fmt.Sprintf("the VM %s has only %s, less than its pool's description", n.ID, r.Host.Capacity))
	}
	c.emit(&NodeJoined{r.Node, r.Pool, r.Boot, r.Host, r.Address})
	n = c.state.nodes[r.Node]
	for _, held := range r.Runs {
		t := c.state.tasks.Get(held.Task)
		if t != nil && t.stranded != nil && t.stranded.ID == held.RunID && t.stranded.Node == n && n.Free.Covers(t.Spec.Needs) {
			c.emit(&Reclaimed{held.RunID})
			c.requeue(t)
		}
	}
	if n.Closed != nil && n.Closed.Drain && !slices.Contains(c.draining, n) {
		c.draining = append(c.draining, n)
	}
	c.grown()
	return n
}

// rebooted settles the runs of a node whose agent has restarted. Those that it
// does not list are dead, and it cannot know how far a move out had come.
func (c *Core) rebooted(n *Node, r *Report) {
	why := fmt.Sprintf("the agent of %s restarted", n.ID)
	for _, run := range slices.Clone(n.Runs) {
		switch {
		case run.Node != n || n.Run(run.ID) == nil:
		case !slices.ContainsFunc(r.Runs, func(held RunReport) bool { return held.RunID == run.ID }):
			c.lose(run, Died, why+" without it")
		case run == run.Task.Run:
			c.recall(run.Task, why)
		}
	}
}

// hear acts on what a node says of a run that the scheduler knows to be there.
func (c *Core) hear(run *Run, r *RunReport) {
	t := run.Task
	switch {
	case r.State == RunDead && run.Stage == Starting && !run.moved && t.Gang.stopping() && !t.Cancelling:
		c.memberExited(run, &Exit{}) // it was called off, which is no loss
		return
	case r.State == RunDead:
		c.lose(run, Died, r.Why)
		return
	case r.State == RunUnfit:
		c.lose(run, Unfit, r.Why)
		return
	case run.Stage == Leaving && r.State == RunReleased:
		c.emit(&Released{run.ID, run.Node.ID, r.Figures})
		if run.swapped {
			c.round.HoldSpare(t.Gang, run.Node)
		}
		return
	case run.Stage == Leaving || !slices.Contains([]RunState{RunRestoring, RunRunning, RunExited, RunParked}, r.State):
		return
	case run.Stage == Incoming:
		c.emit(&MoveCommitted{run.ID})
	}
	if run.Stage == Starting && r.State != RunRestoring {
		c.emit(&Started{run.ID, r.From, c.interval(run, t.Checkpoints...)})
	}
	if g := r.Saved; g != nil && g.ID.RunID == run.ID && t.isNews(g.ID) && c.state.keeps(g.Keeper, t) {
		c.emit(&CheckpointStored{*g, c.interval(run, *g)})
	}
	// A source reports its end only while its last frame cannot have left.
	ended := r.State == RunExited || r.State == RunParked
	if t.Move != nil && (ended || r.FailedMove == t.Move.To.ID.Epoch) {
		c.withdraw(t, cmp.Or(r.Why, "the task ended first"))
	}
	switch {
	case r.State == RunExited && r.Exit != nil:
		c.exited(run, r.Exit)
	case r.State == RunParked && run.Parking:
		c.interrupt(run, WasParked, t.Why)
	case r.State == RunParked:
		c.interrupt(run, WasParked, "it left a checkpoint and asked to be run again")
	case run.Parking && r.FailedPark == t.parkOrders:
		heir := run.heir
		c.emit(&ParkAbandoned{run.ID, r.Why})
		c.requeue(heir)
		if r.FailedKeeper != "" { // or the next attempt, which comes before the next report, fails alike
			c.assignKeeper(run, c.state.bestKeeper(run, nil, r.FailedKeeper))
		}
	case r.WantsKeeper && (!c.state.canKeep(run) || run.Keeper == r.FailedKeeper):
		c.assignKeeper(run, c.state.bestKeeper(run, t.destination(), r.FailedKeeper))
	}
}
