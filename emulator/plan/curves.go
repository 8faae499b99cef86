package plan

import (
	"context"
	"slices"
	"time"

	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/scheduler/policy"
)

// Curves shows how the lowest cost depends on the hold and on the time that a move takes.
type Curves struct {
	// ByHold has the cheapest run at each hold, for the policies that hold.
	ByHold []sim.Result `json:"by_hold"`
	// ByDelay has the cheapest run at each fixed delay, for the policies that moved
	// a task. It is empty unless the baseline is fcfs.
	ByDelay []sim.Result `json:"by_delay"`
	// BreakEven is the delay at which a policy comes to cost as much as fcfs. It lacks
	// the policies that still pay at the longest delay tried.
	BreakEven map[string]float64 `json:"break_even_delay_s"`
}

// The holds and delays that are tried, in minutes.
var (
	holds  = []time.Duration{0, 5, 15, 30, 60, 120}
	delays = []time.Duration{0, 1, 5, 10, 20, 30, 45, 60, 120}
)

// variant is the sweep of one policy with another hold or other delays.
type variant struct {
	policy string
	hold   time.Duration
	delays *delay.Model
}

// Curves varies the hold and the delay around what a plan has found.
func (s Sweep) Curves(ctx context.Context, plan Plan) (*Curves, error) {
	var byHold, byDelay []variant
	for _, name := range s.Policies {
		if policy.Holds(name) {
			for _, minutes := range holds {
				byHold = append(byHold, variant{name, minutes * time.Minute, s.Delays})
			}
		}
		if plan.Baseline == neverMoves && plan.moved(name) {
			for _, minutes := range delays {
				byDelay = append(byDelay, variant{name, s.Experiment.Hold, s.Delays.WithFixed(minutes * time.Minute)})
			}
		}
	}
	variants := slices.Concat(byHold, byDelay)
	runs, err := inParallel(ctx, len(variants), func(ctx context.Context, i int) (sim.Result, error) {
		return s.descend(ctx, variants[i], plan)
	})
	if err != nil {
		return nil, err
	}
	curves := &Curves{ByHold: runs[:len(byHold)], ByDelay: runs[len(byHold):], BreakEven: map[string]float64{}}
	for curve := range slices.Chunk(curves.ByDelay, len(delays)) {
		if at, found := breakEven(curve, plan.Best[neverMoves].Cost); found {
			curves.BreakEven[curve[0].Policy] = at
		}
	}
	return curves, nil
}

func (p Plan) moved(name string) bool {
	return slices.ContainsFunc(p.Runs, func(r sim.Result) bool { return r.Policy == name && r.Moves > 0 })
}

// breakEven returns the delay at which a line through runs of rising delay first reaches a cost.
func breakEven(curve []sim.Result, cost float64) (seconds float64, found bool) {
	i := slices.IndexFunc(curve, func(r sim.Result) bool { return r.Cost >= cost })
	if i <= 0 {
		return 0, i == 0
	}
	a, b := curve[i-1], curve[i]
	return *a.Delays.Fixed + (*b.Delays.Fixed-*a.Delays.Fixed)*(cost-a.Cost)/(b.Cost-a.Cost), true
}

// descend finds a variant's cheapest size by walking downhill from the plan's.
// Cost against size is a single valley, but for ripples that are small beside
// the differences that the curves show.
func (s Sweep) descend(ctx context.Context, v variant, plan Plan) (sim.Result, error) {
	try := func(i int) (sim.Result, error) {
		e := s.Experiment.WithPrivate(s.Sizes[i])
		e.Policy, e.Hold = v.policy, v.hold
		return sim.Run(ctx, e, v.delays, nil)
	}
	cheapest := plan.Best[plan.Cheapest]
	start := slices.IndexFunc(plan.Runs, func(r sim.Result) bool { return better(r, cheapest) == 0 }) % len(s.Sizes)
	best, err := try(start)
	if err != nil {
		return sim.Result{}, err
	}
	for _, step := range []int{-1, 1} {
		for i := start + step; i >= 0 && i < len(s.Sizes); i += step {
			run, err := try(i)
			if err != nil {
				return sim.Result{}, err
			}
			if better(run, best) >= 0 {
				break
			}
			best = run
		}
	}
	return best, nil
}
