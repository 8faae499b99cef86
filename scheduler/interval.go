package scheduler

import "time"

// CheckpointPolicy spaces the checkpoints of tasks that resume after the loss of
// a node and name no interval of their own.
type CheckpointPolicy interface {
	// Interval returns the computing time until a run's next checkpoint. It is
	// asked when the run starts and after each checkpoint. Cost is how long the
	// task's latest checkpoint took, or 0 if it has none.
	Interval(run *Run, cost time.Duration, now Time) time.Duration
}

// interval returns 0 for a run that takes no checkpoints of its own accord.
func (c *Core) interval(run *Run, latest ...Generation) time.Duration {
	spec := run.Task.Spec
	if spec.Every > 0 || spec.Mode == None || spec.OnNodeLoss != Resume || c.policy.Checkpoint == nil {
		return spec.Every
	}
	var cost time.Duration
	if len(latest) > 0 {
		cost = latest[0].Total
	}
	return c.policy.Checkpoint.Interval(run, cost, c.now)
}

// StopsToSave reports whether each checkpoint takes a stop signal and a new start.
func (s *Spec) StopsToSave() bool { return s.Mode == Files && len(s.AtomicFiles) == 0 }

// overstayed reports whether a run that has died had been stopped for its first
// checkpoint a whole grace before, and never delivered it.
func (run *Run) overstayed(died Time) bool {
	t := run.Task
	saved := len(t.Checkpoints) > 0 && t.Checkpoints[0].ID.RunID == run.ID
	return t.Spec.StopsToSave() && run.Every > 0 && !saved && died.Sub(run.StartedAt)-run.Every >= t.Spec.Grace
}

// MaxFaults is the highest fault index.
const MaxFaults = 10

// Displaced reports whether the task waits because a node, or a member of its gang, was lost.
func (t *Task) Displaced() bool {
	i := t.interruption
	return i != nil && (i.Cause == LeaseEnded || i.Cause == Died || i.Cause == RolledBack)
}

// LeaseOver ends a node's lease now. Simulated nodes have no lease that runs out.
type LeaseOver struct {
	Node NodeID
}

func (e *LeaseOver) handle(c *Core) {
	if n := c.state.nodes[e.Node]; n != nil && n.State == Ready {
		c.loseNode(n, LeaseEnded, string(n.ID)+" has failed")
	}
}
