//go:build realdata

package sim_test

import (
	"path/filepath"
	"testing"

	"github.com/drover-sched/drover/emulator/compare"
	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/scenario"
)

func dataFile(t *testing.T, name string) string { return filepath.Join(hybridFile(t, ".."), name) }

func TestEASYOnTheBatsimWorkload(t *testing.T) {
	s := scenario.Default()
	s.Policy, s.Private, s.Public, s.Workload.Trace = "easy", new(32), new(0), dataFile(t, "batsim/medium_late.json")
	result := simulate(t, resolve(t, s), delay.Fixed(0))
	near(t, "completed", float64(result.Completed), 801, 0)
	near(t, "mean wait", result.MeanWait, 8.672887, 5e-7)
	near(t, "makespan", result.Makespan, 16088.51, 0.005)
}

func TestDRABesideFirstFitOnThePodTrace(t *testing.T) {
	s, err := scenario.Load("../../examples/experiments/pods.yaml")
	if err != nil {
		t.Fatal(err)
	}
	s.Workload.Trace, s.Policy = dataFile(t, "pods/openb_pod_list_default.csv"), "no-queue+first-fit"
	e, nodes := resolve(t, s), 12
	for ; simulate(t, e.WithPrivate(nodes), delay.Fixed(0)).Failed*10 < len(e.Tasks); nodes-- {
	}
	if nodes != *s.Private {
		t.Fatalf("first-fit first rejects a tenth on %d nodes, and the scenario has %d", nodes, *s.Private)
	}
	s.Metrics = []string{"reward_rate", "rejected_pct", "completed_pct", "moves"}
	table, err := compare.Study{Variants: []scenario.Variant{{Scenario: s}}, Prepare: func(s scenario.Scenario) (scenario.Experiment, *delay.Model, error) {
		e, err := s.Resolve()
		return e, delay.Fixed(0), err
	}}.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for i, row := range table.Rows {
		t.Log(table.Cells()[i+1])
		const tooLarge = 5 // pods that fit no node
		near(t, row.Policy+"'s share of pods with an outcome", row.Figures["rejected_pct"].Mean+row.Figures["completed_pct"].Mean, 100-100*tooLarge/7255.0, 1e-9)
		if rate := row.Figures["reward_rate"].Mean; !(rate > 0) {
			t.Errorf("%s earns %g", row.Policy, rate)
		}
	}
}
