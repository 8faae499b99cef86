package check

import (
	"slices"
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

func at(seconds float64) scheduler.Time { return scheduler.Time(seconds * float64(time.Second)) }

func runID(epoch scheduler.Epoch) scheduler.RunID { return scheduler.RunID{Task: 1, Epoch: epoch} }

func on(node scheduler.NodeID) scheduler.Placement {
	return scheduler.Placement{{Node: node, Resources: scheduler.Resources{Cores: 1}}}
}

// sound is a task that starts on a rented VM, leaves a checkpoint, loses that VM,
// resumes on a, moves to b and succeeds.
func sound() Evidence {
	host := scheduler.Host{Capacity: scheduler.Resources{Cores: 1}, Speed: 1}
	saved := scheduler.GenerationID{RunID: runID(1), Number: 1}
	e := Evidence{
		Complete: true, Acknowledged: []scheduler.TaskID{1},
		Stints: []Stint{{1, "vm", at(3.5), at(7)}, {1, "a", at(11), at(13)}, {1, "b", at(13.1), at(19)}},
		Faults: []Fault{{At: at(7), Kind: "kill-node", Node: "vm"}},
	}
	add := func(seconds float64, changes ...scheduler.Change) {
		for _, change := range changes {
			e.History = append(e.History, scheduler.Record{At: at(seconds), Change: change})
		}
	}
	add(1, &scheduler.PoolDefined{PoolSpec: scheduler.PoolSpec{ID: "public", Rented: true, VMs: &scheduler.VMSpec{Host: host}}},
		&scheduler.NodeJoined{Node: "a", Pool: "private", Host: host}, &scheduler.NodeJoined{Node: "b", Pool: "private", Host: host},
		&scheduler.Submitted{Task: 1, Spec: &scheduler.Spec{OnNodeLoss: scheduler.Resume}},
		&scheduler.VMRequested{Node: "vm", Pool: "public"}, &scheduler.Assigned{RunID: runID(1), Place: on("vm")})
	add(3, &scheduler.NodeJoined{Node: "vm", Pool: "public", Host: host}, &scheduler.Started{RunID: runID(1)})
	add(5, &scheduler.CheckpointStored{Generation: scheduler.Generation{ID: saved, Keeper: "b"}})
	add(10, &scheduler.NodeLost{Node: "vm"}, &scheduler.Interrupted{RunID: runID(1), Cause: scheduler.LeaseEnded},
		&scheduler.Assigned{RunID: runID(2), Place: on("a")}, &scheduler.VMDismissed{Node: "vm"})
	add(11, &scheduler.Started{RunID: runID(2), From: &saved}, &scheduler.VMReleased{Node: "vm"})
	add(12, &scheduler.MoveGranted{RunID: runID(3), From: "a", To: on("b")})
	add(14, &scheduler.MoveCommitted{RunID: runID(3)}, &scheduler.Started{RunID: runID(3)}, &scheduler.Released{RunID: runID(2), Node: "a"})
	add(100, &scheduler.Finished{RunID: runID(3), Node: "b", Outcome: scheduler.Succeeded})
	return e
}

// nth returns a change of one type in the history, counting from 0.
func nth[T scheduler.Change](e *Evidence, n int) T {
	var all []T
	for _, record := range e.History {
		if change, ok := record.Change.(T); ok {
			all = append(all, change)
		}
	}
	return all[n]
}

func drop[T scheduler.Change](e *Evidence) {
	e.History = slices.DeleteFunc(e.History, func(record scheduler.Record) bool {
		_, ok := record.Change.(T)
		return ok
	})
}

func TestEachFlawIsFound(t *testing.T) {
	later := func(e *Evidence, change scheduler.Change) {
		e.History = append(e.History, scheduler.Record{At: at(101), Change: change})
	}
	for _, c := range []struct {
		name string
		want Kind // or none
		flaw func(*Evidence)
	}{
		{"no flaw", "", func(*Evidence) {}},
		{"a restart while the old run is the owner", DoubleRun, drop[*scheduler.Interrupted]},
		{"an old copy steps on, and only it knows", DoubleRun, func(e *Evidence) { e.Stints[0].Last = at(12) }},
		{"an old copy steps before the new one does", DoubleRun, func(e *Evidence) { e.Stints[0].Last = at(10.9) }},
		{"a source steps beside its destination", DoubleRun, func(e *Evidence) { e.Stints[1].Last = at(13.2) }},
		{"a thawed host steps until its guard wakes", "", func(e *Evidence) {
			e.Stints[0].Last, e.Faults[0] = at(12.1), Fault{At: at(7), Until: at(12), Node: "vm", Unfences: true}
		}},
		{"a thawed host steps on", DoubleRun, func(e *Evidence) {
			e.Stints[0].Last, e.Faults[0] = at(18), Fault{At: at(7), Until: at(12), Node: "vm", Unfences: true}
		}},
		{"a task that waits is restarted", DoubleRun, func(e *Evidence) { nth[*scheduler.Submitted](e, 0).Spec.OnNodeLoss = scheduler.Wait }},
		{"a superseded run is thawed", DoubleRun, func(e *Evidence) { later(e, &scheduler.Reclaimed{RunID: runID(1)}) }},
		{"a worker ran where it was not put", UnknownRun, func(e *Evidence) { e.Stints[1].Node = "c" }},
		{"no outcome", LostTask, drop[*scheduler.Finished]},
		{"no outcome yet", "", func(e *Evidence) { drop[*scheduler.Finished](e); e.Complete = false }},
		{"an acknowledged task is missing", LostTask, func(e *Evidence) { e.Acknowledged = []scheduler.TaskID{1, 2} }},
		{"two outcomes", SecondOutcome, func(e *Evidence) { later(e, &scheduler.Finished{RunID: runID(3), Outcome: scheduler.Failed}) }},
		{"the result of an ended epoch", StaleResult, func(e *Evidence) { nth[*scheduler.Finished](e, 0).RunID = runID(1) }},
		{"a result from another node", StaleResult, func(e *Evidence) { nth[*scheduler.Finished](e, 0).Node = "vm" }},
		{"the checkpoint of an ended epoch", StaleResult, func(e *Evidence) { later(e, nth[*scheduler.CheckpointStored](e, 0)) }},
		{"an epoch is used again", ReusedEpoch, func(e *Evidence) { nth[*scheduler.MoveGranted](e, 0).RunID = runID(2) }},
		{"a checkpoint is passed over", LostWork, func(e *Evidence) { nth[*scheduler.Started](e, 1).From = nil }},
		{"a damaged checkpoint is passed over", "", func(e *Evidence) {
			nth[*scheduler.Started](e, 1).From, e.Faults = nil, []Fault{{At: at(6), Task: 1, Damages: true}}
		}},
		{"a VM is given up and not released", LeakedVM, drop[*scheduler.VMReleased]},
		{"an idle VM is kept", LeakedVM, func(e *Evidence) { drop[*scheduler.VMReleased](e); drop[*scheduler.VMDismissed](e) }},
		{"the provider has a VM that is said to be gone", LeakedVM, func(e *Evidence) { e.ProviderVMs = []scheduler.NodeID{"vm"} }},
		{"a node is given too much", Oversubscribed, func(e *Evidence) { nth[*scheduler.Assigned](e, 1).Place[0].Cores = 2 }},
		{"a task from nowhere", BrokenHistory, drop[*scheduler.Submitted]},
	} {
		t.Run(c.name, func(t *testing.T) {
			evidence := sound()
			c.flaw(&evidence)
			got := Run(evidence).Violations
			found := slices.ContainsFunc(got, func(v Violation) bool { return v.Kind == c.want })
			if (c.want == "" && len(got) > 0) || (c.want != "" && !found) {
				t.Errorf("want %q, got %v", c.want, got)
			}
		})
	}
}

func TestImpactOfALostNode(t *testing.T) {
	e := sound()
	want := []Impact{{Runs: 1, Recovered: 1, Detect: 3 * time.Second, Recover: 4 * time.Second, Lost: 2 * time.Second, MostLost: 2 * time.Second}}
	if got := Impacts(e.History, e.Faults); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
