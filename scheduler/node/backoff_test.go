package node_test

import (
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/node"
)

// savesAfter requires the next checkpoint to begin after exactly so long.
func (r *rig) savesAfter(stretch time.Duration) *rig {
	r.Helper()
	r.after(stretch - time.Millisecond).expect("")
	r.renew(scheduler.GoalStart).expect("")
	r.after(time.Millisecond).expect("save")
	return r
}

func stopped(took time.Duration, inVain bool) node.Done {
	return node.Done{Saved: &scheduler.Generation{Pause: took}, InVain: inVain}
}

func TestStopsThatSaveNothingComeEverLater(t *testing.T) {
	r := running(t, scheduler.Spec{Mode: scheduler.Files})
	r.savesAfter(10 * time.Minute).done(stopped(0, true))
	r.savesAfter(20 * time.Minute).done(stopped(0, true))
	r.savesAfter(40 * time.Minute).done(stopped(0, false))
	r.savesAfter(10 * time.Minute)
}

func TestOnlyATaskThatWasStoppedGetsThatTimeTwiceOver(t *testing.T) {
	for _, c := range []struct {
		spec scheduler.Spec
		want time.Duration
	}{
		{scheduler.Spec{Mode: scheduler.Files}, 11 * time.Minute},
		{scheduler.Spec{Mode: scheduler.Files, AtomicFiles: []string{"state"}}, 10 * time.Minute},
		{live, 10 * time.Minute},
	} {
		running(t, c.spec).savesAfter(10 * time.Minute).done(stopped(30*time.Second, false)).savesAfter(c.want)
	}
}
