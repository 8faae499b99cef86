//go:build linux

package integration

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/scheduler"
)

// oneTask starts on private-1 and keeps its checkpoints on private-2.
func oneTask(strategy scheduler.Recovery, faults ...string) string {
	return fmt.Sprintf(`
		lease: 2s
		private: 3
		public: 0
		workload: {checkpoint_every: 300ms, on_node_loss: %s, state: 4MiB, tasks: [{runtime: 4s}]}
		faults: [{%s}]
	`, strategy, strings.Join(faults, "}, {"))
}

// isolated isolates the node of oneTask, with two checkpoints stored, for three leases.
const isolated = "kind: partition, node: source, during: checkpoint.begin, skip: 2, for: 6s"

// storedBefore returns the checkpoints of task 1 that counted by a time, newest first.
func (tr trial) storedBefore(at scheduler.Time) (ids []scheduler.GenerationID) {
	for _, e := range eventsOf[*scheduler.CheckpointStored](tr, 1) {
		if e.at <= at {
			ids = slices.Insert(ids, 0, e.change.ID)
		}
	}
	return ids
}

// restart returns the first start of task 1 after the first fault.
func (tr trial) restart(t *testing.T) event[*scheduler.Started] {
	t.Helper()
	for _, e := range eventsOf[*scheduler.Started](tr, 1) {
		if e.at > tr.Run.Faults[0].At {
			return e
		}
	}
	t.Fatal("the task was not started again")
	panic("unreachable")
}

// requireResumed requires the restart to continue from the newest checkpoint.
func (tr trial) requireResumed(t *testing.T) {
	t.Helper()
	start := tr.restart(t)
	if stored, from := tr.storedBefore(start.at), start.change.From; from == nil || len(stored) == 0 || *from != stored[0] {
		t.Errorf("it continued from %v, and the checkpoints were %v", from, stored)
	}
}

func TestFaults(t *testing.T) {
	t.Parallel()
	all := trials{t: t}
	defer all.Wait()
	all.run("the checker catches a build without fencing", testWithoutFencing)
	all.run("a one-way cut buries no healthy node", testOneWayCut)
	all.run("agents that restart together all come back", testAgentsRestart)
	all.run("an expectation sets the exit status", testBrokenExpectation)
	for _, phase := range []scheduler.Phase{scheduler.AtCheckpoint, scheduler.AtCapture, scheduler.AtStored} {
		all.run(fmt.Sprint("a node dies at ", phase), func(t *testing.T) {
			survive(t, trialLease, oneTask(scheduler.Resume, fmt.Sprint("kind: kill-node, node: source, skip: 2, during: ", phase))).requireResumed(t)
		})
	}
	for name, c := range map[string]struct {
		strategy scheduler.Recovery
		faults   []string
		check    func(*testing.T, trial)
	}{
		"a node that is cut off stops its copy": {scheduler.Resume, []string{isolated}, func(t *testing.T, tr trial) { tr.requireResumed(t) }},
		"a frozen host is replaced": {scheduler.Resume, []string{"kind: freeze, node: source, during: checkpoint.begin, skip: 2, for: 4s"},
			func(t *testing.T, tr trial) { tr.requireResumed(t) }},
		"a killed worker resumes": {scheduler.Resume, []string{"kind: kill-worker, node: source, during: checkpoint.capture, skip: 2"},
			func(t *testing.T, tr trial) { tr.requireResumed(t) }},
		"restart begins again": {scheduler.Restart, []string{"kind: kill-node, node: source, during: checkpoint.begin, skip: 2"}, func(t *testing.T, tr trial) {
			if from := tr.restart(t).change.From; from != nil {
				t.Errorf("it continued from %v", from)
			}
		}},
		"wait runs on where it is": {scheduler.Wait, []string{isolated}, func(t *testing.T, tr trial) {
			if starts := eventsOf[*scheduler.Started](tr, 1); len(starts) != 1 || len(eventsOf[*scheduler.NodeLost](tr, 0)) == 0 {
				t.Errorf("it was started %d times, or its node was never lost", len(starts))
			}
		}},
		"an outage of the server costs no work": {scheduler.Resume, []string{"kind: kill-server, during: checkpoint.begin, skip: 2, for: 4s"}, func(t *testing.T, tr trial) {
			if starts := eventsOf[*scheduler.Started](tr, 1); len(starts) != 1 {
				t.Errorf("it was started %d times", len(starts))
			}
		}},
		"a dead keeper is replaced": {scheduler.Resume, []string{
			"kind: kill-node, node: keeper, during: checkpoint.capture, skip: 1", "kind: kill-node, node: source, during: checkpoint.stored, skip: 3",
		}, func(t *testing.T, tr trial) { tr.requireResumed(t) }},
		"a keeper with a full disk is replaced": {scheduler.Resume, []string{
			"kind: full-disk, node: keeper, during: checkpoint.begin, skip: 1, for: 1m", "kind: kill-node, node: source, during: checkpoint.stored, skip: 3",
		}, func(t *testing.T, tr trial) { tr.requireResumed(t) }},
		"an agent restarts on a full disk": {scheduler.Wait, []string{
			"kind: full-disk, node: private-3, at: 500ms, for: 2s", "kind: kill-agent, node: private-3, at: 600ms",
		}, requireAllReady},
		"a damaged checkpoint falls back": {scheduler.Resume, []string{
			"kind: kill-node, node: source, during: checkpoint.begin, skip: 3", "kind: damage-checkpoint, node: keeper, during: checkpoint.begin, skip: 3",
		}, func(t *testing.T, tr trial) {
			if start := tr.restart(t); start.change.From == nil || start.change.From.Number != 2 {
				t.Errorf("it continued from %v of %v", start.change.From, tr.storedBefore(start.at))
			}
		}},
		"a spot notice moves the task in time": {scheduler.Resume, []string{"kind: spot-notice, node: source, during: checkpoint.begin, skip: 1, for: 1m"}, func(t *testing.T, tr trial) {
			if tr.Moves != 1 || len(eventsOf[*scheduler.Interrupted](tr, 1)) > 0 {
				t.Errorf("it moved %d times, or was interrupted", tr.Moves)
			}
		}},
	} {
		all.run(name, func(t *testing.T) {
			if kind := c.faults[0]; strings.Contains(kind, "partition") || strings.Contains(kind, "full-disk") {
				needNetwork(t)
			}
			c.check(t, survive(t, trialLease, oneTask(c.strategy, c.faults...)))
		})
	}
}

// testWithoutFencing builds a drover whose guards only pretend to freeze their tasks.
func testWithoutFencing(t *testing.T) {
	needNetwork(t)
	const fence = "t.frozen = true\n\tfreezeTree()"
	original, err := filepath.Abs("../agent/guard/tenant.go")
	must(t, err)
	source, err := os.ReadFile(original)
	must(t, err)
	if !strings.Contains(string(source), fence) {
		t.Fatalf("%s no longer has %q", original, fence)
	}
	dir := t.TempDir()
	altered, overlay, unfenced := filepath.Join(dir, "tenant.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "drover")
	must(t, os.WriteFile(altered, []byte(strings.Replace(string(source), fence, "t.frozen = true", 1)), 0o644))
	replacements, err := json.Marshal(map[string]any{"Replace": map[string]string{original: altered}})
	must(t, err)
	must(t, os.WriteFile(overlay, replacements, 0o644))
	must(t, build(unfenced, "-overlay", overlay))

	// The cut lasts to the end, and the task long enough for its second copy to start.
	scenario := scenarioFile(t, oneTask(scheduler.Resume, "kind: partition, node: source, during: checkpoint.begin, for: 1h"))
	run := emulatorAt(unfenced).Try(t, scenario, "--speedup=0.5")
	if run.Violations == 0 { // on an overloaded host
		run = emulatorAt(unfenced).Try(t, scenario, "--speedup=0.1")
	}
	verdict := execute(t, exec.Command(binary, "check", run.Dir, "--json"))
	found := decode[check.Result](t, verdict.stdout).Violations
	if verdict.status != 1 || run.Violations == 0 || !slices.ContainsFunc(found, func(v check.Violation) bool { return v.Kind == check.DoubleRun }) {
		t.Errorf("check exits %d and finds %v", verdict.status, found)
	}
}

const tenBusyNodes = `
	private: 10
	public: 0
	workload: {tasks: [{count: 10, runtime: 11s}]}
`

func testOneWayCut(t *testing.T) {
	needNetwork(t)
	tr := survive(t, 4*time.Second, tenBusyNodes+"faults: [{kind: partition, node: private-10, one_way: true, at: 0s, for: 7s}]")
	var lost []scheduler.NodeID
	for _, e := range eventsOf[*scheduler.NodeLost](tr, 0) {
		lost = append(lost, e.change.Node)
	}
	if !slices.Equal(lost, []scheduler.NodeID{"private-10"}) {
		t.Errorf("these were given up for lost: %v", lost)
	}
	requireAllReady(t, tr)
}

func testAgentsRestart(t *testing.T) {
	text := tenBusyNodes + "faults:\n"
	for i := range 20 {
		text += fmt.Sprintf("- {kind: kill-agent, node: private-%d, at: %ds, for: 1500ms}\n", 1+i%10, 1+i/10*4)
	}
	requireAllReady(t, survive(t, 4*time.Second, text))
}

func requireAllReady(t *testing.T, tr trial) {
	t.Helper()
	state, err := scheduler.Replay(tr.History)
	must(t, err)
	for _, n := range state.Nodes() {
		if n.Status() != string(scheduler.Ready) {
			t.Errorf("%s is %s at the end", n.ID, n.Status())
		}
	}
}

func testBrokenExpectation(t *testing.T) {
	dir := t.TempDir()
	scenario := scenarioFile(t, "{private: 1, public: 0, workload: {tasks: [{runtime: 10ms}]}, expect: {min_moves: 1}}")
	r := execute(t, exec.Command(binary, "emulate", scenario, "--out", filepath.Join(dir, "run"), "--junit", filepath.Join(dir, "junit.xml")))
	if r.status != 1 {
		t.Errorf("exit status %d", r.status)
	}
	contains(t, r.stdout, "FAILED", "min_moves")
	text, err := os.ReadFile(filepath.Join(dir, "junit.xml"))
	must(t, err)
	var report struct {
		Cases []struct {
			Name    string  `xml:"name,attr"`
			Failure *string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	must(t, xml.Unmarshal(text, &report))
	for _, c := range report.Cases {
		if (c.Failure != nil) != (c.Name == "min_moves") {
			t.Errorf("%s has the wrong verdict in %s", c.Name, text)
		}
	}
	if len(report.Cases) != 4 {
		t.Errorf("want four test cases in %s", text)
	}
}
