package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/drover-sched/drover/actors/provider"
	"github.com/drover-sched/drover/scheduler"
)

// TestMain lets the test binary stand in for drover: as Init, as an agent that
// starts a task which leaves its session, and as that task.
func TestMain(m *testing.M) {
	switch append(os.Args, "")[1] {
	case InitCommand:
		if err := Init(context.Background(), os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	case "agent":
		task := exec.Command(os.Args[0], "task", os.Args[2])
		task.Env = []string{"DROVER_TASK=7"}
		task.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		fmt.Println("joined", task.Start())
		time.Sleep(time.Hour)
	case "probe":
		serveProbe()
	case "task":
		time.Sleep(time.Hour)
	case "broken":
		fmt.Println("drover: no such flag")
		os.Exit(2)
	default:
		m.Run()
	}
}

// testFleet is a fleet whose processes can be told from all others by a mark.
type testFleet struct {
	*Fleet
	t       *testing.T
	vms     provider.Provider
	mark    string
	crashes chan error
}

func openTest(t *testing.T, kind Kind, parent string) *testFleet {
	t.Helper()
	return openWith(t, Options{Kind: kind, Parent: parent})
}

func openWith(t *testing.T, options Options) *testFleet {
	t.Helper()
	crashes := make(chan error, 8)
	options.Crashed = func(err error) { crashes <- err }
	f, err := Open(t.Context(), options)
	if err != nil && strings.Contains(err.Error(), "need namespaces") {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return &testFleet{f, t, f.Pool(provider.Scope{Cluster: "c", Pool: "p"}), filepath.Base(f.Dir()), crashes}
}

func (f *testFleet) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *testFleet) create(name scheduler.NodeID, program string) *Machine {
	f.t.Helper()
	f.must(f.vms.Create(f.t.Context(), provider.VM{Name: name, KeyFile: os.DevNull, AgentArgs: []string{program, f.mark}}))
	m, _ := f.Node(name)
	return m
}

// running returns the fleet's processes of one role, as this host sees them.
func (f *testFleet) running(role string) []*process.Process {
	all, err := process.Processes()
	f.must(err)
	return slices.DeleteFunc(all, func(p *process.Process) bool {
		args, _ := p.CmdlineSlice()
		return len(args) < 3 || args[1] != role || args[2] != f.mark
	})
}

func (f *testFleet) await(agents, tasks int) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); len(f.running("agent")) != agents || len(f.running("task")) != tasks; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("%d agents and %d tasks run, want %d and %d", len(f.running("agent")), len(f.running("task")), agents, tasks)
		}
	}
}

func (f *testFleet) wantNoProcess() {
	f.t.Helper()
	if left := append(f.running("agent"), f.running("task")...); len(left) > 0 {
		f.t.Fatalf("left running: %v", left)
	}
}

func (f *testFleet) wantListed(want ...scheduler.NodeID) {
	f.t.Helper()
	if got, err := f.vms.List(f.t.Context()); err != nil || !slices.Equal(got, want) {
		f.t.Fatalf("listed %v, %v; want %v", got, err, want)
	}
}

func stopped(p *process.Process) bool {
	status, _ := p.Status()
	return slices.Contains(status, process.Stop)
}

func testFaults(f *testFleet) {
	m := f.create("p-1", "agent")
	f.create("p-1", "agent")
	f.await(1, 1)
	first := f.running("task")[0]

	f.must(m.KillProgram())
	f.await(0, 1)
	f.must(m.RestartProgram())
	f.await(1, 2)

	// A task that its guard had stopped must stay so.
	f.must(first.Suspend())
	for !stopped(first) {
		time.Sleep(time.Millisecond)
	}
	everyone := append(f.running("agent"), f.running("task")...)
	f.must(m.Freeze())
	for _, p := range everyone {
		if !stopped(p) {
			f.t.Errorf("%d runs on a frozen node", p.Pid)
		}
	}
	f.must(m.Thaw())
	for _, p := range everyone {
		if stopped(p) != (p.Pid == first.Pid) {
			f.t.Errorf("after the thaw, %d is stopped: %t", p.Pid, stopped(p))
		}
	}

	f.must(m.Freeze())
	m.Kill()
	f.wantNoProcess()
	if err := m.Thaw(); err == nil {
		f.t.Error("a dead machine thawed")
	}
	f.wantListed("p-1")

	f.must(m.Restart(Reboot{}))
	f.await(1, 1)
	if err := m.KillWorker(70); !errors.Is(err, ErrNoTarget) || len(f.running("task")) != 1 {
		f.t.Errorf("killing a task that is not there: %v", err)
	}
	f.must(m.KillWorker(7))
	if tasks, agents := len(f.running("task")), len(f.running("agent")); tasks != 0 || agents != 1 {
		f.t.Errorf("a killed worker leaves %d tasks and %d agents", tasks, agents)
	}

	f.Reclaim("p-1")
	f.wantNoProcess()
	f.wantListed()
	f.must(f.vms.Destroy(f.t.Context(), "p-1"))

	f.create("p-2", "broken")
	if got, want := (<-f.crashes).Error(), "p-2 exited with status 2: no such flag"; got != want {
		f.t.Errorf("the first crash is %q, want %q", got, want)
	}
}

func testNeighbours(t *testing.T, kind Kind) {
	parent := t.TempDir()
	first := openTest(t, kind, parent)
	first.create("p-1", "agent")
	second := openTest(t, kind, parent)
	survivor := second.create("p-1", "agent")
	first.await(1, 1)
	second.await(1, 1)

	stranger := second.Pool(provider.Scope{Cluster: "other", Pool: "p"})
	second.must(stranger.Destroy(t.Context(), "p-1"))
	first.must(first.Close())
	first.wantNoProcess()
	second.must(survivor.RestartProgram())
	second.await(1, 2)

	second.must(second.Close())
	second.wantNoProcess()
	if left, _ := os.ReadDir(parent); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestFaults(t *testing.T) { testFaults(openTest(t, Process, t.TempDir())) }

func TestFaultsWithoutNamespaces(t *testing.T) {
	f := openTest(t, Process, t.TempDir())
	f.backend = &processes{executable: f.Program()}
	testFaults(f)
}

func TestFleetsLeaveEachOtherAlone(t *testing.T) { testNeighbours(t, Process) }

func TestOpenRemovesOnlyDeadFleets(t *testing.T) {
	parent := filepath.Join(t.TempDir(), strings.Repeat("longer-than-a-socket-path", 6))
	for _, dir := range []string{homePrefix + "123/machines", homePrefix + "notes"} {
		if err := os.MkdirAll(filepath.Join(parent, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	f := openTest(t, Process, parent)
	f.create("p-1", "agent")
	f.must(f.Close())
	if left, _ := os.ReadDir(parent); len(left) != 1 || left[0].Name() != homePrefix+"notes" {
		t.Errorf("left: %v", left)
	}
}
