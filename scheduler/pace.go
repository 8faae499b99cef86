package scheduler

import (
	"math"
	"time"
)

// Measures is what a node has measured of itself and its runs, for a policy that
// asks. They are not journalled: a new leader waits for the next.
type Measures struct {
	// Pace is the part of a core that a busy process gets there, from 0 to 1.
	Pace float64    `json:"pace"`
	Runs []Progress `json:"runs,omitempty"`
}

// Progress is how far a run had come at a time on its node's clock.
type Progress struct {
	RunID
	At Time `json:"at_ns"`
	// CPU is the processor time that it has used, per core that it holds.
	CPU time.Duration `json:"cpu_ns"`
	// Done is the part of its work that the task says it has done, if it says.
	Done *float64 `json:"done,omitempty"`
}

// ObservedSpeed returns the node's speed under the load that it last reported.
func (n *Node) ObservedSpeed() float64 {
	if n.pace == 0 {
		return n.Speed
	}
	return n.Speed * n.pace
}

func (n *Node) note(m *Measures) {
	if m.Pace > 0 {
		n.pace = min(m.Pace, 1)
	}
	for _, progress := range m.Runs {
		run := n.Run(progress.RunID)
		if run == nil || (run.Progress != nil && progress.At <= run.Progress.At) {
			continue
		}
		if done := progress.Done; done != nil && (math.IsNaN(*done) || *done < 0 || *done > 1) {
			progress.Done = nil
		}
		run.Progress = &progress
	}
}

// Measure returns how often the policy wants nodes to measure, or 0 if it does not.
func (c *Core) Measure() time.Duration { return c.policy.Measure }
