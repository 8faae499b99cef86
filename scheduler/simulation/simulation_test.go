package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy"
)

var (
	seeds  = flag.Uint64("seeds", 500, "how many seeds to run")
	replay = flag.Uint64("seed", 0, "run this seed alone, and print what happens")
)

const (
	storm = 40 * time.Second
	tasks = 10
)

func newWorld(seed uint64) *world {
	w := &world{
		Rand: rand.New(rand.NewPCG(seed, 0)), stormy: true, cut: map[[2]scheduler.NodeID]bool{},
		work: map[scheduler.TaskID]time.Duration{}, executed: map[scheduler.TaskID]time.Duration{},
	}
	name := []string{"fcfs-fr", "thrifty"}[w.IntN(2)]
	w.server = &server{
		world: w, committed: scheduler.NewState(), stale: map[scheduler.NodeID]bool{}, outcomes: map[scheduler.TaskID]*scheduler.Finished{},
	}
	w.server.usePolicy(name)
	w.workload = w.submit
	w.server.committed.OnOrders = func(n *scheduler.Node) { w.server.stale[n.ID] = true }
	for i, pool := range []scheduler.PoolID{scheduler.Private, "public", "public"} {
		w.hosts = append(w.hosts, &host{
			world: w, name: scheduler.NodeID(rune('a' + i)), pool: pool, rate: 0.95 + w.Float64()/10,
			boot: scheduler.Boot{Disk: "first"}, stored: map[scheduler.GenerationID]time.Duration{},
		})
	}
	return w
}

func (s *server) usePolicy(name string) {
	s.policy = func() scheduler.Policy {
		p, err := policy.New(name, policy.Options{Hold: 5 * time.Second})
		s.require(err == nil, "%v", err)
		return p
	}
}

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *world) submit() {
	spec := &scheduler.Spec{
		Needs:      scheduler.Resources{Cores: pick(w, 1, 1, 2)},
		Mode:       pick(w, scheduler.Live, scheduler.Live, scheduler.Live, scheduler.None),
		OnNodeLoss: pick(w, scheduler.Resume, scheduler.Resume, scheduler.Restart, scheduler.Wait),
	}
	if spec.Mode != scheduler.None {
		spec.Every = pick(w, 0, time.Second)
	}
	event := &scheduler.Submit{Spec: spec}
	w.server.step(func() { w.work[event.ID] = w.upTo(15 * time.Second) }, event)
}

// meddle is what a user might do.
func (w *world) meddle() {
	task, h := scheduler.TaskID(1+w.IntN(tasks)), pick(w, w.hosts...)
	switch w.IntN(12) {
	case 0:
		w.server.step(nil, &scheduler.Cancel{ID: task})
	case 1:
		w.server.step(nil, &scheduler.Drain{Node: h.name})
	case 2, 3:
		w.server.step(nil, &scheduler.Drain{Node: h.name, Undo: true})
	default:
		w.server.step(nil, &scheduler.MoveTask{Task: task, To: h.name})
	}
}

func (w *world) injectFault() {
	h, lasts := pick(w, w.hosts...), w.upTo(pick(w, lease/3, 3*lease))
	kind := w.IntN(7)
	if w.trace != nil {
		w.trace("fault %d on %s for %s", kind, h.name, lasts)
	}
	switch kind {
	case 0, 1:
		h.crashAgent()
		w.after(lasts, h.startAgent)
	case 2:
		h.crash(w.IntN(2) == 0)
		w.after(lasts, h.startAgent)
	case 3:
		if w.server.core != nil {
			w.server.core = nil
			w.after(lasts, w.server.start)
		}
	case 4:
		if len(h.processes) > 0 {
			if p := pick(w, h.processes...); p.exit == nil {
				h.end(p, &scheduler.Exit{Code: 137, Ran: time.Hour})
			}
		}
	default:
		for _, other := range []scheduler.NodeID{"", "a", "b", "c"} {
			for _, link := range [][2]scheduler.NodeID{{h.name, other}, {other, h.name}} {
				if w.IntN(3) > 0 {
					w.cut[link] = true
					w.after(lasts, func() { delete(w.cut, link) })
				}
			}
		}
	}
}

// run lets a storm pass, and then requires the cluster to finish its work and clean up.
func (w *world) run(faults int) (failure string) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case violation:
			failure = string(cause)
		default:
			failure = fmt.Sprintf("%v\n%s", cause, debug.Stack())
		}
	}()
	w.server.start()
	w.server.tick()
	for _, h := range w.hosts {
		h.startAgent()
	}
	w.scatter(tasks, w.workload)
	w.scatter(80, w.meddle)
	w.scatter(faults, w.injectFault)
	w.runUntil(scheduler.Time(storm), func() bool { return false })
	w.stormy = false
	w.runUntil(w.now.Add(4*lease), func() bool { return false })
	for _, h := range w.hosts {
		w.server.step(nil, &scheduler.Drain{Node: h.name, Undo: true})
	}
	w.runUntil(w.now.Add(10*time.Minute), func() bool { return w.leftover() == "" })
	w.require(w.leftover() == "", "%s", w.leftover())
	return ""
}

func (w *world) scatter(count int, do func()) {
	for range count {
		w.after(w.upTo(storm), do)
	}
}

// leftover names something that a cluster at rest should not have.
func (w *world) leftover() string {
	for _, h := range w.hosts {
		if len(h.processes) > 0 {
			return "a process is left on " + string(h.name)
		}
		if n := w.server.committed.Node(h.name); n == nil || n.State != scheduler.Ready || n.Free != n.Capacity {
			return "room is still held on " + string(h.name)
		}
	}
	for id := range w.work {
		if w.server.outcomes[id] == nil {
			return fmt.Sprintf("task %d has no outcome", id)
		}
	}
	return ""
}

func eachSeed(t *testing.T, check func(w *world) string) {
	first, last := uint64(1), *seeds
	if *replay != 0 {
		first, last = *replay, *replay
	}
	for seed := first; seed <= last; seed++ {
		w := newWorld(seed)
		if *replay != 0 {
			w.trace = func(format string, args ...any) {
				t.Logf("%9.3f "+format, append([]any{w.now.Sub(0).Seconds()}, args...)...)
			}
		}
		if failure := check(w); failure != "" {
			t.Fatalf("%s\nreplay with: go test ./scheduler/simulation -run %s -seed %d", failure, t.Name(), seed)
		}
	}
}

func TestPromisesHoldThroughFaults(t *testing.T) {
	t.Parallel()
	kinds := map[string]int{}
	eachSeed(t, func(w *world) string {
		failure := w.run(12)
		for _, record := range w.server.history {
			kinds[record.Kind()]++
		}
		return failure
	})
	t.Log(kinds)
	for _, kind := range strings.Fields("move-committed move-recalled move-withdrawn reclaimed park-abandoned checkpoint-stored node-lost") {
		if kinds[kind] == 0 && *replay == 0 {
			t.Errorf("no seed led to a %s", kind)
		}
	}
}

// Where nothing crashes and no lease ends, a move that fails costs time and no work.
func TestFailedMovesRepeatNoWork(t *testing.T) {
	t.Parallel()
	eachSeed(t, func(w *world) string {
		if failure := w.run(0); failure != "" {
			return failure
		}
		setBack := map[scheduler.TaskID]bool{}
		for _, record := range w.server.history {
			if interrupted, ok := record.Change.(*scheduler.Interrupted); ok {
				setBack[interrupted.Task] = true
			}
		}
		for id, end := range w.server.outcomes {
			if end.Outcome == scheduler.Succeeded && !setBack[id] && w.executed[id] != w.work[id] {
				return fmt.Sprintf("task %d ran for %s to do %s of work", id, w.executed[id], w.work[id])
			}
		}
		return ""
	})
}

func TestWithoutFencingTwoCopiesRun(t *testing.T) {
	for seed := range uint64(100) {
		w := newWorld(seed)
		w.unfenced = true
		if strings.Contains(w.run(12), "while") {
			return
		}
	}
	t.Error("no seed ran a task twice, although the guards froze nothing")
}
