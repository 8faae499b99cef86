package sim_test

import (
	"cmp"
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy"
)

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

func secondsOf(t *rapid.T, label string, values ...int) units.Duration {
	return units.Duration(time.Duration(oneOf(t, label, values...)) * time.Second)
}

func drawPool(t *rapid.T, name scheduler.PoolID, owned bool) config.Pool {
	pool := config.Pool{
		Name: name, Owned: owned, Cores: oneOf(t, "cores", 1, 2, 4, 8), Memory: oneOf[units.Size](t, "memory", 4<<30, 16<<30),
		GPUs: oneOf(t, "gpus", 0, 0, 2), Speed: oneOf(t, "speed", 1, 0.5, 2),
	}
	if owned {
		pool.Min = rapid.IntRange(1, 4).Draw(t, "nodes")
		return pool
	}
	pool.Max, pool.Min, pool.Spares = oneOf(t, "max", 0, 1, 3), oneOf(t, "min", 0, 0, 1), oneOf(t, "spares", 0, 0, 1)
	pool.BootTime, pool.Linger = secondsOf(t, "boot", 0, 60), secondsOf(t, "linger", 0, 120)
	if rapid.Bool().Draw(t, "priced") {
		pool.Price = &config.Price{PerHour: oneOf(t, "price", 1.0, 5), PerEgressGB: 0.09, Step: secondsOf(t, "step", 0, 1, 3600), Minimum: secondsOf(t, "minimum", 0, 60)}
		pool.SpendingCap = oneOf(t, "cap", 0.0, 0, 0.01, 2, 6)
	}
	return pool
}

func factors(text string) (r scenario.Range[scenario.Factor]) {
	_ = r.Set(text) // the empty text gives none
	return r
}

// drawScenario keeps most times to whole minutes, so that much happens at one instant.
func drawScenario(t *rapid.T) scenario.Scenario {
	s := scenario.Default()
	s.Seed, s.Hold = rapid.Uint64().Draw(t, "seed"), secondsOf(t, "hold", 0, 60, 1800)
	s.Pools = []config.Pool{drawPool(t, scheduler.Private, true), drawPool(t, "cloud", false)}
	for _, name := range []scheduler.PoolID{"old", "spot"} {
		if rapid.Bool().Draw(t, "more") {
			s.Pools = append(s.Pools, drawPool(t, name, name == "old"))
		}
	}
	special := oneOf(t, "special", "", "workflow", "gang")
	for range rapid.IntRange(1, 8).Draw(t, "groups") {
		shortest := secondsOf(t, "runtime", 1, 60, 600, 3600)
		s.Workload.Tasks = append(s.Workload.Tasks, scenario.Group{
			Count: rapid.IntRange(1, 12).Draw(t, "count"), Submit: secondsOf(t, "submit", 0, 60, 120, 600, 1860), Gap: secondsOf(t, "gap", 0, 0, 100),
			Runtime: scenario.Range[units.Duration]{Low: shortest, High: shortest * oneOf[units.Duration](t, "spread", 1, 3)},
			Cores:   scenario.Range[scenario.Count]{Low: 1, High: oneOf[scenario.Count](t, "width", 1, 1, 4, 20)},
			Memory:  scenario.Exactly(oneOf[units.Size](t, "needs", 0, 0, 3<<30, 20<<30)), GPUs: oneOf(t, "needs gpus", 0, 0, 0, 1),
			Priority: oneOf(t, "priority", 0, 0, 1), Pinned: oneOf(t, "pinned", false, false, true),
		})
		g := &s.Workload.Tasks[len(s.Workload.Tasks)-1]
		g.EstimateFactor = oneOf(t, "estimate", factors(""), factors("1"), factors("0.2..5"))
		switch oneOf(t, "kind", "", special) {
		case "workflow":
			g.Gap, g.Edges, g.Transfer = 0, 0.3, scenario.Exactly(secondsOf(t, "transfer", 0, 60))
		case "gang":
			g.Count, g.Cores, g.Gang = min(g.Count, 3), scenario.Exactly[scenario.Count](1), scenario.Range[scenario.Count]{Low: 1, High: 5}
		}
	}
	if rapid.Bool().Draw(t, "unlike") {
		s.Speeds = scenario.Speeds{scheduler.Private: {factors("uniform 0.5..2")}}
	}
	return s
}

// quick has the parameters that keep a search short.
var quick = map[string]string{"ga": ":population=8:generations=4"}

func TestEveryPolicyOnRandomClusters(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	const s = time.Second
	models := []*delay.Model{
		delay.Fixed(0), delay.Fixed(time.Minute), delay.Fixed(delay.Study),
		fitted(t, 1, delay.Life{Start: 3 * s, Overrun: -2 * s, Finish: 5 * s},
			delay.Move{Pause: 20 * s, Run: 21 * s, Release: 4 * s}, delay.Move{Pause: 200 * s, Run: 260 * s, Release: 90 * s}),
	}
	for _, entry := range policy.List() {
		t.Run(entry.Name, rapid.MakeCheck(func(rt *rapid.T) {
			s := drawScenario(rt)
			s.Policy = entry.Name + quick[entry.Name]
			e, model := resolve(t, s), models[rapid.IntRange(0, len(models)-1).Draw(rt, "model")]
			var history []scheduler.Record
			result, err := sim.Run(t.Context(), e, model, func(r scheduler.Record) { history = append(history, r) })
			if err == nil {
				err = checkRun(e, result, account.Of(history, e.AccountOptions(0, 1)))
			}
			if err != nil {
				rt.Fatal(err)
			}
			if again := simulate(t, e, model); !reflect.DeepEqual(again, result) {
				rt.Fatalf("the same seed gave\n%+v\nand then\n%+v", result, again)
			}
		}))
	}
}

func checkRun(e scenario.Experiment, result sim.Result, rows *account.Account) error {
	counted, stuck := result.Completed, 0
	for reason, count := range result.Unplaceable {
		if strings.HasSuffix(reason, "to succeed") {
			stuck += count
		} else if !strings.Contains(reason, "no node can run it") && !strings.Contains(reason, "no pool that it may use") && !strings.Contains(reason, "spending cap") {
			return fmt.Errorf("%d tasks were left, since %s", count, reason)
		}
		counted += count
	}
	if stuck > 0 && stuck == counted-result.Completed {
		return fmt.Errorf("%d tasks wait for others, though none is left", stuck)
	}
	for reason, count := range result.Rejected {
		if reason == "" {
			return fmt.Errorf("%d tasks were rejected without a reason", count)
		}
		counted += count
	}
	if counted != result.Tasks || counted < len(e.Tasks) {
		return fmt.Errorf("%d of %d tasks are accounted for", counted, result.Tasks)
	}
	pools, spent := map[scheduler.PoolID]config.Pool{}, map[scheduler.PoolID]float64{}
	for _, pool := range e.Pools {
		pools[pool.Name] = pool
	}
	for _, lease := range rows.Leases() {
		spent[lease.Pool] += lease.Cost
		if limit := pools[lease.Pool].SpendingCap; limit > 0 && spent[lease.Pool] > limit+1e-9 {
			return fmt.Errorf("%s spent %g of a cap of %g", lease.Pool, spent[lease.Pool], limit)
		}
	}
	speeds := map[scheduler.NodeID]float64{}
	for _, node := range rows.Nodes() {
		speeds[node.ID] = node.Speed
	}
	runs, worked := rows.Runs(), map[scheduler.TaskID]float64{}
	for _, run := range runs {
		if run.End == account.Unfinished {
			return fmt.Errorf("the run %s never ended", run.RunID)
		}
		worked[run.Task] += (run.Until - run.From) * cmp.Or(speeds[run.Place.Lead()], pools[run.Pool].Speed)
		for _, share := range run.Place {
			if used := usedAt(runs, share.Node, run.From); !pools[run.Pool].VMs().Host.Capacity.Covers(used) {
				return fmt.Errorf("%s holds %s at %g s", share.Node, used, run.From)
			}
		}
	}
	for _, task := range rows.Tasks() {
		if task.Outcome == string(scheduler.Succeeded) && worked[task.ID] < task.Runtime-1e-3 {
			return fmt.Errorf("task %d of %g s was done after %g s of work", task.ID, task.Runtime, worked[task.ID])
		}
	}
	return nil
}

func usedAt(runs []account.Run, node scheduler.NodeID, at float64) (used scheduler.Resources) {
	for _, run := range runs {
		for _, share := range run.Place {
			if share.Node == node && run.From <= at && at < run.Until {
				used.Cores, used.Memory, used.GPUs = used.Cores+share.Cores, used.Memory+share.Memory, used.GPUs+share.GPUs
			}
		}
	}
	return used
}
