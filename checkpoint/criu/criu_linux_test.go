package criu

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Each of the programs counts, to its output and to a file that it keeps open,
// until a file appears at an absolute path that it worked out at its start. Then
// it exits with status 7.
var programs = map[string]func(t *testing.T, dir string) []string{
	"c": func(t *testing.T, dir string) []string {
		must(exec.Command(need(t, "cc"), "-o", dir+"/counter", "testdata/count.c").Output())
		return []string{dir + "/counter"}
	},
	"go": func(*testing.T, string) []string { return []string{must(os.Executable()), "count"} },
	"python": func(t *testing.T, _ string) []string {
		return []string{need(t, "python3"), must(filepath.Abs("testdata/count.py"))}
	},
	"python with much memory": func(t *testing.T, _ string) []string {
		return []string{need(t, "python3"), must(filepath.Abs("testdata/hoard.py"))}
	},
	"shell with a daemon": func(*testing.T, string) []string {
		return []string{"sh", "-c", `(setsid sleep 1000 &); "$0" count; exit $?`, must(os.Executable())}
	},
}

func TestMain(m *testing.M) {
	if !slices.Equal(os.Args[1:], []string{"count"}) {
		os.Exit(m.Run())
	}
	stop, out := must(filepath.Abs("stop")), must(os.Create("count"))
	for i := 0; ; i++ {
		if _, err := os.Stat(stop); err == nil {
			os.Exit(7)
		}
		fmt.Fprintln(io.MultiWriter(out, os.Stdout), i)
		time.Sleep(2 * time.Millisecond)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func need(t *testing.T, program string) string {
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skip(err)
	}
	return path
}

var usable = sync.OnceValue(func() error { return Check(context.Background()) })

func needCRIU(t *testing.T) {
	if err := usable(); err != nil {
		t.Skip(err)
	}
}

// A node is a task directory and a log, with paths of their own.
type node struct {
	t        *testing.T
	dir, log string
	piped    bool
	ahead    bool // dumps build on a precopy
	cmd      *exec.Cmd
}

func newNode(t *testing.T) *node {
	return &node{t: t, dir: t.TempDir(), log: filepath.Join(t.TempDir(), "log")}
}

func (n *node) images() string { return filepath.Join(n.dir, ".images") }

func (n *node) start(argv []string) {
	log := must(os.OpenFile(n.log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
	n.cmd = exec.Command(argv[0], argv[1:]...)
	n.cmd.Dir, n.cmd.Stdout = n.dir, log
	if n.piped {
		n.cmd.Stdout = io.MultiWriter(log)
	}
	n.cmd.Stderr = n.cmd.Stdout
	check(n.cmd.Start())
	n.t.Cleanup(func() {
		if n.cmd.ProcessState == nil {
			n.kill()
		}
		check(log.Close())
	})
}

func (n *node) kill() {
	for _, pid := range children(n.cmd.Process.Pid) {
		check(syscall.Kill(pid, syscall.SIGKILL))
	}
	n.status()
}

func (n *node) status() int {
	_ = n.cmd.Wait()
	return n.cmd.ProcessState.ExitCode()
}

func (n *node) output() string { return string(must(os.ReadFile(n.log))) }

func (n *node) awaitProgress() {
	for before := len(n.output()); len(n.output()) < before+8; time.Sleep(time.Millisecond) {
		if stat := must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", n.cmd.Process.Pid))); strings.Contains(string(stat), ") Z") {
			n.t.Fatalf("the task ended with %q", n.output())
		}
	}
}

func (n *node) dump() error {
	var precopy *Precopy
	if n.ahead {
		if precopy = must(NewPrecopy(n.t.Context(), n.cmd.Process.Pid, n.images())); precopy == nil {
			n.t.Fatal("the task got no precopy")
		}
		n.awaitProgress()
	}
	return Dump(n.cmd.Process.Pid, n.images(), precopy)
}

// eachDump runs a test on a node that dumps whole, and on one that precopies.
func eachDump(t *testing.T, name string, test func(*testing.T, *node)) {
	needCRIU(t)
	for kind, ahead := range map[string]bool{"whole": false, "precopied": true} {
		t.Run(name+", "+kind, func(t *testing.T) {
			n := newNode(t)
			n.ahead = ahead
			test(t, n)
		})
	}
}

func (n *node) restore() error {
	r := must(NewRestore(n.dir, n.images()))
	defer r.Close()
	n.start(r.Command)
	return r.Wait(n.t.Context())
}

// move restores the task while the stopped original still has its process ids.
func (n *node) move() *node {
	check(n.dump())
	next := newNode(n.t)
	next.piped, next.ahead = n.piped, n.ahead
	check(os.CopyFS(next.dir, os.DirFS(n.dir)))
	check(next.restore())
	n.kill()
	check(os.RemoveAll(n.dir))
	next.awaitProgress()
	return next
}

func TestTaskMovesTwice(t *testing.T) {
	for name, program := range programs {
		eachDump(t, name, func(t *testing.T, a *node) {
			a.piped = name == "shell with a daemon"
			a.start(Command(a.dir, program(t, a.dir)))
			a.awaitProgress()
			check(a.dump())
			Continue(a.cmd.Process.Pid)
			a.awaitProgress()
			b := a.move()
			c := b.move()

			check(os.WriteFile(c.dir+"/stop", nil, 0o600))
			if status := c.status(); status != 7 {
				t.Errorf("exit status %d, want 7", status)
			}
			counted := string(must(os.ReadFile(c.dir + "/count")))
			for i, line := range strings.Fields(counted) {
				if line != strconv.Itoa(i) {
					t.Fatalf("line %d of the file is %q", i, line)
				}
			}
			if logged := a.output() + b.output() + c.output(); logged != counted {
				t.Errorf("the logs hold %q, want %q", logged, counted)
			}
		})
	}
}

func TestStatusOfTasksThatDoNotExit(t *testing.T) {
	needCRIU(t)
	for want, argv := range map[int][]string{127: {"no-such-program"}, 143: {"sh", "-c", "kill $$"}} {
		n := newNode(t)
		n.start(Command(n.dir, argv))
		if got := n.status(); got != want {
			t.Errorf("%q: status %d, want %d", argv, got, want)
		}
	}
}

func TestFailedRestoreGivesItsReason(t *testing.T) { eachDump(t, "lost file", failedRestore) }

func failedRestore(t *testing.T, n *node) {
	n.start(Command(n.dir, programs["go"](t, n.dir)))
	n.awaitProgress()
	check(n.dump())
	n.kill()
	check(os.Remove(n.dir + "/count"))
	if err := n.restore(); err == nil || !strings.Contains(err.Error(), "drover-task/count") {
		t.Errorf("Wait = %v", err)
	}
	if status := n.status(); status != ShimFailed {
		t.Errorf("exit status %d", status)
	}
}

func TestTaskSurvivesAFailedDump(t *testing.T) { eachDump(t, "nested namespace", failedDump) }

func failedDump(t *testing.T, n *node) {
	// criu does not dump a namespace within the task's.
	n.start(Command(n.dir, []string{need(t, "unshare"), "--pid", "--fork", must(os.Executable()), "count"}))
	n.awaitProgress()
	if err := n.dump(); err == nil || !strings.Contains(err.Error(), "namespace") {
		t.Errorf("Dump = %v", err)
	}
	n.awaitProgress()
	if _, err := NewRestore(n.dir, n.images()); err == nil || !strings.Contains(err.Error(), "no complete dump") {
		t.Errorf("NewRestore = %v", err)
	}
}

func TestCheckGivesItsReason(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	if err := Check(t.Context()); err == nil || !strings.Contains(err.Error(), "not on PATH") {
		t.Errorf("without criu, Check = %v", err)
	}
	script := "#!/bin/sh\necho 'Warn  (a.c:1): noise'\necho 'Error (criu/vdso.c:381): no vdso' >&2\nexit 1\n"
	check(os.WriteFile(bin+"/criu", []byte(script), 0o700))
	if err := Check(t.Context()); err == nil || !strings.Contains(err.Error(), "failed: no vdso;") {
		t.Errorf("with a failing criu, Check = %v", err)
	}
}

func TestRelocate(t *testing.T) {
	got := relocate([]string{"/t/1", "P=/t/1:/t/1/bin:/real", "/t/12 /x/t/1 /t/1.log"}, "/t/1/", "/real")
	want := []string{TaskDir, "P=" + TaskDir + ":" + TaskDir + "/bin:" + TaskDir, "/t/12 /x/t/1 /t/1.log"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
