package chaos

import (
	"slices"
	"testing"
	"time"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/internal/yamlfile"
	"github.com/drover-sched/drover/scheduler"
)

// facts are of a task that loses 4 s of work with its node, and runs again 3 s later.
func facts() Facts {
	run := func(epoch scheduler.Epoch) scheduler.RunID { return scheduler.RunID{Task: 1, Epoch: epoch} }
	f := Facts{Moves: []account.Move{{Outcome: account.Committed, Downtime: 20}, {Outcome: account.Withdrawn}}}
	f.Acknowledged, f.Faults = []scheduler.TaskID{1}, []check.Fault{{At: scheduler.Time(5 * time.Second), Kind: "kill-node", Node: "a"}}
	add := func(at time.Duration, changes ...scheduler.Change) {
		for _, change := range changes {
			f.History = append(f.History, scheduler.Record{At: scheduler.Time(at), Change: change})
		}
	}
	add(time.Second, &scheduler.NodeJoined{Node: "a"}, &scheduler.NodeJoined{Node: "b"}, &scheduler.Submitted{Task: 1, Spec: &scheduler.Spec{}},
		&scheduler.Assigned{RunID: run(1), Place: scheduler.Placement{{Node: "a"}}}, &scheduler.Started{RunID: run(1)})
	add(8*time.Second, &scheduler.NodeLost{Node: "a"}, &scheduler.Interrupted{RunID: run(1), Cause: scheduler.LeaseEnded},
		&scheduler.Assigned{RunID: run(2), Place: scheduler.Placement{{Node: "b"}}}, &scheduler.Started{RunID: run(2)},
		&scheduler.Finished{RunID: run(2), Outcome: scheduler.Succeeded})
	return f
}

func TestEachExpectationCanFail(t *testing.T) {
	fail := func(f *Facts) { f.History[len(f.History)-1].Change.(*scheduler.Finished).Outcome = scheduler.Failed }
	differ := func(f *Facts) { f.WrongOutputs = []string{"task 1 is wrong"} }
	for _, c := range []struct {
		expect, broken string
		alter          func(*Facts)
	}{
		{"{min_moves: 1, min_faults: 1, max_downtime: 20ms, max_lost_work: 4s, max_recovery: 3s, max_evictions: 1}", "", nil},
		{"min_moves: 2", "min_moves", nil},
		{"min_faults: 2", "min_faults", nil},
		{"max_downtime: 19ms", "max_downtime", nil},
		{"max_lost_work: 3999ms", "max_lost_work", nil},
		{"max_recovery: 2999ms", "max_recovery", nil},
		{"max_evictions: 0", "max_evictions", nil},
		{"{all_finish: false, max_recovery: 1h}", "max_recovery", func(f *Facts) { f.History = f.History[:7] }},
		{"", "all_finish", fail},
		{"all_finish: false", "", fail},
		{"", "all_finish", func(f *Facts) { f.History = f.History[:7] }},
		{"", "all_finish", func(f *Facts) { f.History[6].Change.(*scheduler.Interrupted).Cause = scheduler.Retried }},
		{"", "same_output", differ},
		{"same_output: false", "", differ},
		{"", "faults_struck", func(f *Facts) { f.Misses = []string{"it never struck"} }},
		{"", "promises", func(f *Facts) { f.ProviderVMs = []scheduler.NodeID{"stray"} }},
	} {
		var expect scenario.Expect
		if err := yamlfile.Decode([]byte(c.expect), &expect); err != nil {
			t.Fatal(err)
		}
		f := facts()
		if c.alter != nil {
			c.alter(&f)
		}
		broken := slices.DeleteFunc(Judge(expect, f), func(e Expectation) bool { return e.Held })
		if (c.broken == "") != (broken.Err() == nil) || len(broken) > 1 || (len(broken) == 1 && broken[0].Name != c.broken) {
			t.Errorf("%q: want %q broken, got %+v", c.expect, c.broken, broken)
		}
	}
}
