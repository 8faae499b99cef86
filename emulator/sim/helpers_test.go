package sim_test

import (
	"math"
	"testing"
	"time"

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

// fitted returns the model of a made-up run, in which one task after another starts,
// moves as described and finishes. Its clock ran at speedup.
func fitted(t testing.TB, speedup float64, life delay.Life, moves ...delay.Move) *delay.Model {
	t.Helper()
	const runtime = time.Hour
	run := account.New(account.Options{Speedup: speedup, Runtimes: map[string]time.Duration{"": runtime * time.Duration(speedup)}})
	now := scheduler.Time(0)
	after := func(d time.Duration, change scheduler.Change) {
		now = now.Add(d)
		run.Add(scheduler.Record{At: now, Change: change})
	}
	on := func(node scheduler.NodeID) scheduler.Placement { return scheduler.Placement{{Node: node}} }
	for i := range len(moves) + 1 {
		first, second := scheduler.RunID{Task: scheduler.TaskID(i + 1), Epoch: 1}, scheduler.RunID{Task: scheduler.TaskID(i + 1), Epoch: 2}
		after(0, &scheduler.Submitted{Task: first.Task, Spec: &scheduler.Spec{}})
		after(0, &scheduler.Assigned{RunID: first, Place: on("a")})
		after(life.Start, &scheduler.Started{RunID: first})
		if i == len(moves) {
			ran := runtime + life.Overrun
			after(ran+life.Finish, &scheduler.Finished{RunID: first, Outcome: scheduler.Succeeded, Exit: &scheduler.Exit{Ran: ran}})
			break
		}
		move := moves[i]
		move.Figures.Downtime = move.Run - move.Pause
		after(0, &scheduler.MoveGranted{RunID: second, From: "a", To: on("b")})
		after(move.Run, &scheduler.MoveCommitted{RunID: second})
		after(0, &scheduler.Started{RunID: second})
		after(move.Release, &scheduler.Released{RunID: first, Figures: &move.Figures})
		after(runtime, &scheduler.Finished{RunID: second, Outcome: scheduler.Succeeded})
	}
	model, err := delay.Fit(run)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func near(t testing.TB, what string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("%s = %.4f, want %.4f within %g", what, got, want, within)
	}
}
