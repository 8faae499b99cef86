package sim_test

import (
	"math"
	"testing"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/internal/yamlfile"
	"github.com/drover-sched/drover/scheduler"
)

func resolve(t testing.TB, s scenario.Scenario) scenario.Experiment {
	t.Helper()
	e, err := s.Resolve()
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func parse(t testing.TB, text string) scenario.Experiment {
	t.Helper()
	s := scenario.Default()
	if err := yamlfile.Decode([]byte(text), &s); err != nil {
		t.Fatal(err)
	}
	return resolve(t, s)
}

func simulate(t testing.TB, e scenario.Experiment, delays *delay.Model) sim.Result {
	t.Helper()
	result, err := sim.Run(t.Context(), e, delays, nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func simulateTasks(t testing.TB, e scenario.Experiment, delays *delay.Model) (sim.Result, []account.Task) {
	t.Helper()
	rows := account.New(e.AccountOptions(0, 1))
	result, err := sim.Run(t.Context(), e, delays, func(r scheduler.Record) { rows.Add(r) })
	if err != nil {
		t.Fatal(err)
	}
	return result, rows.Tasks()
}

func near(t testing.TB, what string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("%s = %.4f, want %.4f within %g", what, got, want, within)
	}
}
