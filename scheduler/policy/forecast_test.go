package policy

import (
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

func TestForecastScalesALinksMovesByTheTasksState(t *testing.T) {
	l := newLearner()
	var measured link
	measured.add(&scheduler.MoveFigures{StateBytes: 1e9, SentBytes: 2e9, Prepare: time.Second, Precopy: 9 * time.Second, Transfer: time.Second})
	l.links["far"] = measured

	declared := &scheduler.Task{Spec: &scheduler.Spec{StateBytes: 4e9}}
	moved := &scheduler.Task{Spec: declared.Spec, LastMove: &scheduler.MoveFigures{StateBytes: 5e8}}
	unknown := &scheduler.Task{Spec: &scheduler.Spec{Needs: scheduler.Resources{Memory: 1e9}}}
	for what, c := range map[string]struct{ got, want MoveCost }{
		"a declared size":            {l.forecast(declared, "far"), MoveCost{41 * time.Second, 8e9}},
		"a measured size":            {l.forecast(moved, "far"), MoveCost{6 * time.Second, 1e9}},
		"no size":                    {l.forecast(unknown, "far"), MoveCost{11 * time.Second, 2e9}},
		"no size, on an unused link": {l.forecast(unknown, "new"), MoveCost{8*time.Second + assumedOverhead, 1e9}},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %+v, want %+v", what, c.got, c.want)
		}
	}
}
