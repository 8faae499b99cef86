package policy

import (
	"math"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

func useFixed(s *Setup) {
	s.Checkpoint = fixed(s.Duration("every", time.Hour, "computing time between checkpoints; 0s takes none"))
}

type fixed time.Duration

func (f fixed) Interval(*scheduler.Run, time.Duration, scheduler.Time) time.Duration {
	return time.Duration(f)
}

func useAdaptive(s *Setup) {
	s.Checkpoint = adaptive(s.Duration("every", time.Hour, "computing time between checkpoints on a node without faults"))
}

// adaptive takes more checkpoints the higher the fault index is.
type adaptive time.Duration

func (a adaptive) Interval(run *scheduler.Run, cost time.Duration, _ scheduler.Time) time.Duration {
	faults := 0
	exposure(run, func(n *scheduler.Node) { faults = max(faults, n.Faults) })
	return max(cost, time.Duration(a)/time.Duration(1+faults))
}

// defaultDaly is in real time at any speed-up, as the cost of a checkpoint is.
var defaultDaly = daly{first: 10 * time.Minute, shortest: time.Minute}

func useDaly(s *Setup) {
	s.Checkpoint = daly{
		first:    s.Duration("first", defaultDaly.first, "time until the first checkpoint, which shows what one costs"),
		shortest: s.Duration("shortest", defaultDaly.shortest, "least time between checkpoints"),
	}
}

type daly struct{ first, shortest time.Duration }

// assumedUptime without a failure gives a new node a figure.
const assumedUptime = 24 * time.Hour

func (d daly) Interval(run *scheduler.Run, cost time.Duration, now scheduler.Time) time.Duration {
	if cost == 0 {
		return d.first
	}
	rate := 0.0
	exposure(run, func(n *scheduler.Node) { rate += float64(n.Losses+1) / (n.Uptime(now) + assumedUptime).Seconds() })
	return max(Daly(cost, seconds(1/rate)), d.shortest)
}

// exposure visits once each node whose loss would send the run back to a checkpoint.
func exposure(run *scheduler.Run, visit func(*scheduler.Node)) {
	visit(run.Node)
	if g := run.Task.Gang; g != nil && g.Coupling != scheduler.Loose {
		seen := map[*scheduler.Node]bool{run.Node: true}
		for _, t := range g.Tasks {
			if t.Run != nil && !seen[t.Run.Node] {
				seen[t.Run.Node] = true
				visit(t.Run.Node)
			}
		}
	}
}

// Daly returns the computing time between checkpoints that loses the least, given
// the cost of one and the mean time between failures.
func Daly(cost, betweenFailures time.Duration) time.Duration {
	c, m := float64(cost), float64(betweenFailures)
	if c >= 2*m {
		return betweenFailures
	}
	x := c / (2 * m)
	return time.Duration(math.Sqrt(2*c*m)*(1+math.Sqrt(x)/3+x/9) - c)
}
