// Package plan answers how many nodes to own and what a policy saves, by
// simulating an experiment for every size and policy.
package plan

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/emulator/sim"
)

// Sweep is what to try.
type Sweep struct {
	Experiment scenario.Experiment
	Delays     *delay.Model
	Policies   []string
	// Sizes are the numbers of private nodes, in rising order. Neither list may be empty.
	Sizes []int
}

// Plan is what a sweep has found.
type Plan struct {
	// Runs is in the order of the sweep: by policy, then by size.
	Runs []sim.Result `json:"runs"`
	// Best holds the cheapest run of each policy, and Cheapest names the cheapest of those.
	Best     map[string]sim.Result `json:"best"`
	Cheapest string                `json:"cheapest"`
	// Saving is by how much it beats Baseline: fcfs if that was tried, and else the first.
	Baseline string  `json:"baseline"`
	Saving   float64 `json:"saving"`

	*Curves
}

// neverMoves is the policy that savings are measured against.
const neverMoves = "fcfs"

// Run simulates every size under every policy, on all cores.
func (s Sweep) Run(ctx context.Context) (Plan, error) {
	runs, err := inParallel(ctx, len(s.Policies)*len(s.Sizes), func(ctx context.Context, i int) (sim.Result, error) {
		e := s.Experiment.WithPrivate(s.Sizes[i%len(s.Sizes)])
		e.Policy = s.Policies[i/len(s.Sizes)]
		return sim.Run(ctx, e, s.Delays, nil)
	})
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Runs: runs, Best: map[string]sim.Result{}}
	var bests []sim.Result
	for ofPolicy := range slices.Chunk(runs, len(s.Sizes)) {
		best := slices.MinFunc(ofPolicy, better)
		bests, plan.Best[best.Policy] = append(bests, best), best
	}
	plan.Cheapest, plan.Baseline = slices.MinFunc(bests, better).Policy, s.Policies[0]
	if slices.Contains(s.Policies, neverMoves) {
		plan.Baseline = neverMoves
	}
	plan.Saving = plan.Best[plan.Baseline].Cost - plan.Best[plan.Cheapest].Cost
	return plan, nil
}

// better puts the cheaper run first, unless it is cheaper for leaving tasks undone.
func better(a, b sim.Result) int {
	return cmp.Or(cmp.Compare(b.Completed, a.Completed), cmp.Compare(a.Cost, b.Cost))
}

func inParallel[T any](ctx context.Context, count int, work func(ctx context.Context, i int) (T, error)) ([]T, error) {
	results := make([]T, count)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		group.Go(func() (err error) {
			results[i], err = work(ctx, i)
			return err
		})
	}
	return results, group.Wait()
}

// AtEdge names the policies for which a size beyond the sweep's might be cheaper.
func (s Sweep) AtEdge(plan Plan) []string {
	var names []string
	for i, name := range s.Policies {
		runs := plan.Runs[i*len(s.Sizes):][:len(s.Sizes)]
		best := plan.Best[name].PrivateNodes
		if len(runs) > 1 && ((best == runs[0].PrivateNodes && s.Sizes[0] > 0) || best == runs[len(runs)-1].PrivateNodes) {
			names = append(names, name)
		}
	}
	return names
}
