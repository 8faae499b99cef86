//go:build linux

package integration

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/drover-sched/drover/emulator/chaostest"
	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/emulator/rundir"
	"github.com/drover-sched/drover/scheduler"
)

var (
	randomFaults = flag.Int("faults", 40, "how many random faults to strike real agents with, at least")
	firstSeed    = flag.Int("fault-seed", 1, "the seed of the first run of random faults")
	trialTurns   = make(chan struct{}, 16)
)

const trialLease = 2 * time.Second

// trial is an emulated run with faults.
type trial struct {
	chaostest.Result
	*rundir.Run
}

// trials runs subtests side by side. They mostly wait for leases to end, so there
// are more at once than t.Parallel would allow.
type trials struct {
	t *testing.T
	sync.WaitGroup
}

func (all *trials) run(name string, test func(*testing.T)) {
	all.Go(func() {
		trialTurns <- struct{}{}
		defer func() { <-trialTurns }()
		all.t.Run(name, test)
	})
}

func scenarioFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "scenario.yaml")
	must(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "\t", "")), 0o644))
	return path
}

// emulatorAt keeps the nodes' disks in memory where there is room, since a dozen
// clusters that sync to one disk would do little else.
func emulatorAt(path string) chaostest.Emulator {
	var shm syscall.Statfs_t
	if syscall.Statfs("/dev/shm", &shm) == nil && shm.Bavail*uint64(shm.Bsize) > 2<<30 {
		return chaostest.Emulator{Path: path, Env: []string{"TMPDIR=/dev/shm"}}
	}
	return chaostest.Emulator{Path: path}
}

// attempt runs a scenario, and requires its expectations but for the one that its faults strike.
func attempt(t *testing.T, text string, flags ...string) (tr trial, struck bool) {
	t.Helper()
	result := emulatorAt(binary).Try(t, scenarioFile(t, text), flags...)
	struck = true
	for _, e := range result.Expectations {
		if e.Name == "faults_struck" {
			struck = e.Held
		} else if !e.Held {
			t.Errorf("%s does not hold: %s", e.Name, e.Seen)
		}
	}
	faults, _ := os.ReadFile(filepath.Join(result.Dir, rundir.FaultsFile))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the scenario, run with %v (-artifacts keeps %s):\n%s\n%s", flags, result.Dir, text, faults)
		}
	})
	run, err := rundir.Read(result.Dir)
	must(t, err)
	return trial{result, run}, struck
}

// survive runs a scenario whose expectations must hold. On an overloaded host the
// promises hold all the same, but the story is another one: the tasks end before
// the fault, or leases run out by themselves. It is then told again more slowly.
func survive(t *testing.T, lease time.Duration, text string) trial {
	t.Helper()
	const slowest = 9
	for slowdown := time.Duration(1); ; slowdown *= 3 {
		tr, struck := attempt(t, text, fmt.Sprint("--speedup=", 1/float64(slowdown)), fmt.Sprint("--lease=", lease*slowdown))
		if !struck && slowdown == slowest {
			t.Fatal("a fault never struck")
		}
		if slowdown == slowest || (struck && !tr.overloaded(lease*slowdown)) {
			return tr
		}
	}
}

// overloaded reports whether the run had delays or outages that no fault accounts for.
func (tr trial) overloaded(lease time.Duration) bool {
	struck := func(node scheduler.NodeID, by scheduler.Time) bool {
		return slices.ContainsFunc(tr.Run.Faults, func(f check.Fault) bool { return f.Node == node && f.At <= by })
	}
	for _, e := range eventsOf[*scheduler.NodeLost](tr, 0) {
		if !struck(e.change.Node, e.at) {
			return true
		}
	}
	for _, e := range eventsOf[*scheduler.LeaderElected](tr, 0)[1:] { // a server that stalls begins a new term
		if !struck("", e.at) {
			return true
		}
	}
	return eventsOf[*scheduler.Started](tr, 1)[0].at.Sub(tr.Account.Options().Origin) > lease/3
}

var namespaces struct {
	sync.Once
	refusal string
}

// needNetwork skips a test where the kernel gives process nodes no namespaces.
func needNetwork(t *testing.T) {
	t.Helper()
	namespaces.Do(func() {
		probe := scenarioFile(t, "{private: 1, public: 0, workload: {tasks: [{runtime: 1ms}]}, faults: [{kind: partition, at: 1h}]}")
		if r := execute(t, exec.Command(binary, "emulate", probe, "--out", filepath.Join(t.TempDir(), "run"))); strings.Contains(r.stderr, "the kernel refuses") {
			namespaces.refusal = r.stderr
		}
	})
	if namespaces.refusal != "" {
		t.Skip(namespaces.refusal)
	}
}

// event is a change of one type, and when it was made.
type event[T scheduler.Change] struct {
	at     scheduler.Time
	change T
}

// eventsOf returns the changes of one type that are about a task or, for task 0, about none.
func eventsOf[T scheduler.Change](tr trial, task scheduler.TaskID) (events []event[T]) {
	for _, record := range tr.History {
		if change, ok := record.Change.(T); ok && record.Task() == task {
			events = append(events, event[T]{record.At, change})
		}
	}
	return events
}

func (tr trial) onlyFault(t *testing.T) check.Fault {
	t.Helper()
	if len(tr.Run.Faults) != 1 {
		t.Fatalf("want one fault, got %+v", tr.Run.Faults)
	}
	return tr.Run.Faults[0]
}

// movingHome has task 2 start on a rented node, leave checkpoints, and move home
// when task 1 has ended.
const movingHome = `
	private: 1
	public: 2
	workload:
	  checkpoint_every: 300ms
	  tasks:
	    - {name: short, runtime: 1s, pinned: true}
	    - {name: long, runtime: 4s}
	faults:
`

func TestEveryPhaseOfAMoveSurvivesEveryFault(t *testing.T) {
	t.Parallel()
	all := trials{t: t}
	defer all.Wait()
	for _, phase := range scheduler.Phases {
		for name, fault := range map[string]string{
			"source dies":                 "kind: kill-node, node: source",
			"destination dies":            "kind: kill-node, node: destination",
			"server dies":                 "kind: kill-server",
			"source cut from destination": "kind: partition, node: source, peer: destination",
			"source cut from server":      "kind: partition, node: source, peer: server",
			"destination cut from server": "kind: partition, node: destination, peer: server",
		} {
			if !phase.OfMove() {
				continue
			}
			all.run(fmt.Sprint(phase, "/", name), func(t *testing.T) {
				if strings.Contains(fault, "partition") {
					needNetwork(t)
				}
				tr := survive(t, trialLease, fmt.Sprintf("%s  - {%s, during: %s, for: 3500ms}\n", movingHome, fault, phase))
				checkCell(t, tr, phase, name)
			})
		}
	}
}

// checkCell holds the injector's word against the scheduler's history and the worker's own record.
func checkCell(t *testing.T, tr trial, phase scheduler.Phase, name string) {
	fault := tr.onlyFault(t)
	var grant event[*scheduler.MoveGranted]
	for _, e := range eventsOf[*scheduler.MoveGranted](tr, 2) {
		if e.at <= fault.At {
			grant = e
		}
	}
	if grant.change == nil || fault.During != phase {
		t.Fatalf("the fault struck outside a move: %+v", fault)
	}
	source, destination := grant.change.From, grant.change.To.Lead()
	if want := map[string]scheduler.NodeID{"source": source, "destination": destination}[strings.Fields(name)[0]]; fault.Node != want {
		t.Errorf("the fault struck %q, not %q", fault.Node, want)
	}

	var committed, released scheduler.Time
	for _, e := range eventsOf[*scheduler.MoveCommitted](tr, 2) {
		if e.change.RunID == grant.change.RunID {
			committed = e.at
		}
	}
	for _, e := range eventsOf[*scheduler.Released](tr, 2) {
		if e.at >= grant.at {
			released = cmp.Or(released, e.at)
		}
	}
	if wasCommitted := committed != 0 && committed <= fault.At; wasCommitted != (phase == scheduler.AtRelease) || (released != 0 && released < fault.At) {
		t.Errorf("the fault struck at %d, and the move was committed at %d and released at %d", fault.At, committed, released)
	}
	ranThere := false
	for _, stint := range tr.Stints {
		ranThere = ranThere || (stint.Task == 2 && stint.Node == destination && grant.at < stint.First && stint.First < fault.At)
	}
	if ranThere && phase != scheduler.AtCommit && phase != scheduler.AtRelease {
		t.Errorf("the task ran on %s before a fault at %s", destination, phase)
	}
	beforeLastFrame := phase != scheduler.AtResume && phase != scheduler.AtCommit && phase != scheduler.AtRelease
	if committed != 0 && ((name == "source dies" && beforeLastFrame) || (name == "destination dies" && phase != scheduler.AtRelease)) {
		t.Error("the move was committed all the same")
	}
	requireNoFreshStart(t, tr, 2)
}

// requireNoFreshStart is stricter than the checker, which excuses the loss of a keeper.
func requireNoFreshStart(t *testing.T, tr trial, task scheduler.TaskID) {
	t.Helper()
	assigned := map[scheduler.RunID]bool{}
	for _, e := range eventsOf[*scheduler.Assigned](tr, task) {
		assigned[e.change.RunID] = true
	}
	stored := eventsOf[*scheduler.CheckpointStored](tr, task)
	for _, e := range eventsOf[*scheduler.Started](tr, task) {
		if assigned[e.change.RunID] && e.change.From == nil && len(stored) > 0 && stored[0].at < e.at {
			t.Errorf("run %s began again, though %s was stored", e.change.RunID, stored[0].change.ID)
		}
	}
}

// storm keeps ten nodes busy with tasks of every strategy, and moves going.
const storm = `
	lease: 2s
	servers: %d
	private: 4
	public: 5
	workload:
	  checkpoint_every: 500ms
	  state: 256KiB..4MiB
	  tasks:
	    - {name: resume, count: %[2]d, gap: 1s, runtime: 1s..8s}
	    - {name: restart, count: %[3]d, gap: 5s, runtime: 500ms..2s, on_node_loss: restart}
	    - {name: wait, count: %[3]d, gap: 5s, runtime: 1s..4s, on_node_loss: wait}
	    - {name: pinned, count: %[3]d, gap: 5s, runtime: 500ms..2s, pinned: true}
	faults:
	  - {kind: random, every: 900ms, count: %[2]d}
	  - {kind: random, during: move.transfer, skip: 1, count: %[4]d}
	  - {kind: random, during: checkpoint.capture, skip: 20, count: %[4]d}
`

// Run more with -faults 1000, and one run again with -fault-seed N -faults 1.
func TestRandomFaults(t *testing.T) {
	t.Parallel()
	size := 20
	if *randomFaults > 40 || *firstSeed != 1 {
		size = 60
	}
	var mu sync.Mutex
	struck, kinds, seed := 0, map[string]int{}, *firstSeed
	for struck < *randomFaults && !t.Failed() {
		all, before := trials{t: t}, struck
		for range min((*randomFaults-struck+size-1)/size, 4) {
			number := seed
			seed++
			all.run(fmt.Sprint("seed ", number), func(t *testing.T) {
				tr, _ := attempt(t, fmt.Sprintf(storm, []int{3, 1}[number%2], size, size/5, size/10), fmt.Sprint("--seed=", number))
				mu.Lock()
				defer mu.Unlock()
				for _, fault := range tr.Run.Faults {
					struck++
					kinds[fault.Kind]++
				}
			})
		}
		if all.Wait(); struck == before {
			t.Fatal("no fault struck")
		}
	}
	t.Logf("%d faults in %d runs: %v", struck, seed-*firstSeed, kinds)
}
