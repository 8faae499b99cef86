package node_test

import (
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/node"
)

func saving(t *testing.T) *rig {
	r := running(t, scheduler.Spec{Mode: scheduler.Live, Every: time.Second})
	r.after(time.Second).expect("save")
	return r
}

func TestCheckpointOfAFrozenTaskGivesWayToItsThaw(t *testing.T) {
	r := saving(t)
	r.machine.Frozen(theRun)
	r.expect("abort")
	r.done(node.Done{Failure: "aborted"}).expect("thaw")
	if keeper := r.reports(scheduler.RunRunning).FailedKeeper; keeper != "" {
		t.Errorf("%s is blamed", keeper)
	}
}

func TestCheckpointDoesNotWaitForAKeeperThatWasReplaced(t *testing.T) {
	r := saving(t)
	orders := r.orders(scheduler.GoalRun)
	orders.Runs[0].Keeper = &scheduler.Peer{Node: "another"}
	r.machine.Obey(orders)
	r.expect("abort")
}

func TestWithoutLeaseNothingResumesOrThaws(t *testing.T) {
	r := saving(t)
	r.after(lease).done(node.Done{Failure: "cut"}).expect("")
	r.machine.Frozen(theRun)
	r.order(scheduler.GoalRun).expect("")
}

func TestTaskLeftPausedByItsCheckpointResumesWithTheNextLease(t *testing.T) {
	r := saving(t)
	r.after(lease).done(node.Done{Saved: &scheduler.Generation{}, Paused: true}).expect("")
	r.renew(scheduler.GoalRun).expect("resume")
}
