package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/rundir"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler/policy"
)

// simulationFlags are those that simulate and plan share. Each overrides the
// scenario only if it is given.
type simulationFlags struct {
	scenarioFlags

	delays, costs, out string
	delay              units.Duration
	link               units.Rate

	mu    sync.Mutex
	noted []string
}

func newSimulationFlags(cmd *cobra.Command) *simulationFlags {
	f := &simulationFlags{scenarioFlags: scenarioFlags{cmd: cmd}}
	flags := cmd.Flags()
	flags.StringVar(&f.trace, "trace", "", "replay this `FILE` instead of the scenario's own tasks")
	flags.IntVar(&f.first, "first", 0, "take only the first `N` tasks")
	flags.IntVar(&f.public, "public", 0, "rent at most `N` nodes of each pool (default as many as are needed)")
	flags.Var(&f.hold, "hold", "how long thrifty and hold-only may keep a task waiting")
	flags.Var(&f.delay, "delay", "how long a move takes (default the study's 300s)")
	flags.StringVar(&f.delays, "delays", "", "fit the delays of starts, moves and finishes to the run in `DIR`")
	cmd.MarkFlagsMutuallyExclusive("delay", "delays")
	flags.Var(&f.state, "state", "the size of each task's state, or a range such as 64MiB..4GiB (default as measured)")
	flags.Var(&f.link, "link", "the rate of the link that moves cross (default as measured)")
	flags.StringVar(&f.costs, "costs", "", "read the cost factors from this CSV `FILE` (default the study's)")
	flags.Uint64Var(&f.seed, "seed", 1, "draw tasks, sizes and delays from seed `N`")
	flags.StringVar(&f.out, "out", "", "write the results and report.html to `DIR`")
	return f
}

// resolve loads a scenario's workload, and paces the collector around that. Loading makes
// little garbage. A simulation makes much, and a small one would be collected all the time.
func resolve(s scenario.Scenario) (scenario.Experiment, error) {
	if os.Getenv("GOGC") != "" {
		return s.Resolve()
	}
	const seldom, usual = 800, 100
	debug.SetGCPercent(seldom)
	e, err := s.Resolve()
	debug.SetGCPercent(max(usual, seldom/(1+len(e.Tasks)/20_000)))
	return e, err
}

// scenario reads the scenario or trace at path, and applies the flags. Of a sweep it takes the first values.
func (f *simulationFlags) scenario(path string) (scenario.Scenario, error) {
	variants, err := f.variants(path)
	if err != nil {
		return scenario.Scenario{}, err
	}
	return variants[0].Scenario, nil
}

// variants is scenario for all the values of a sweep.
func (f *simulationFlags) variants(path string) (variants []scenario.Variant, err error) {
	switch {
	case isYAML(path):
		variants, err = scenario.LoadVariants(path)
	case f.cmd.Flags().Changed("trace"):
		err = fmt.Errorf("--trace replaces the tasks of a scenario, and %s is no .yaml file; name one trace", path)
	default:
		variants = []scenario.Variant{{Scenario: scenario.Default()}}
		variants[0].Workload.Trace = path
	}
	for i := range variants {
		f.layOver(&variants[i].Scenario)
	}
	return variants, badInput(err)
}

func (f *simulationFlags) layOver(s *scenario.Scenario) {
	f.scenarioFlags.layOver(s)
	given := f.cmd.Flags().Changed
	override(given("delay"), &s.Delay, &f.delay)
	override(given("link"), &s.Link, f.link)
}

// prepare loads all that simulating a scenario under the policies takes, and
// warns of what it will not use.
func (f *simulationFlags) prepare(s scenario.Scenario, policies ...string) (scenario.Experiment, *delay.Model, error) {
	e, err := resolve(s)
	if err == nil && f.costs != "" {
		e.Costs, err = scenario.LoadCosts(f.costs)
	}
	if err != nil {
		return e, nil, badInput(err)
	}
	delays, err := f.delayModel(s)
	if err != nil {
		return e, nil, badInput(err)
	}
	notes := e.Notes
	if f.delays != "" && delays.Fixed != nil {
		notes = append(notes, fmt.Sprintf("%s holds no measured move, so only its starts and finishes are used", f.delays))
	}
	if e.Hold > 0 && !slices.ContainsFunc(policies, policy.Holds) {
		notes = append(notes, fmt.Sprintf("the hold has no effect under %s; use thrifty or hold-only", strings.Join(policies, " or ")))
	}
	if delays.Fixed != nil && f.cmd.Flags().Changed("link") {
		notes = append(notes, "the link has no effect on a fixed delay; give measured moves with --delays")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, note := range notes {
		if !slices.Contains(f.noted, note) {
			f.noted = append(f.noted, note)
			fmt.Fprintln(f.cmd.ErrOrStderr(), "drover: note:", note)
		}
	}
	return e, delays, nil
}

func (f *simulationFlags) delayModel(s scenario.Scenario) (*delay.Model, error) {
	fixed := cmp.Or(s.Delay, new(units.Duration(delay.Study))).Std()
	if !f.cmd.Flags().Changed("delays") {
		return delay.Fixed(fixed), nil
	}
	measured, err := rundir.Read(f.delays)
	if err != nil {
		return nil, err
	}
	model, err := delay.Fit(measured.Account)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", f.delays, err)
	case model.Moves == 0:
		return model.WithFixed(fixed), nil
	}
	return model, nil
}
