package policy

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// desk is a core with one-core nodes, whose times are given in slots of a minute.
type desk struct {
	*testing.T
	policy  string
	core    *scheduler.Core
	history []scheduler.Record
	now     scheduler.Time
	host    scheduler.Host
}

func newDesk(t *testing.T, policy string, nodes int) *desk {
	d := &desk{T: t, policy: policy, host: scheduler.Host{Capacity: scheduler.Resources{Cores: 1}, Speed: 1}}
	d.failOver()
	d.step(&scheduler.DefinePool{PoolSpec: scheduler.PoolSpec{ID: scheduler.Private}})
	for i := range nodes {
		d.say(scheduler.NodeID(fmt.Sprint(i + 1)))
	}
	return d
}

// failOver gives the desk a new core and policy, which know only the history.
func (d *desk) failOver() {
	rules, err := New(d.policy, Options{})
	if err != nil {
		d.Fatal(err)
	}
	state, err := scheduler.Replay(d.history)
	if err != nil {
		d.Fatal(err)
	}
	d.core = scheduler.NewCore(state, rules)
}

func (d *desk) step(events ...scheduler.Event) {
	d.history = append(d.history, d.core.Step(d.now, events...)...)
}

func (d *desk) at(slot int, events ...scheduler.Event) *desk {
	d.now = scheduler.Time(slots(slot))
	d.step(events...)
	return d
}

func (d *desk) say(node scheduler.NodeID, runs ...scheduler.RunReport) {
	d.step(&scheduler.Heard{Report: &scheduler.Report{Node: node, Pool: scheduler.Private, Host: d.host, Runs: runs}})
}

func (d *desk) report(t *scheduler.Task, state scheduler.RunState) {
	d.Helper()
	if t.Run == nil {
		d.Fatalf("task %d is %s", t.ID, t.Status())
	}
	d.say(t.Run.Node.ID, scheduler.RunReport{RunID: t.Run.ID, State: state, Exit: &scheduler.Exit{}})
}

func (d *desk) submit(spec scheduler.Spec) *scheduler.Task {
	spec.SetDefaults()
	event := &scheduler.Submit{Spec: &spec}
	d.step(event)
	return d.core.State().Task(event.ID)
}

func (d *desk) request(earliest, deadline, length int) *scheduler.Task {
	return d.submit(scheduler.Spec{NotBefore: slots(earliest), Deadline: slots(deadline), Estimate: slots(length), Mode: scheduler.Live})
}

// run submits a task that starts at once and takes so long.
func (d *desk) run(spec scheduler.Spec, takes time.Duration) {
	t := d.submit(spec)
	d.report(t, scheduler.RunRunning)
	d.now = d.now.Add(takes)
	d.report(t, scheduler.RunExited)
}

func slots(n int) time.Duration { return time.Duration(n) * time.Minute }

// holds checks every task's booking, as node:start-end, or else its outcome.
func (d *desk) holds(want string) {
	d.Helper()
	var got []string
	for _, t := range d.core.State().Tasks() {
		if t.End != nil {
			got = append(got, t.Status())
		} else {
			got = append(got, fmt.Sprintf("%s:%g-%g", t.Booking.Node, t.Booking.Start.Sub(0).Minutes(), t.Booking.End.Sub(0).Minutes()))
		}
	}
	if strings.Join(got, " ") != want {
		d.Errorf("calendar = %q, want %q", strings.Join(got, " "), want)
	}
}

func TestBookTakesTheEarliestStartAndRebooksALostNode(t *testing.T) {
	for deadline, want := range map[int]string{12: "1:1-5 1:8-12 1:5-8", 9: "1:1-5 rejected 1:5-8"} {
		d := newDesk(t, "book", 2)
		d.request(1, 5, 4)
		d.request(1, deadline, 4)
		d.request(1, 9, 3)
		d.holds("1:1-5 2:1-5 1:5-8")
		d.step(&scheduler.Drain{Node: "2"})
		d.holds(want)
	}
}

func TestReactiveMovesABookingWithTimeToSpare(t *testing.T) {
	for policy, want := range map[string]string{"book": "1:1-4 rejected", "reactive": "1:4-7 1:1-4", "book+reactive": "1:4-7 1:1-4"} {
		d := newDesk(t, policy, 1)
		d.request(1, 11, 3)
		d.request(1, 5, 3)
		d.holds(want)
	}
}

func TestPreventiveClosesGaps(t *testing.T) {
	for policy, want := range map[string]string{"book": "1:32-34 1:36-38 rejected", "preventive": "1:31-33 1:33-35 1:35-39"} {
		d := newDesk(t, policy, 1)
		// Two cancelled bookings leave the gaps.
		first := d.request(31, 40, 1)
		d.request(31, 40, 2)
		second := d.request(31, 40, 2)
		d.request(31, 40, 2)
		d.at(29, &scheduler.Cancel{ID: first.ID}, &scheduler.Cancel{ID: second.ID})
		d.at(30, &scheduler.Forget{Before: scheduler.Time(slots(30))})
		d.request(1, 10, 4)
		d.holds(want)
	}
}

func TestTrustPadsByTheMeanOverrun(t *testing.T) {
	for policy, want := range map[string]time.Duration{"book": slots(11), "trust": slots(13)} {
		d := newDesk(t, policy, 1)
		for _, seconds := range []time.Duration{120, 140, 100} {
			d.run(scheduler.Spec{Estimate: 100 * time.Second}, seconds*time.Second)
		}
		d.failOver()
		booked := d.submit(scheduler.Spec{Estimate: 600 * time.Second, InputBytes: 30 * 125e6}).Booking
		if got := booked.End.Sub(booked.Start); got != want {
			t.Errorf("%s booked %s, want %s", policy, got, want)
		}
	}
}

func TestAnApplicationsLatestRunsReplaceTheEstimate(t *testing.T) {
	d := newDesk(t, "book", 1)
	spec := scheduler.Spec{Application: "fold", Estimate: time.Hour}
	for i := range 12 {
		d.run(spec, slots(i+1))
	}
	if got := d.submit(spec).Booking.Predicted; got != 450*time.Second {
		t.Errorf("predicted %s", got)
	}
}

func TestAnEstimateIsScaledBySpeedAndATimeLimitIsNot(t *testing.T) {
	for speed, want := range map[float64]string{0.5: "1:0-8 1:8-14", 2: "1:0-2 1:2-8"} {
		d := newDesk(t, "book", 0)
		d.host.Speed = speed
		d.say("1")
		d.submit(scheduler.Spec{Estimate: slots(4)})
		d.submit(scheduler.Spec{TimeLimit: slots(6)})
		d.holds(want)
	}
}

func TestABookingWaitsUntilEveryResourceIsFree(t *testing.T) {
	d := newDesk(t, "book", 0)
	d.host.Capacity = scheduler.Resources{Cores: 4, Memory: 100, GPUs: 1}
	d.say("1")
	book := func(earliest, length int, needs scheduler.Resources) {
		d.submit(scheduler.Spec{NotBefore: slots(earliest), Estimate: slots(length), Needs: needs})
	}
	book(1, 2, scheduler.Resources{Cores: 1, GPUs: 1})
	book(4, 2, scheduler.Resources{Cores: 1, Memory: 60})
	book(7, 2, scheduler.Resources{Cores: 4})
	book(1, 2, scheduler.Resources{Cores: 1, Memory: 60, GPUs: 1})
	book(1, 6, scheduler.Resources{Cores: 1, Memory: 40})
	d.holds("1:1-3 1:4-6 1:7-9 1:9-11 1:1-7")
}

func TestOverrunIsParkedWhenTheNextIsDueAndThenFinishes(t *testing.T) {
	d := newDesk(t, "book", 1)
	slow := d.request(0, 2, 2)
	d.report(slow, scheduler.RunRunning)
	next := d.request(3, 9, 2)
	if d.at(2); slow.Run.Parking {
		t.Fatal("parked while nobody needed the node")
	}
	if d.at(3); !slow.Run.Parking {
		t.Fatal("not parked")
	}
	d.report(slow, scheduler.RunParked)
	d.holds("1:5-8 1:3-5")
	if next.Run == nil {
		t.Errorf("the next task is %s", next.Status())
	}
}

func TestEarlyEndBringsTheNextForward(t *testing.T) {
	d := newDesk(t, "book", 1)
	first := d.request(0, 0, 10)
	d.request(0, 0, 10)
	d.at(1).report(first, scheduler.RunExited)
	d.holds("succeeded 1:1-11")
}

func TestDeadlineNeedsACalendar(t *testing.T) {
	d := newDesk(t, "fcfs", 1)
	d.request(0, 5, 1)
	d.holds("rejected")
}

func TestNoBookingIsBroken(t *testing.T) {
	for _, policy := range []string{"book", "reactive", "preventive:slots=3", "reactive+preventive+trust"} {
		for seed := range uint64(20) {
			d, random := newDesk(t, policy, 3), rand.New(rand.NewPCG(seed, 0))
			accepted := map[scheduler.TaskID]bool{}
			for slot := range 200 {
				d.at(slot)
				for _, task := range d.core.State().Tasks() {
					if run := task.Run; run != nil && d.now.Sub(run.AssignedAt) >= task.Spec.Estimate {
						d.report(task, scheduler.RunExited)
					}
				}
				if random.IntN(20) == 0 {
					d.failOver()
				}
				if earliest, length := random.IntN(20), 1+random.IntN(10); slot < 150 && random.IntN(3) > 0 {
					task := d.request(earliest, earliest+length+random.IntN(15), length)
					accepted[task.ID] = task.End == nil
				}
			}
			for _, task := range d.core.State().Tasks() {
				earliest, deadline := task.Window()
				if accepted[task.ID] && (task.Status() != "succeeded" || task.EndedAt > deadline || task.Booking.Start < earliest) {
					t.Fatalf("%s, seed %d: task %d is %s with %+v", policy, seed, task.ID, task.Status(), task.Booking)
				}
			}
		}
	}
}
