//go:build linux

package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

func TestExitAndLog(t *testing.T) {
	a := newAgent(t)
	r, err := a.Start(bounded(t), shell(`cat input; echo err >&2; cat; ls; exit 3`), func(dir string) error {
		return os.WriteFile(filepath.Join(dir, "input"), []byte("out\n"), 0o600)
	})
	check(t, err)
	if end := wantEnd(t, r, Exited, 3); end.Exit.Ran <= 0 || end.Exit.Error != "" {
		t.Errorf("exit = %+v", end.Exit)
	}
	if log := read(r.LogPath()); log != "out\nerr\ninput\n" {
		t.Errorf("log = %q", log)
	}
	wantEnd(t, start(t, a, shell(`kill -KILL $$`)), Exited, 137)
}

func TestEnvironment(t *testing.T) {
	t.Setenv("DROVER_KEY", "secret")
	t.Setenv("DROVER_RESUMED", "1")
	t.Setenv("INHERITED", "yes")
	t.Setenv("CUDA_VISIBLE_DEVICES", "4,GPU-abc,7")
	a := newAgent(t)
	if gpus := a.Host().Capacity.GPUs; gpus != 3 {
		t.Errorf("counted %d GPUs, want 3", gpus)
	}
	env := func(order scheduler.Order) []string {
		r := start(t, a, order)
		wantEnd(t, r, Exited, 0)
		return strings.Split(read(r.LogPath()), "\n")
	}
	order := shell("env", func(s *scheduler.Spec) {
		s.Needs.Cores, s.Env = 3, map[string]string{"MINE": "a b", "DROVER_KEY": "k"}
	})
	order.Member, order.Devices = &scheduler.Member{Index: 7, Item: "x; y"}, []int{1, 2}
	got := env(order)
	for _, want := range []string{
		fmt.Sprint("DROVER_TASK=", order.Task), "DROVER_NODE=n1", "DROVER_INDEX=7", "DROVER_ITEM=x; y",
		"OMP_NUM_THREADS=3", "CUDA_VISIBLE_DEVICES=GPU-abc,7", "MINE=a b", "INHERITED=yes",
	} {
		if !slices.Contains(got, want) {
			t.Errorf("the environment lacks %s", want)
		}
	}
	for _, entry := range got {
		if strings.HasPrefix(entry, "DROVER_KEY=") || strings.HasPrefix(entry, "DROVER_RESUMED=") {
			t.Errorf("the environment has %s", entry)
		}
	}
	if !slices.Contains(env(shell("env")), "CUDA_VISIBLE_DEVICES=") {
		t.Error("a task that asked for no GPU can see some")
	}
}

func TestTaskInheritsNoDescriptor(t *testing.T) {
	r := start(t, newAgent(t), shell(`ls /proc/$$/fd; true`))
	wantEnd(t, r, Exited, 0)
	if fds := read(r.LogPath()); fds != "0\n1\n2\n" {
		t.Errorf("open descriptors: %q", fds)
	}
}

func TestCommandThatCannotStart(t *testing.T) {
	a := newAgent(t)
	for _, c := range []struct {
		program string
		code    int
		want    string
	}{
		{"no-such-program", 127, "command not found"},
		{"./absent", 127, "command not found"},
		{"./plain", 126, "execute permission"},
		{"./headless", 126, "#!"},
	} {
		order := shell("", func(s *scheduler.Spec) { s.Command = []string{c.program} })
		r, err := a.Start(bounded(t), order, func(dir string) error {
			return errors.Join(
				os.WriteFile(filepath.Join(dir, "plain"), []byte("#!/bin/sh\n"), 0o600),
				os.WriteFile(filepath.Join(dir, "headless"), []byte("true\n"), 0o700))
		})
		check(t, err)
		if why := wantEnd(t, r, Exited, c.code).Exit.Error; !strings.Contains(why, c.want) || !strings.Contains(why, c.program) {
			t.Errorf("%s: error %q lacks %q", c.program, why, c.want)
		}
	}
}

func TestSharedDirectory(t *testing.T) {
	a, shared := newAgent(t), t.TempDir()
	r := start(t, a, shell(`echo kept >result`, func(s *scheduler.Spec) { s.Cwd = shared }))
	wantEnd(t, r, Exited, 0)
	check(t, r.Discard(bounded(t)))
	if got := read(filepath.Join(shared, "result")); got != "kept\n" {
		t.Errorf("after Discard the result holds %q", got)
	}
	_, err := a.Start(bounded(t), shell("true", func(s *scheduler.Spec) { s.Cwd = shared + "/absent" }), nil)
	if !errors.Is(err, ErrUnfit) {
		t.Errorf("a missing directory gave %v", err)
	}
}

func TestFailedPreparationLeavesNothing(t *testing.T) {
	a := newAgent(t)
	_, err := a.Start(bounded(t), shell("true"), func(string) error { return syscall.ENOSPC })
	if left, _ := os.ReadDir(filepath.Join(a.config.Dir, "runs")); !errors.Is(err, syscall.ENOSPC) || len(left) > 0 {
		t.Errorf("got %v, and %d runs on disk", err, len(left))
	}
}

func TestMissingOutputFailsOnlyASuccess(t *testing.T) {
	a := newAgent(t)
	outputs := func(s *scheduler.Spec) { s.Outputs = []string{"./out/", "*.csv"} }
	for _, c := range []struct {
		script string
		code   int
		want   string
	}{
		{"mkdir out; touch a.csv", 0, ""},
		{"mkdir out", 0, `the task did not write its output "*.csv"`},
		{"exit 1", 1, ""},
	} {
		if got := wantEnd(t, start(t, a, shell(c.script, outputs)), Exited, c.code).Exit.Error; got != c.want {
			t.Errorf("%s: error %q, want %q", c.script, got, c.want)
		}
	}
}

func TestFinishedTaskLeavesNoDaemon(t *testing.T) {
	r := start(t, newAgent(t), shell(daemon+untilGo))
	pid := awaitPID(t, r, "daemon")
	letGo(t, r)
	wantEnd(t, r, Exited, 0)
	wantGone(t, pid)
}

func TestExitAfterStopIsNoOutcome(t *testing.T) {
	r := start(t, newAgent(t), shell(`trap "exit 0" USR1; echo >ready; `+untilGo, func(s *scheduler.Spec) { s.StopSignal = "USR1" }))
	awaitFile(t, r, "ready")
	check(t, r.Stop(bounded(t)))
	wantEnd(t, r, Stopped, 0)
}

func TestStopKillsDeafDescendantsAfterTheGrace(t *testing.T) {
	const short = 100 * time.Millisecond
	r := start(t, newAgent(t), shell(daemon+`sh -c 'trap "" TERM; echo $$ >child; exec sleep 600'; true`, grace(short)))
	pids := []int{r.PID(), awaitPID(t, r, "daemon"), awaitPID(t, r, "child")}
	began := time.Now()
	check(t, r.Stop(bounded(t)))
	if took := time.Since(began); took < short {
		t.Errorf("the grace lasted only %v", took)
	}
	wantEnd(t, r, Stopped, 143)
	wantGone(t, pids...)
}

func TestGraceOutlastsTheFirstProcess(t *testing.T) {
	r := start(t, newAgent(t), shell(`sh -c 'trap "sleep 0.1; echo saved >state; exit" TERM; echo >ready; `+untilGo+`'; true`))
	awaitFile(t, r, "ready")
	check(t, r.Stop(bounded(t)))
	if got := read(filepath.Join(r.Dir(), "state")); got != "saved\n" {
		t.Errorf("the child wrote %q", got)
	}
}

func TestDiscard(t *testing.T) {
	r := start(t, newAgent(t), shell(`mkdir -p a/b; chmod 500 a; `+daemon+`while :; do sleep 600 & sleep 0.01; done`))
	pids := []int{r.PID(), awaitPID(t, r, "daemon")}
	check(t, r.Discard(bounded(t)))
	wantGone(t, pids...)
	if _, err := os.Stat(r.home); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the run's directory is still there: %v", err)
	}
	check(t, r.Discard(bounded(t)))
}

func TestTimeLimit(t *testing.T) {
	order := shell("exec sleep 600")
	order.TimeLeft = 50 * time.Millisecond
	end := wantEnd(t, start(t, newAgent(t), order), Exited, 143)
	if end.Exit.Limit != scheduler.TimeLimit || end.Exit.Ran < order.TimeLeft {
		t.Errorf("exit = %+v", end.Exit)
	}
}

func TestMemoryLimit(t *testing.T) {
	t.Parallel()
	// tail keeps an unfinished line in memory.
	order := shell(`(head -c 40000000 /dev/zero; sleep 600) | tail -n 1`, func(s *scheduler.Spec) { s.Needs.Memory = 16 << 20 })
	if end := wantEnd(t, start(t, newAgent(t), order), Exited, 137); end.Exit.Limit != scheduler.MemoryLimit {
		t.Errorf("exit = %+v", end.Exit)
	}
}

func TestGuardsAreReused(t *testing.T) {
	a, guards := newAgent(t), map[string]bool{}
	for range 30 {
		r := start(t, a, shell(`echo $PPID`))
		wantEnd(t, r, Exited, 0)
		guards[read(r.LogPath())] = true
		check(t, r.Discard(bounded(t)))
	}
	if len(guards) > 4 {
		t.Errorf("30 tasks in a row took %d guards", len(guards))
	}
}

func BenchmarkShortTask(b *testing.B) {
	a := newAgent(b)
	for b.Loop() {
		r, err := a.Start(b.Context(), shell("", func(s *scheduler.Spec) { s.Command = []string{"true"} }), nil)
		check(b, err)
		<-r.Done()
		check(b, r.Discard(b.Context()))
	}
}

func TestRunFindsNothingOfTheOneWhoseHomeItHas(t *testing.T) {
	a := newAgent(t)
	first := start(t, a, shell("echo first; chmod 500 .; mkdir ../stray; touch ../stray/file $DROVER_PROGRESS"))
	wantEnd(t, first, Exited, 0)
	home, err := os.Stat(first.home)
	check(t, errors.Join(err, first.Discard(t.Context())))
	if len(a.homes.spare) != 1 {
		t.Fatal("its home was not kept")
	}

	second := start(t, a, shell("touch own; ls -A .. | grep -vx log; find . -perm -200"))
	wantEnd(t, second, Exited, 0)
	if same, err := os.Stat(second.home); err != nil || !os.SameFile(home, same) {
		t.Errorf("the home is another: %v", err)
	}
	if log := read(second.LogPath()); log != "record\nwork\n.\n./own\n" {
		t.Errorf("it found %q", log)
	}
}
