package node_test

import (
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/node"
)

const lease = 10 * time.Second

var (
	boot   = scheduler.Boot{Disk: "d", Life: 2}
	theRun = scheduler.RunID{Task: 7, Epoch: 1}
)

// rig drives a machine that has one run, and checks the jobs that follow each input.
type rig struct {
	*testing.T
	machine *node.Machine
	spec    scheduler.Spec
	now     scheduler.Time
	number  uint64
	last    scheduler.Report
}

func newRig(t *testing.T, spec scheduler.Spec, adopted ...scheduler.RunID) *rig {
	spec.SetDefaults()
	r := &rig{T: t, machine: node.New(scheduler.Report{Boot: boot}, adopted), spec: spec, now: 1}
	r.expect("")
	return r
}

// running returns a rig whose run has started.
func running(t *testing.T, spec scheduler.Spec) *rig {
	r := newRig(t, spec)
	r.renew(scheduler.GoalStart).expect("start")
	r.done(node.Done{}).expect("")
	return r
}

func (r *rig) orders(goal scheduler.Goal) scheduler.Orders {
	r.number++
	orders := scheduler.Orders{Boot: boot, Number: r.number}
	if goal != "" {
		order := scheduler.Order{RunID: theRun, Goal: goal, Spec: &r.spec, Keeper: &scheduler.Peer{Node: "k"}, Park: 1, Every: 10 * time.Minute}
		if goal == scheduler.GoalSend || goal == scheduler.GoalHold {
			order.To = &scheduler.Destination{Epoch: 2}
		}
		orders.Runs = []scheduler.Order{order}
	}
	return orders
}

func (r *rig) order(goal scheduler.Goal) *rig {
	r.machine.Obey(r.orders(goal))
	return r
}

// renew answers the latest report.
func (r *rig) renew(goal scheduler.Goal) *rig {
	orders := r.orders(goal)
	orders.Renewal = &scheduler.Renewal{Asked: r.last.Asked, Lease: lease}
	r.machine.Obey(orders)
	return r
}

func (r *rig) done(done node.Done) *rig {
	done.Run = theRun
	r.machine.Done(r.now, done)
	return r
}

func (r *rig) after(d time.Duration) *rig {
	r.now = r.now.Add(d)
	return r
}

func (r *rig) expect(want string) node.Effects {
	r.Helper()
	effects := r.machine.Poll(r.now)
	if effects.Report != nil {
		r.last = *effects.Report
	}
	var got []string
	for range effects.Abort {
		got = append(got, "abort")
	}
	for _, job := range effects.Jobs {
		got = append(got, string(job.Op))
	}
	if strings.Join(got, " ") != want {
		r.Fatalf("jobs = %q, want %q", got, want)
	}
	return effects
}

func (r *rig) reports(want scheduler.RunState) scheduler.RunReport {
	r.Helper()
	if got := r.last.Runs[0]; got.State != want {
		r.Fatalf("reported %+v, want %s", got, want)
	}
	return r.last.Runs[0]
}

var live = scheduler.Spec{Mode: scheduler.Live}

func TestLeaseRunsFromTheRequest(t *testing.T) {
	r := newRig(t, live)
	if got := r.after(4 * time.Second).renew("").expect("").Lease.Deadline; got != scheduler.Time(1).Add(lease) {
		t.Errorf("deadline = %d", got)
	}
}

func TestWithoutLeaseOnlyWaitingTasksStart(t *testing.T) {
	newRig(t, live).order(scheduler.GoalStart).expect("")
	newRig(t, live).order(scheduler.GoalReceive).expect("")
	newRig(t, live).after(lease).renew(scheduler.GoalStart).expect("")
	newRig(t, scheduler.Spec{OnNodeLoss: scheduler.Wait}).order(scheduler.GoalStart).expect("start")
}

func TestOlderOrdersAndTheirRenewalAreIgnored(t *testing.T) {
	r := newRig(t, live)
	old := r.orders(scheduler.GoalStart)
	old.Renewal = &scheduler.Renewal{Asked: r.last.Asked, Lease: lease}
	r.order("")
	earlierLife := r.orders(scheduler.GoalStart)
	earlierLife.Boot.Life, earlierLife.Renewal = 1, old.Renewal
	if r.machine.Obey(old) || r.machine.Obey(earlierLife) || r.expect("").Lease != nil {
		t.Error("stale orders were obeyed")
	}
}

func TestFrozenTaskThawsOrGoesAsTheRenewalSays(t *testing.T) {
	for goal, want := range map[scheduler.Goal]string{scheduler.GoalRun: "thaw", "": "discard"} {
		r := running(t, live).after(2 * lease)
		r.machine.Frozen(theRun)
		r.order(scheduler.GoalRun).expect("")
		r.renew(goal).expect(want)
	}
}

func TestSourceResumesOnlyBeforeItsLastFrame(t *testing.T) {
	r := running(t, live)
	r.order(scheduler.GoalSend).expect("send")
	r.done(node.Done{Failure: "cut"}).expect("resume")
	if got := r.reports(scheduler.RunRunning).FailedMove; got != 2 {
		t.Errorf("failed move = %d", got)
	}
	r.done(node.Done{}).expect("")

	r = running(t, live)
	r.order(scheduler.GoalSend).expect("send")
	r.done(node.Done{Failure: "cut", LastFrame: true}).expect("")
	r.order(scheduler.GoalHold).expect("")
	if got := r.reports(scheduler.RunRunning).FailedMove; got != 0 {
		t.Errorf("it disowned a last frame that may have left")
	}
	r.after(2 * lease).order(scheduler.GoalRun).expect("")
	r.renew(scheduler.GoalRun).expect("resume")
}

func TestDeathOfHandedCopyIsNotTheTasksEnd(t *testing.T) {
	r := running(t, live)
	r.order(scheduler.GoalSend).expect("send")
	r.machine.Ended(theRun, &scheduler.Exit{Code: 137}, "")
	r.done(node.Done{Figures: &scheduler.MoveFigures{Rounds: 3}}).expect("")
	r.order(scheduler.GoalRelease).expect("release")
	r.done(node.Done{}).expect("")
	if got := r.reports(scheduler.RunReleased); got.Figures.Rounds != 3 {
		t.Errorf("figures = %+v", got.Figures)
	}
}

func TestDestinationAnswersOnlyWhenItKnows(t *testing.T) {
	for failure, want := range map[string]scheduler.RunState{"": scheduler.RunRunning, "aborted": scheduler.RunDead} {
		r := newRig(t, live)
		r.renew(scheduler.GoalReceive).expect("receive")
		r.after(lease / 2).order(scheduler.GoalRefuse).expect("abort")
		r.reports(scheduler.RunPreparing)
		r.done(node.Done{Failure: failure}).expect("")
		r.reports(want)
	}
}

func TestAdoptedRunWaitsForTheScheduler(t *testing.T) {
	for goal, want := range map[scheduler.Goal]string{scheduler.GoalRun: "resume", scheduler.GoalHold: "", "": "discard"} {
		r := newRig(t, live, theRun)
		r.reports(scheduler.RunRunning)
		r.renew(goal).expect(want)
	}
}

func TestAdoptedRunThatIsDeadIsNeverReportedAsRunning(t *testing.T) {
	r := &rig{T: t, machine: node.New(scheduler.Report{Boot: boot}, []scheduler.RunID{theRun}), spec: live, now: 1}
	r.machine.Ended(theRun, nil, "its guard process died")
	r.expect("")
	r.reports(scheduler.RunDead)
	r.renew("").expect("discard")
}

func TestStartedRunIsNeverStartedAgain(t *testing.T) {
	r := newRig(t, live)
	r.renew(scheduler.GoalRun).expect("")
	r.reports(scheduler.RunDead)
}

func TestExitIsReportedAfterDelivery(t *testing.T) {
	r := running(t, scheduler.Spec{})
	exit := &scheduler.Exit{Code: 3}
	r.machine.Ended(theRun, exit, "")
	r.expect("deliver")
	r.done(node.Done{Failure: "the server's disk is full"}).expect("")
	r.reports(scheduler.RunRunning)
	r.after(time.Second).expect("deliver")
	r.done(node.Done{Exit: exit}).expect("")
	r.reports(scheduler.RunExited)
	r.order("").expect("discard")
}

func TestCheckpointedExitParks(t *testing.T) {
	r := running(t, scheduler.Spec{Mode: scheduler.Files, CheckpointCodes: []int{85}})
	r.machine.Ended(theRun, &scheduler.Exit{Code: 85}, "")
	r.expect("park")
	r.done(node.Done{Saved: &scheduler.Generation{}}).expect("release")
	r.done(node.Done{}).expect("")
	r.reports(scheduler.RunParked)
}

func TestCheckpointsFollowTheOrderedInterval(t *testing.T) {
	r := running(t, live)
	pass := func(d time.Duration, want string) {
		t.Helper()
		r.after(d).expect("")
		r.renew(scheduler.GoalRun).expect(want)
	}
	pass(599*time.Second, "")
	r.after(time.Second).expect("save")
	r.done(node.Done{Saved: &scheduler.Generation{Total: time.Minute}})
	pass(599*time.Second, "")
	r.after(time.Second).expect("save")
}

func TestBurstOfNewsSharesAReport(t *testing.T) {
	r := newRig(t, scheduler.Spec{})
	r.after(time.Second).renew(scheduler.GoalStart).expect("start")
	if r.after(time.Second).done(node.Done{}).expect("").Report == nil {
		t.Fatal("news after a silence was held back")
	}
	exit := &scheduler.Exit{}
	r.machine.Ended(theRun, exit, "")
	r.after(time.Millisecond).expect("deliver")
	held := r.done(node.Done{Exit: exit}).expect("")
	if held.Report != nil || held.Wake > r.now.Add(5*time.Millisecond) {
		t.Fatalf("with a report unanswered: %+v at %d", held, r.now)
	}
	r.renew(scheduler.GoalRun).expect("")
	r.reports(scheduler.RunExited)

	r.machine.Notice("it is late")
	if held = r.expect(""); held.Report != nil {
		t.Fatal("a second report left before the answer")
	}
	if r.now = held.Wake; r.expect("").Report == nil {
		t.Error("news waits for an answer that may never come")
	}
}
