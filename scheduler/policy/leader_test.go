package policy_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy"
)

// restlessLab is four hosts whose users submit, cancel and drain at random, and whose leader keeps changing.
type restlessLab struct {
	*rand.Rand
	t       *testing.T
	name    string
	core    *scheduler.Core
	history []scheduler.Record
	now     scheduler.Time
}

func (l *restlessLab) elect() {
	state, err := scheduler.Replay(l.history)
	rules, errPolicy := policy.New(l.name, policy.Options{})
	if err != nil || errPolicy != nil {
		l.t.Fatal(err, errPolicy)
	}
	l.core = scheduler.NewCore(state, rules)
}

func (l *restlessLab) step(events ...scheduler.Event) {
	l.history = append(l.history, l.core.Step(l.now, events...)...)
}

func (l *restlessLab) node(i int) scheduler.NodeID { return scheduler.NodeID(fmt.Sprint("n", i)) }

// report has each node say how its runs have got on. Some die, unless the lab is calm.
func (l *restlessLab) report(calm bool) {
	for i := range 4 {
		report := &scheduler.Report{Node: l.node(i), Pool: scheduler.Private, Host: scheduler.Host{Capacity: scheduler.Resources{Cores: 4}, Speed: 1 + float64(i)/2}}
		if n := l.core.State().Node(report.Node); n != nil {
			for _, run := range n.Runs {
				said := scheduler.RunReport{RunID: run.ID, State: scheduler.RunRunning}
				switch {
				case run.Node != n:
					continue
				case run.Stage == scheduler.Leaving:
					said.State = scheduler.RunReleased
				case run.Parking:
					said.State = scheduler.RunParked
				case run.Stage != scheduler.Running || run.Task.Move != nil:
				case !calm && l.IntN(30) == 0:
					said.State = scheduler.RunDead
				case l.IntN(4) == 0:
					said.State, said.Exit = scheduler.RunExited, &scheduler.Exit{Ran: l.now.Sub(run.StartedAt)}
				}
				report.Runs = append(report.Runs, said)
			}
		}
		l.step(&scheduler.Heard{Report: report})
	}
}

func (l *restlessLab) meddle() {
	some := scheduler.TaskID(1 + l.IntN(int(l.core.State().LastID())+1))
	switch l.IntN(16) {
	case 0:
		l.elect()
	case 1:
		l.step(&scheduler.Cancel{ID: some})
	case 2:
		l.step(&scheduler.Drain{Node: l.node(l.IntN(4)), Undo: l.IntN(3) > 0})
	case 3:
		l.step(&scheduler.Forget{Before: l.now})
	case 4:
		l.step(&scheduler.MoveTask{Task: some, To: l.node(l.IntN(4))})
	default:
		submit := &scheduler.Submit{Spec: &scheduler.Spec{
			Needs: scheduler.Resources{Cores: 1 << l.IntN(4)}, Mode: scheduler.Live, Priority: l.IntN(4) / 3, Estimate: time.Duration(l.IntN(5)) * time.Minute,
		}}
		submit.Spec.Span = submit.Spec.Needs.Cores > 4
		submit.Spec.SetDefaults()
		if l.IntN(3) == 0 {
			submit.Spec.After = []scheduler.TaskID{some}
		}
		if l.IntN(8) == 0 {
			submit.Array = &scheduler.ArraySpec{Members: make([]scheduler.Member, 3)}
		} else if l.IntN(8) == 0 && !submit.Spec.Span {
			submit.Spec.Gang = &scheduler.GangSpec{Size: 2, Coupling: scheduler.Loose}
		}
		l.step(submit)
	}
}

func TestQueuesAndPlacementsSurviveChangesOfLeader(t *testing.T) {
	for _, name := range []string{
		"easy", "easy:misses=1", "conservative", "conservative:depth=2", "sjnf", "sjnf:max-wait=3m", "no-queue",
		"eft", "eft+sjnf", "min-min:batch=2", "ga:generations=2:population=5", "lspi", "gpa", "dra", "dra:spare=0:forget=2m", "dra:sizes=rounded",
		"book", "reactive+preventive:slots=3+trust", "heft", "heft:depth=3", "slack", "heft:depth=4+slack:replan=always",
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(30) {
				l := &restlessLab{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, name: name}
				l.elect()
				l.step(&scheduler.DefinePool{PoolSpec: scheduler.PoolSpec{ID: scheduler.Private}})
				for range 30 {
					l.report(false)
					l.meddle()
					l.meddle()
					l.now = l.now.Add(time.Duration(l.IntN(3)) * time.Minute)
				}
				for i := range 4 {
					l.step(&scheduler.Drain{Node: l.node(i), Undo: true})
				}
				for range 400 {
					l.now = l.now.Add(time.Minute)
					l.report(true)
				}
				for _, task := range l.core.State().Tasks() {
					if task.End == nil {
						t.Fatalf("seed %d: task %d is left %s: %s", seed, task.ID, task.Status(), l.core.State().Why(task, l.now))
					}
				}
			}
		})
	}
}
