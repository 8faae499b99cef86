//go:build linux

package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// patience bounds every wait, so that a broken test fails rather than hangs.
const patience = time.Minute

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bounded(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// newAgent returns an agent with a lease. When the test ends, so does whatever
// runs from its directory.
func newAgent(t testing.TB) *Agent {
	t.Helper()
	return newAgentWith(t, Config{NoCRIU: true})
}

func newAgentWith(t testing.TB, config Config) *Agent {
	t.Helper()
	config.Dir, config.Node = t.TempDir(), "n1"
	t.Cleanup(func() {
		a, err := Open(config)
		check(t, err)
		defer a.Close()
		for _, r := range a.Adopted() {
			check(t, r.Discard(bounded(t)))
		}
	})
	a := open(t, config)
	renew(a)
	return a
}

func open(t testing.TB, config Config) *Agent {
	t.Helper()
	a, err := Open(config)
	check(t, err)
	t.Cleanup(a.Close)
	return a
}

// restart returns an agent's successor, which has no lease, and the one run that it adopts.
func restart(t *testing.T, a *Agent) (*Agent, *Run) {
	t.Helper()
	a.Close()
	a = open(t, a.config)
	if len(a.Adopted()) != 1 {
		t.Fatalf("adopted %d runs, want 1", len(a.Adopted()))
	}
	return a, a.Adopted()[0]
}

func renew(a *Agent) { a.Renew(Now().Add(time.Hour), time.Hour) }

func lapse(a *Agent) { a.Renew(Now(), time.Hour) }

var lastTask atomic.Uint64

// shell returns an order to run a script.
func shell(script string, adjust ...func(*scheduler.Spec)) scheduler.Order {
	spec := &scheduler.Spec{Command: []string{"sh", "-c", script}}
	for _, f := range adjust {
		f(spec)
	}
	spec.SetDefaults()
	return scheduler.Order{RunID: scheduler.RunID{Task: scheduler.TaskID(lastTask.Add(1)), Epoch: 1}, Spec: spec}
}

func grace(d time.Duration) func(*scheduler.Spec) { return func(s *scheduler.Spec) { s.Grace = d } }

func start(t testing.TB, a *Agent, order scheduler.Order) *Run {
	t.Helper()
	r, err := a.Start(bounded(t), order, nil)
	check(t, err)
	return r
}

func wantEnd(t testing.TB, r *Run, kind EndKind, code int) End {
	t.Helper()
	end, err := r.Wait(bounded(t))
	check(t, err)
	if end.Kind != kind || end.Exit.Code != code {
		t.Fatalf("the run ended as %+v, want %s with status %d; its log:\n%s", end, kind, code, read(r.LogPath()))
	}
	return end
}

func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// letGo makes the file "go", for which the tasks of the tests wait.
func letGo(t testing.TB, r *Run) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(r.Dir(), "go"), nil, 0o600))
}

// awaitFile waits for a file of the task to hold a whole line, and returns it.
func awaitFile(t testing.TB, r *Run, name string) (text string) {
	t.Helper()
	eventually(t, "the task writes "+name, func() bool {
		text = read(filepath.Join(r.Dir(), name))
		return strings.HasSuffix(text, "\n")
	})
	return strings.TrimSpace(text)
}

func awaitPID(t testing.TB, r *Run, name string) int {
	t.Helper()
	pid, err := strconv.Atoi(awaitFile(t, r, name))
	check(t, err)
	return pid
}

// procStatus returns the first word of a line of /proc/PID/status.
func procStatus(pid int, key string) string {
	_, rest, found := strings.Cut(read(fmt.Sprintf("/proc/%d/status", pid)), "\n"+key+":")
	if !found {
		return ""
	}
	return strings.Fields(rest)[0]
}

func alive(pid int) bool { return !strings.Contains("ZX", procStatus(pid, "State")) }

func stopped(pid int) bool { return procStatus(pid, "State") == "T" }

func guardOf(t testing.TB, r *Run) int {
	t.Helper()
	pid, err := strconv.Atoi(procStatus(r.PID(), "PPid"))
	check(t, err)
	return pid
}

func wantGone(t testing.TB, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		if alive(pid) {
			t.Errorf("process %d is still alive", pid)
		}
	}
}

const (
	// daemon leaves an orphan in a session of its own, deaf to TERM.
	daemon = `(setsid sh -c 'trap "" TERM; echo $$ >daemon; exec sleep 600' &); `
	// untilGo waits for the test to create the file "go".
	untilGo = `until [ -e go ]; do sleep 0.01; done; `
)
