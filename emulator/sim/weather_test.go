package sim_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy"
)

// weathered simulates a scenario in which a move takes so many seconds.
func weathered(t *testing.T, move time.Duration, format string, args ...any) (sim.Result, []scheduler.Record) {
	t.Helper()
	var history []scheduler.Record
	result, err := sim.Run(t.Context(), parse(t, fmt.Sprintf(format, args...)), delay.Fixed(move*time.Second), func(r scheduler.Record) { history = append(history, r) })
	if err != nil {
		t.Fatal(err)
	}
	return result, history
}

func changesOf[C scheduler.Change](history []scheduler.Record) (changes []C) {
	for _, record := range history {
		if change, ok := record.Change.(C); ok {
			changes = append(changes, change)
		}
	}
	return changes
}

func TestContractMovesOnlyWhenThatPays(t *testing.T) {
	const slowed = `{policy: contract, private: 2, public: 0, slowdowns: [{node: private-1, pace: 0.5}],
		workload: {tasks: [{runtime: %ds, estimate_factor: 1, reports_progress: %t}]}}`
	for _, reports := range []bool{true, false} {
		// The third sample is in at 120 s, with 60 s of work done.
		for left, want := range map[int]float64{600: 720, 151: 271, 150: 300, 100: 200} {
			result, _ := weathered(t, 120, slowed, left+60, reports)
			near(t, fmt.Sprintf("time to do the %d s that are left", left), result.Makespan-120, want, 1e-6)
		}
	}
}

// With nowhere to go, the limit becomes 2.2. Room that comes free is looked at all the same.
func TestContractIsRenewedAndLooksAtFreedRoom(t *testing.T) {
	_, history := weathered(t, 120, `{policy: contract, private: 2, public: 0, slowdowns: [{node: private-1, pace: 0.5}],
		workload: {tasks: [{runtime: 1h, estimate_factor: 1}, {runtime: 200s}]}}`)
	i := slices.IndexFunc(history, func(r scheduler.Record) bool { return r.Kind() == "move-granted" })
	if i < 0 || history[i].At.Sub(0) != 200*time.Second {
		t.Fatalf("no move at 200 s, when the other node came free")
	}

	// The other node recovers, which frees no room: only a sample above 2.2 brings another look.
	for pace, want := range map[float64]int{0.46: 0, 0.44: 1} {
		result, _ := weathered(t, 120, `{policy: contract, private: 2, public: 0, workload: {tasks: [{runtime: 1h, estimate_factor: 1}]},
			slowdowns: [{node: private-1, pace: 0.5}, {node: private-2, pace: 0.1, for: 200s}, {node: private-1, at: 300s, pace: %g}]}`, pace)
		if result.Moves != want {
			t.Errorf("at a pace of %g there are %d moves, want %d", pace, result.Moves, want)
		}
	}
}

func TestContractMovesAGangForItsSlowestMember(t *testing.T) {
	result, _ := weathered(t, 120, `{policy: contract, private: 4, public: 0, slowdowns: [{node: private-2, pace: 0.5}],
		workload: {tasks: [{gang: 2, coupling: movable, runtime: 660s, estimate_factor: 1}]}}`)
	if near(t, "makespan", result.Makespan, 120+720, 1e-6); result.Moves != 2 {
		t.Errorf("%d members moved", result.Moves)
	}
}

func TestSwapExchangesTheBestNumberOfMembers(t *testing.T) {
	for _, c := range []struct {
		left, cost time.Duration
		swaps      int
		expected   string
	}{{100, 30, 2, "3m5s"}, {10, 30, 0, ""}, {100, 74, 2, "4m33s"}, {100, 75, 1, "4m35s"}, {100, 199, 1, "6m39s"}, {100, 200, 0, ""}} {
		// The first look is at 30 s, with 7.5 s of work done.
		_, history := weathered(t, c.cost, `{policy: "swap:spares=2", private: 5, public: 0, speeds: {private: [1, 0.5, 0.25, 1, 0.8]},
			workload: {tasks: [{gang: 3, coupling: movable, runtime: %d.5s, estimate_factor: 1, reports_progress: true}]}}`, c.left+7)
		grants := changesOf[*scheduler.MoveGranted](history)
		if len(grants) != c.swaps {
			t.Fatalf("%+v: %d swaps", c, len(grants))
		}
		if c.swaps > 0 {
			want := fmt.Sprintf("its node held its gang back, which should end in %s after %d of its members have moved instead of 6m40s", c.expected, c.swaps)
			if g := grants[0]; g.From != "private-3" || g.To.Lead() != "private-4" || g.Why != want {
				t.Errorf("%+v: the first swap is %+v", c, g)
			}
		}
		if held, freed := len(changesOf[*scheduler.SpareHeld](history)), len(changesOf[*scheduler.SpareFreed](history)); held != 2+c.swaps || freed != held {
			t.Errorf("%+v: %d spares were held and %d freed", c, held, freed)
		}
	}
}

func TestAdaptiveFollowsTheFaultIndex(t *testing.T) {
	_, history := weathered(t, 0, `{policy: adaptive, private: 1, public: 0, workload: {tasks: [{count: 2, runtime: 100s}]},
		faults: [{kind: restart, at: 10s}, {kind: restart, at: 20s}]}`)
	var intervals []float64
	for _, started := range changesOf[*scheduler.Started](history) {
		intervals = append(intervals, started.Every.Seconds())
	}
	if want := []float64{3600, 1800, 1200, 1800}; !slices.Equal(intervals, want) {
		t.Errorf("the intervals are %v, want %v", intervals, want)
	}
}

func TestDalyCountsEveryNodeOfAGang(t *testing.T) {
	// At the first checkpoint, 11 minutes in, twelve nodes have each been up for a day and that long.
	_, history := weathered(t, 0, `{policy: daly, private: 12, public: 0, checkpoints: {cost: 60s}, workload: {tasks: [{gang: 12, runtime: 20m}]}}`)
	near(t, "interval", changesOf[*scheduler.CheckpointStored](history)[0].Every.Seconds(), 893.5, 0.05)
}

func TestAFailureCostsTheWorkSinceTheLastCheckpoint(t *testing.T) {
	for recovery, want := range map[string]float64{
		"resume":  150 + 20 + 5 + 200 + 10, // from the checkpoint at 100 s of work, with one more at 200 s
		"restart": 150 + 20 + 300,
		"wait":    300 + 20,
	} {
		result, _ := weathered(t, 0, `{policy: "fixed:every=100s", private: 1, public: 0, checkpoints: {cost: 10s, restore: 5s},
			faults: [{kind: freeze, at: 150s, for: 20s}], workload: {on_node_loss: %s, tasks: [{runtime: 300s}]}}`, recovery)
		near(t, recovery, result.Makespan, want, 1e-6)
	}
}

func TestFaultIndexAvoidsAFlakyNode(t *testing.T) {
	for policy, want := range map[string]scheduler.NodeID{"fcfs": "private-1", "fault-index": "private-3"} {
		_, history := weathered(t, 0, `{policy: %s, private: 3, public: 0, workload: {tasks: [{submit: 10s, runtime: 100s}]},
			faults: [{kind: freeze, node: private-1, at: 1s, for: 20s}, {kind: kill-node, node: private-2, at: 50s}]}`, policy)
		if got := changesOf[*scheduler.Finished](history)[0].Node; got != want {
			t.Errorf("under %s it resumes on %s, want %s", policy, got, want)
		}
	}
}

func TestOnlyACoupledGangSharesALoss(t *testing.T) {
	for name, want := range map[string][]float64{
		"coupling: tight, on_node_loss: restart": {150, 150},
		"coupling: loose, on_node_loss: restart": {100, 150},
		"coupling: tight, on_node_loss: wait":    {130, 130},
		"coupling: loose, on_node_loss: wait":    {100, 130},
	} {
		_, tasks := simulateTasks(t, parse(t, `{policy: fcfs, private: 3, public: 0, workload: {tasks: [{gang: 2, runtime: 100s, `+name+`}]},
			faults: [{kind: freeze, node: private-2, at: 50s, for: 30s}]}`), delay.Fixed(0))
		if got := []float64{tasks[0].Finish, tasks[1].Finish}; !slices.Equal(got, want) {
			t.Errorf("%s: the members end at %v, want %v", name, got, want)
		}
	}
}

func TestAGangWaitsForAllOfItsVMs(t *testing.T) {
	_, tasks := simulateTasks(t, parse(t, `{policy: fcfs, private: 0, pools: [{name: public, cores: 2, boot_time: 10s}],
		workload: {tasks: [{runtime: 100s}, {submit: 20s, gang: 3, runtime: 10s}]}}`), delay.Fixed(0))
	for _, member := range tasks[1:] {
		near(t, "start", member.Start, 30, 0)
	}
}

func TestEveryTaskEndsInAnyWeather(t *testing.T) {
	const stormy = `{policy: "%s", seed: %d, private: 4, pools: [{name: private, cores: 2}, {name: public, cores: 3, max: 4, boot_time: 10s}],
		failures: [{after: exponential 20m, repair: uniform 0s..3m}], checkpoints: {cost: %ds, restore: 2s},
		faults: [{kind: random, every: 10m, for: 5s..2m}],
		slowdowns: [{node: private-1, at: 2m, for: 20m, pace: 0.2}, {node: public-1, pace: 0.4}],
		workload: {tasks: [{count: 25, gap: 40s, runtime: 10s..5m, estimate_factor: 1, checkpoint_every: 40s, mix: [
			{}, {on_node_loss: wait}, {on_node_loss: restart}, {cores: 3}, {gang: 2..4}, {gang: 2..3, on_node_loss: wait, coupling: movable},
			{gang: 2..3, coupling: movable}, {gang: 2..4, coupling: loose, spread: true}]}]}}`
	policies := []string{"pool+sjnf", "contract+fault-index", "swap+adaptive"}
	for _, entry := range policy.List() {
		policies = append(policies, entry.Name)
	}
	for _, policy := range policies {
		for seed := range 6 {
			result, history := weathered(t, 7, stormy, policy, seed, seed%2*3)
			if result.Unfinished > 0 || (result.Failed > 0 && len(result.Rejected) == 0) {
				t.Errorf("%s, seed %d: %d of %d completed: %v", policy, seed, result.Completed, result.Tasks, result.Unplaceable)
			}
			for _, violation := range check.Run(check.Evidence{History: history}).Violations {
				t.Fatalf("%s, seed %d: %+v", policy, seed, violation)
			}
			if _, again := weathered(t, 7, stormy, policy, seed, seed%2*3); !reflect.DeepEqual(history, again) {
				t.Fatalf("%s, seed %d: two runs differ", policy, seed)
			}
		}
	}
}
