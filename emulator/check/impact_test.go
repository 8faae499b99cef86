package check

import (
	"slices"
	"testing"

	"github.com/drover-sched/drover/scheduler"
)

func TestATaskStruckTwiceRecoversFromBoth(t *testing.T) {
	run := func(epoch scheduler.Epoch) scheduler.RunID { return scheduler.RunID{Task: 1, Epoch: epoch} }
	history := []scheduler.Record{
		{At: 0, Change: &scheduler.Assigned{RunID: run(1), Place: scheduler.Placement{{Node: "a"}}}},
		{At: 0, Change: &scheduler.Started{RunID: run(1)}},
		{At: 6, Change: &scheduler.Interrupted{RunID: run(1), Cause: scheduler.Died}},
		{At: 6, Change: &scheduler.Assigned{RunID: run(2), Place: scheduler.Placement{{Node: "b"}}}},
		{At: 9, Change: &scheduler.Interrupted{RunID: run(2), Cause: scheduler.Unfit}},
		{At: 9, Change: &scheduler.Assigned{RunID: run(3), Place: scheduler.Placement{{Node: "c"}}}},
		{At: 10, Change: &scheduler.Started{RunID: run(3)}},
	}
	want := []Impact{{Runs: 1, Recovered: 1, Detect: 1, Recover: 5, Lost: 5, MostLost: 5}, {Runs: 1, Recovered: 1, Detect: 2, Recover: 3}}
	if got := Impacts(history, []Fault{{At: 5, Node: "a"}, {At: 7, Node: "b"}}); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
