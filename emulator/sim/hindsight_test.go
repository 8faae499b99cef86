package sim_test

import (
	"math"
	"testing"
	"time"

	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/scheduler"
)

const busyLab = `
private: 5
speeds: {private: [1, 2]}
pools:
  - {name: private, cores: 2}
  - {name: cloud, cores: 2, boot_time: 60s, linger: 5m, price: {per_hour: 2, step: 1s, minimum: 60s}}
workload:
  tasks: [{count: 1000, gap: 6m, runtime: 2m..6h}]
`

// A simulated history has a true answer: the same scenario under fcfs.
func TestHindsightFindsWhatFCFSWouldHaveCost(t *testing.T) {
	e := parse(t, busyLab)
	e.Policy = "fcfs"
	want := simulate(t, e, delay.Fixed(time.Second)).Bill.Rent
	for _, policy := range []string{"fcfs", "fcfs-fr", "thrifty"} {
		e.Policy, e.Hold = policy, 20*time.Minute
		var history []scheduler.Record
		run, err := sim.Run(t.Context(), e, delay.Fixed(time.Second), func(r scheduler.Record) { history = append(history, r) })
		if err != nil {
			t.Fatal(err)
		}
		got, err := sim.LookBack(t.Context(), history, history[len(history)-1].At)
		t.Logf("%s: %+v, and the true saving is %.2f", policy, got, want-run.Bill.Rent)
		if err != nil || got.Moves != run.Moves || math.Abs(got.Rent-run.Bill.Rent) > 1e-6 || math.Abs(got.FCFS-want) > want/100 {
			t.Errorf("%s rents for %.2f and fcfs for %.2f: got %+v, %v", policy, run.Bill.Rent, want, got, err)
		}

		// Half-way, tasks still run and VMs are held.
		half := history[:len(history)/2]
		got, err = sim.LookBack(t.Context(), half, half[len(half)-1].At)
		if saves := got.Saved > got.Rent/100; err != nil || saves != (policy != "fcfs") || got.Saved < -got.Rent/100 {
			t.Errorf("%s, half-way: got %+v, %v", policy, got, err)
		}
	}
}

func TestHindsightOfAClusterThatHasRunNothing(t *testing.T) {
	if got, err := sim.LookBack(t.Context(), nil, 1); err != nil || got != (sim.Hindsight{}) {
		t.Errorf("got %+v, %v", got, err)
	}
}
