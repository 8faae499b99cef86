//go:build linux

package agent

import (
	"errors"
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

func waitsForNode(s *scheduler.Spec) { s.OnNodeLoss = scheduler.Wait }

func TestOnlyWaitTasksStartWithoutALease(t *testing.T) {
	a := newAgent(t)
	lapse(a)
	if _, err := a.Start(bounded(t), shell("true"), nil); !errors.Is(err, ErrNoLease) {
		t.Errorf("Start gave %v", err)
	}
	wantEnd(t, start(t, a, shell("true", waitsForNode)), Exited, 0)

	renew(a)
	_, err := a.Start(bounded(t), shell("true"), func(string) error { lapse(a); return nil })
	if !errors.Is(err, ErrNoLease) {
		t.Errorf("Start gave %v when the lease ran out during preparation", err)
	}
}

func TestLapseFreezesUntilThaw(t *testing.T) {
	a := newAgent(t)
	r := start(t, a, shell(daemon+untilGo))
	waiter := start(t, a, shell(untilGo, waitsForNode))
	pid := awaitPID(t, r, "daemon")

	a.Renew(Now().Add(20*time.Millisecond), time.Hour)
	eventually(t, "the task freezes", func() bool { return r.Frozen() && stopped(pid) })
	letGo(t, r)
	letGo(t, waiter)
	wantEnd(t, waiter, Exited, 0)
	if err := r.Thaw(bounded(t)); !errors.Is(err, ErrNoLease) {
		t.Errorf("Thaw without a lease gave %v", err)
	}

	renew(a)
	awaitGuard(t, r)
	if !r.Frozen() || !stopped(pid) {
		t.Fatal("a renewal alone thawed the task")
	}
	check(t, r.Thaw(bounded(t)))
	wantEnd(t, r, Exited, 0)
}

func TestStopOfAFrozenTask(t *testing.T) {
	const script = `trap "exit 9" TERM; echo >ready; ` + untilGo
	a := newAgent(t)
	unleased, leased := start(t, a, shell(script, grace(50*time.Millisecond))), start(t, a, shell(script))
	awaitFile(t, unleased, "ready")
	awaitFile(t, leased, "ready")
	lapse(a)
	eventually(t, "both freeze", func() bool { return unleased.Frozen() && leased.Frozen() })

	check(t, unleased.Stop(bounded(t)))
	wantEnd(t, unleased, Stopped, 137)
	renew(a)
	check(t, leased.Stop(bounded(t)))
	wantEnd(t, leased, Stopped, 9)
}

func TestGuardFreezesWithoutItsAgent(t *testing.T) {
	t.Parallel()
	a := newAgent(t)
	r := start(t, a, shell("exec sleep 600"))
	pid := r.PID()
	a.Renew(Now().Add(100*time.Millisecond), time.Hour)
	awaitGuard(t, r)
	a.Close()
	eventually(t, "the task freezes", func() bool { return stopped(pid) })

	a, r = restart(t, a)
	if !r.Frozen() || !errors.Is(r.Thaw(bounded(t)), ErrNoLease) {
		t.Fatal("an adopted task can run before the new agent has a lease")
	}
	renew(a)
	check(t, r.Thaw(bounded(t)))
	if r.Frozen() || stopped(pid) {
		t.Error("the task is still frozen")
	}
}

// awaitGuard returns once a run's guard has had the newest lease.
func awaitGuard(t *testing.T, r *Run) {
	t.Helper()
	check(t, r.current().Confirm(bounded(t)))
}
