package scheduler

import (
	"slices"
	"time"
)

// NodeState is where a node stands in its life.
type NodeState string

// The states of a node.
const (
	// Booting is a VM that was asked for and has not joined.
	Booting NodeState = "booting"
	// Ready holds a lease.
	Ready NodeState = "ready"
	// Down let its lease run out.
	Down NodeState = "down"
	// Releasing is a VM that its provider is to destroy.
	Releasing NodeState = "releasing"
)

// Node is a host or VM. Like everything reached from a State, it is read-only.
type Node struct {
	ID   NodeID
	Pool *Pool
	Host
	Boot Boot
	// Address is where it takes transfers.
	Address string

	State NodeState
	// Leased says that drover asked for this VM, and must release it.
	Leased bool
	// Since is when it was asked for or first joined.
	Since Time
	// Losses counts the times that its lease has ended.
	Losses int
	// Faults is its fault index: up by one for each loss, and down for each task that succeeds.
	Faults int
	// Suspect says that gossip thinks it dead.
	Suspect bool
	// Closed is non-nil while it takes no new tasks.
	Closed *NodeClosed

	Free Resources
	// FreedAt is when it last gained room.
	FreedAt Time
	// Runs holds a share of it each, oldest first.
	Runs []*Run

	oneRun   [1]*Run // backs Runs, so that a node with one core needs no memory beside this
	slot     int     // its number in the pool
	visited  uint64  // the State.visit that last met it
	replaced []Boot  // the last life on each disk that it has had before
	doubted  doubt
	kept     []*Task // tasks that have or may soon have a checkpoint here

	lostAt   Time
	downtime time.Duration // before lostAt
	pace     float64       // as last measured, or 0
}

// nodeLife is a node under one agent. What that agent could not start, the next may.
type nodeLife struct {
	*Node
	boot Boot
}

func (n *Node) life() nodeLife { return nodeLife{n, n.Boot} }

// Open reports whether new tasks may be placed on the node.
func (n *Node) Open() bool {
	return (n.State == Ready || n.State == Booting) && !n.Suspect && n.Closed == nil
}

func (n *Node) unusable() bool { return n.State == Down || n.Closed != nil }

// Suits reports whether the node could run the task, size and load aside.
func (n *Node) Suits(t *Task) bool {
	return n.lacks(t.Spec) == "" && !slices.Contains(t.avoid, n.life())
}

// Status returns the node's state as users see it: a NodeState, or suspect,
// draining, drained or set-aside.
func (n *Node) Status() string {
	switch {
	case n.State != Ready:
		return string(n.State)
	case n.Suspect:
		return "suspect"
	case n.Closed == nil:
		return string(Ready)
	case !n.Closed.Drain:
		return "set-aside"
	case len(n.Runs) > 0:
		return "draining"
	}
	return "drained"
}

// Run returns the run with that id whose process belongs on this node, or nil.
func (n *Node) Run(id RunID) *Run {
	for _, run := range n.Runs {
		if run.ID == id && run.Node == n {
			return run
		}
	}
	return nil
}

// Uptime returns for how long a node that is up has been so in all.
func (n *Node) Uptime(now Time) time.Duration { return now.Sub(n.Since) - n.downtime }

// freeDevices returns the numbers of count GPUs that no run holds.
func (n *Node) freeDevices(count int) []int {
	var free []int
	for device := 0; len(free) < count; device++ {
		if !slices.ContainsFunc(n.Runs, func(r *Run) bool { return slices.Contains(r.Devices, device) }) {
			free = append(free, device)
		}
	}
	return free
}
