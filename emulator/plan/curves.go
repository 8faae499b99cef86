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
	// ByDelay has the cheapest run at each fixed delay, for fcfs and the policies that moved a task.
	ByDelay []sim.Result `json:"by_delay"`
	// BreakEven is the delay at which a policy comes to cost more than fcfs. It lacks
	// the policies that still pay at the longest delay tried.
	BreakEven map[string]float64 `json:"break_even_delay_s"`
}

var (
	holds  = []time.Duration{0, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour}
	delays = []time.Duration{0, time.Minute, 5 * time.Minute, 10 * time.Minute, 20 * time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour}
)

// bisections narrow a break-even delay to a sixteenth of the gap between two of delays.
const bisections = 4

// variant is the sweep of one policy with another hold or other delays.
type variant struct {
	policy string
	hold   time.Duration
	delays *delay.Model
}

// Curves varies the hold and the delay around what a plan has found.
func (s Sweep) Curves(ctx context.Context, plan Plan) (*Curves, error) {
	var byHold, byDelay []variant
	movers := slices.DeleteFunc(slices.Clone(s.Policies), func(name string) bool { return !plan.moved(name) })
	for _, name := range s.Policies {
		for _, hold := range holds {
			if policy.Holds(name) {
				byHold = append(byHold, variant{name, hold, s.Delays})
			}
		}
	}
	for _, name := range append([]string{neverMoves}, movers...) {
		for _, d := range delays {
			byDelay = append(byDelay, variant{name, s.Experiment.Hold, delay.Fixed(d)})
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
	bar := curves.ByDelay[0].Cost
	for curve := range slices.Chunk(curves.ByDelay[len(delays):], len(delays)) {
		if dearer := slices.IndexFunc(curve, func(r sim.Result) bool { return r.Cost > bar }); dearer >= 0 {
			at, err := s.breakEven(ctx, curve[max(dearer-1, 0)], curve[dearer], bar, plan)
			if err != nil {
				return nil, err
			}
			curves.BreakEven[curve[0].Policy] = at
		}
	}
	return curves, nil
}

func (p Plan) moved(name string) bool {
	return slices.ContainsFunc(p.Runs, func(r sim.Result) bool { return r.Policy == name && r.Moves > 0 })
}

// breakEven returns the delay, between those of two runs, at which the cost passes bar.
func (s Sweep) breakEven(ctx context.Context, cheaper, dearer sim.Result, bar float64, plan Plan) (float64, error) {
	low, high := *cheaper.Delays.Fixed, *dearer.Delays.Fixed
	for i := 0; i < bisections && low < high; i++ {
		middle := (low + high) / 2
		run, err := s.descend(ctx, variant{cheaper.Policy, s.Experiment.Hold, delay.Fixed(time.Duration(middle * float64(time.Second)))}, plan)
		if err != nil {
			return 0, err
		}
		if run.Cost > bar {
			high = middle
		} else {
			low = middle
		}
	}
	return (low + high) / 2, nil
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
