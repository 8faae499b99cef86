// Package compare simulates policies side by side, over several seeds and the
// variants of a scenario, and says how sure each figure is.
package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/scheduler"
)

// MaxSeeds keeps a slip of the finger from starting a comparison that takes days.
const MaxSeeds = 10_000

// Study is what to compare.
type Study struct {
	Variants []scenario.Variant
	// Prepare turns a scenario into what is simulated. It is called from several goroutines.
	Prepare func(scenario.Scenario) (scenario.Experiment, *delay.Model, error)
}

// Table is what a study has found.
type Table struct {
	// Seeds is how many runs each figure rests on.
	Seeds    int      `json:"seeds"`
	Metrics  []Metric `json:"metrics"`
	Baseline string   `json:"baseline,omitempty"`
	// Rows is by variant, and then by policy.
	Rows []Row `json:"rows"`
}

// Row is one policy on one variant.
type Row struct {
	Variant []scenario.Choice `json:"variant,omitempty"`
	Policy  string            `json:"policy"`
	// Figures is by the name of the metric.
	Figures map[string]Estimate `json:"figures"`
	// Relative is the first metric divided by the baseline's on the same seed. It is
	// nil without a baseline, or if that has a figure of 0.
	Relative *Estimate `json:"relative,omitempty"`
	// Below counts the seeds on which the first metric was below the baseline's.
	Below int `json:"seeds_below_baseline,omitempty"`
	// Undone counts by reason the tasks of all seeds that were rejected or could never run.
	Undone map[string]int `json:"undone,omitempty"`
}

// IsSingle reports whether the study is one simulation, and so has nothing to compare.
func (s Study) IsSingle() bool {
	return len(s.Variants) == 1 && len(s.Variants[0].Compared()) == 1 && s.Variants[0].Seeds <= 1
}

// Validate refuses a study that asks for what there is not.
func (s Study) Validate() error {
	first := s.Variants[0].Comparison
	if first.Seeds < 0 || first.Seeds > MaxSeeds {
		return fmt.Errorf("cannot run %d seeds; use 1 to %d", first.Seeds, MaxSeeds)
	}
	for _, v := range s.Variants {
		if v.Seeds != first.Seeds || v.Baseline != first.Baseline || !slices.Equal(v.Metrics, first.Metrics) {
			return errors.New("a sweep cannot vary the seeds, metrics or baseline; give each one value")
		}
		if v.Baseline != "" && !slices.Contains(v.Compared(), v.Baseline) {
			return fmt.Errorf("the baseline %q is not among the policies; add it to them", v.Baseline)
		}
	}
	_, err := named(first.Metrics)
	return err
}

// trial is what is kept of one simulation.
type trial struct {
	values []float64 // by metric
	undone []map[string]int
}

// Run simulates every variant under every policy and seed, on all cores. Policies
// meet the same workload on the same seed.
func (s Study) Run(ctx context.Context) (Table, error) {
	if err := s.Validate(); err != nil {
		return Table{}, err
	}
	first := s.Variants[0].Comparison
	table := Table{Seeds: max(first.Seeds, 1), Baseline: first.Baseline}
	table.Metrics, _ = named(first.Metrics)

	trials := make([][][]trial, len(s.Variants)) // by variant, policy and seed
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for v, variant := range s.Variants {
		for _, name := range variant.Compared() {
			ofPolicy := make([]trial, table.Seeds)
			trials[v] = append(trials[v], ofPolicy)
			for seed := 0; seed < table.Seeds && running.Err() == nil; seed++ {
				one := variant.Scenario
				one.Policy, one.Seed = name, one.Seed+uint64(seed)
				group.Go(func() (err error) {
					ofPolicy[seed], err = s.try(running, one, table.Metrics)
					return err
				})
			}
		}
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return Table{}, err
	}
	for v, variant := range s.Variants {
		table.addRows(variant, trials[v])
	}
	return table, nil
}

func (s Study) try(ctx context.Context, one scenario.Scenario, metrics []Metric) (trial, error) {
	e, delays, err := s.Prepare(one)
	if err != nil {
		return trial{}, err
	}
	run := Run{Experiment: e}
	var record func(scheduler.Record)
	if slices.ContainsFunc(metrics, func(m Metric) bool { return m.Detailed }) {
		run.Account = account.New(e.AccountOptions(0, 1))
		record = func(r scheduler.Record) {
			run.History = append(run.History, r)
			run.Account.Add(r)
		}
	}
	if run.Result, err = sim.Run(ctx, e, delays, record); err != nil {
		return trial{}, fmt.Errorf("%s on seed %d: %w", one.Policy, one.Seed, err)
	}
	kept := trial{undone: []map[string]int{run.Rejected, run.Unplaceable}}
	for _, metric := range metrics {
		kept.values = append(kept.values, metric.Of(&run))
	}
	return kept, nil
}

func (t *Table) addRows(variant scenario.Variant, trials [][]trial) {
	policies := variant.Compared()
	for p, name := range policies {
		row := Row{Variant: variant.Choices, Policy: name, Figures: map[string]Estimate{}, Undone: map[string]int{}}
		for m, metric := range t.Metrics {
			row.Figures[metric.Name] = estimate(column(trials[p], m))
		}
		for _, trial := range trials[p] {
			for _, reasons := range trial.undone {
				for reason, count := range reasons {
					row.Undone[reason] += count
				}
			}
		}
		if base := slices.Index(policies, t.Baseline); base >= 0 {
			row.relate(column(trials[p], 0), column(trials[base], 0))
		}
		t.Rows = append(t.Rows, row)
	}
}

func column(trials []trial, metric int) []float64 {
	values := make([]float64, len(trials))
	for seed, trial := range trials {
		values[seed] = trial.values[metric]
	}
	return values
}

func (r *Row) relate(values, baseline []float64) {
	for seed, base := range baseline {
		if values[seed] < base {
			r.Below++
		}
		values[seed] /= base
	}
	if !slices.Contains(baseline, 0) {
		r.Relative = new(estimate(values))
	}
}
