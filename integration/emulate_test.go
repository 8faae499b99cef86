//go:build linux

package integration

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/drover-sched/drover/checkpoint/criu"
	"github.com/drover-sched/drover/emulator"
)

// The first burst of the built-in scenario, in about six seconds.
var shortBuiltin = []string{"emulate", "--first=8", "--speedup=1500", "--json"}

// gated runs until its desk holds the file "open".
const gated = `
private: 2
public: 0
workload:
  tasks:
    - job: {command: [sh, -c, 'until [ -e "$TMPDIR/../open" ]; do sleep 0.05; done; echo through']}
`

// endless keeps two workers busy for an hour.
const endless = "private: 2\npublic: 0\nworkload: {tasks: [{count: 2, runtime: 1h}]}\n"

// desk is where experiments run: a working directory and a temporary one that any
// user may write. Every process of the process fleet has the latter in its environment.
type desk struct {
	t        *testing.T
	dir, tmp string
	as       syscall.SysProcAttr
}

func newDesk(t *testing.T) *desk {
	dir, err := os.MkdirTemp("", "drover-desk-")
	must(t, err)
	d := &desk{t: t, dir: dir, tmp: filepath.Join(dir, "tmp")}
	must(t, os.Mkdir(d.tmp, 0o777))
	must(t, os.Chmod(d.tmp, 0o777))
	must(t, os.Chmod(dir, 0o777))
	t.Cleanup(func() {
		killUntilGone(t, func() []int { return d.processes("") })
		must(t, os.RemoveAll(dir))
	})
	return d
}

func (d *desk) write(name, text string) string {
	must(d.t, os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o644))
	return name
}

func (d *desk) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = d.dir, append(os.Environ(), "TMPDIR="+d.tmp), new(d.as)
	return cmd
}

func (d *desk) try(args ...string) result { return execute(d.t, d.command(args...)) }

// processes returns those of the desk's runs whose command line has a word.
func (d *desk) processes(word string) []int {
	return processesWhere(func(dir string) bool {
		env, _ := os.ReadFile(dir + "/environ")
		args, _ := os.ReadFile(dir + "/cmdline")
		return bytes.Contains(env, []byte("TMPDIR="+d.tmp+"\x00")) && bytes.Contains(args, []byte(word))
	})
}

func (d *desk) fleets() []string {
	homes, err := filepath.Glob(filepath.Join(d.tmp, "*"))
	must(d.t, err)
	return homes
}

func (d *desk) requireClean() {
	d.t.Helper()
	if pids, files := d.processes(""), d.fleets(); len(pids)+len(files) > 0 {
		d.t.Errorf("left behind: the processes %v and the files %v", pids, files)
	}
}

// background is a run in a process group of its own, as in a terminal.
type background struct {
	*exec.Cmd
	stdout, stderr strings.Builder
}

func (d *desk) start(args ...string) *background {
	b := &background{Cmd: d.command(args...)}
	b.Stdout, b.Stderr, b.SysProcAttr.Setpgid = &b.stdout, &b.stderr, true
	must(d.t, b.Start())
	return b
}

func (b *background) end() result {
	_ = b.Wait() // the status says it
	return result{b.stdout.String(), b.stderr.String(), b.ProcessState.ExitCode()}
}

func (b *background) interrupt() result {
	_ = syscall.Kill(-b.Process.Pid, syscall.SIGINT) // if it has ended, the status says so
	return b.end()
}

func (d *desk) awaitWorkers() {
	eventually(d.t, "two workers run", func() bool { return len(d.processes("\x00worker\x00")) == 2 })
}

// emulated is the part of a summary that tests read.
type emulated struct {
	Tasks, Completed, Moves, Faults int
	emulator.Verdict
	Predicted, Instant struct{ Completed int }
}

func requireBuiltinResult(t *testing.T, r result) {
	t.Helper()
	got := decode[emulated](t, r.succeeded(t))
	if got.Completed != 8 || got.Moves == 0 || got.WrongResults+got.Violations != 0 || got.Predicted.Completed != 8 || got.Instant.Completed != 8 {
		t.Errorf("the summary is %+v", got)
	}
}

const cutOff = `
private: 2
public: 0
lease: 1m
workload: {tasks: [{count: 2, runtime: 2s}]}
faults: [{at: 500ms, kind: partition, node: private-1, for: 300ms}]
`

func TestTheBuiltinScenarioRunsForAnyUserAndLeavesNothing(t *testing.T) {
	t.Parallel()
	users := map[string]*syscall.Credential{"this user": nil}
	if os.Geteuid() == 0 {
		users["an ordinary user"] = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	for name, user := range users {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.as.Credential = user
			requireBuiltinResult(t, d.try(shortBuiltin...))
			for _, file := range []string{"summary.json", "history.jsonl", "tasks.csv", "moves.csv", "report.html"} {
				_, err := os.Stat(filepath.Join(d.dir, "drover-run", file))
				must(t, err)
			}
			d.requireClean()

			cut := d.try("emulate", d.write("cut.yaml", cutOff), "--json")
			if strings.Contains(cut.stderr, "need namespaces") {
				t.Skip(cut.stderr)
			}
			if got := decode[emulated](t, cut.succeeded(t)); got.Faults != 1 {
				t.Errorf("the summary is %+v", got)
			}
			d.requireClean()
		})
	}
}

func TestWithoutNamespacesOnlyTheirFaultsAreRefused(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	// A user who has no id in their namespace may make no other.
	if d.as.Cloneflags = syscall.CLONE_NEWUSER; d.command("--help").Run() != nil {
		t.Skip("this kernel gives this user no user namespace")
	}
	requireBuiltinResult(t, d.try(shortBuiltin...))
	d.try("emulate", d.write("cut.yaml", cutOff)).refused(t, 1, "need namespaces", "run as root")
	d.requireClean()
}

func TestBadExperimentsAreRefusedInOneLine(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.try("emulate", "--trace=missing.swf").refused(t, 2, "missing.swf", "no such file", "give an SWF log")
	d.try("emulate", "--trace", d.write("bad.swf", "1 0 0 soon 1 -1 -1 1 -1 -1 1 1 1 1 1 1 -1 -1\n")).refused(t, 2, "bad.swf", "soon")
	d.try("emulate", "--policy=lottery").refused(t, 2, "lottery", "fcfs-fr")
	d.try("emulate", "--private=300").refused(t, 2, "limit", "drover simulate")
	d.try("emulate", d.write("input.yaml", "workload: {tasks: [{job: {command: [cat], inputs: [gone.txt]}}]}")).refused(t, 2, "gone.txt", "check the path")
	d.try("emulate", d.write("image.yaml", "image: mine\n"+endless), "--fleet=process").refused(t, 1, "mine", "--fleet docker")

	absent := d.command("emulate", "--fleet=docker")
	absent.Env = append(absent.Env, "DOCKER_HOST=unix://"+filepath.Join(d.dir, "absent.sock"))
	execute(t, absent).refused(t, 1, "no Docker engine", "absent.sock", "process fleet")
	d.requireClean()
}

func TestARunThatFailsLeavesNothing(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	run := d.start("emulate", d.write("endless.yaml", endless))
	d.awaitWorkers()
	must(t, syscall.Kill(d.processes("\x00server\x00")[0], syscall.SIGKILL))
	if r := run.end(); r.status != 1 || !strings.Contains(r.stderr, "died of SIGKILL") {
		t.Errorf("%+v", r)
	}
	d.requireClean()
}

func TestCtrlCLeavesNothing(t *testing.T) {
	t.Parallel()
	for name, awaited := range map[string]string{"as nodes start": "\x00agent\x00", "as workers run": "\x00worker\x00"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			run := d.start("emulate", d.write("endless.yaml", endless))
			eventually(t, "the run is under way", func() bool { return len(d.processes(awaited)) > 0 })
			if r := run.interrupt(); r.status != 1 || !strings.HasSuffix(r.stderr, "drover: interrupted\n") {
				t.Errorf("%+v", r)
			}
			d.requireClean()
		})
	}
}

func TestAKilledRunLeavesNoProcessAndTheNextRemovesItsFiles(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	run := d.start("emulate", d.write("endless.yaml", endless))
	d.awaitWorkers()
	must(t, run.Process.Kill())
	run.end()
	eventually(t, "its processes are gone", func() bool { return len(d.processes("")) == 0 })
	if len(d.fleets()) != 1 {
		t.Fatalf("the killed run has left %v", d.fleets())
	}
	requireBuiltinResult(t, d.try(shortBuiltin...))
	d.requireClean()
}

func TestTearingDownOneRunLeavesAnotherUndisturbed(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	first := d.start("emulate", d.write("endless.yaml", endless))
	d.awaitWorkers()
	second := d.start("emulate", d.write("gated.yaml", gated), "--json")
	eventually(t, "the second is busy", func() bool { return len(d.processes("echo through")) > 0 })
	first.interrupt()
	if len(d.processes("\x00worker\x00")) > 0 || len(d.fleets()) != 1 {
		t.Errorf("after the first has ended, there are %v", d.fleets())
	}
	d.write("open", "")
	if got := decode[emulated](t, second.end().succeeded(t)); got.Completed != 1 {
		t.Errorf("the summary is %+v", got)
	}
	d.requireClean()
}

func TestOwnProgramsThatCannotPassAreCaught(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ task, want string }{
		"a move changes its log": {
			`{job: {command: 'echo start; sleep 4; echo done', resume: 'echo again', checkpoint: files}, moves: [{log: start}]}`,
			`where the unmoved run printed "done"`,
		},
		"a move changes its file": {
			`{job: {command: 'echo start; sleep 4; echo 1 > out', resume: 'echo 2 > out', outputs: [out], checkpoint: files}, moves: [{log: start}]}`,
			`its file "out" differs`,
		},
		"its line never comes":  {`{job: {command: 'echo hello', checkpoint: files}, moves: [{log: goodbye}]}`, `no line of its log matched "goodbye"`},
		"it ends before a move": {`{job: {command: 'echo hello', checkpoint: files}, moves: [{at: 1h}]}`, "the task had ended"},
		"it fails unmoved":      {`{job: {command: 'echo no licence; exit 3'}}`, `its last line is "no licence"`},
		"it has no output":      {`{job: {command: 'echo hello'}, compare_lines: result}`, "no output to compare"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			r := d.try("emulate", d.write("own.yaml", "private: 2\npublic: 0\nworkload: {tasks: ["+c.task+"]}"))
			if r.status != 1 || !strings.Contains(r.stderr, c.want) {
				t.Errorf("want status 1 and %q, got %+v", c.want, r)
			}
			d.requireClean()
		})
	}
}

func (d *desk) measure(points int, flags ...string) (m emulator.Measurement) {
	d.t.Helper()
	m = decode[emulator.Measurement](d.t, d.try(append([]string{"measure", "--state=2MiB", "--hot=64KiB", "--moves=2", "--json"}, flags...)...).succeeded(d.t))
	if len(m.Points) != points || m.Moves != 2*points || m.WrongResults+m.Violations != 0 || m.Downtime.P50 <= 0 {
		d.t.Fatalf("the summary is %+v", m)
	}
	d.requireClean()
	return m
}

func TestMeasureInEachMode(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"live", "files", "criu"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			if mode == "criu" {
				if err := criu.Check(context.Background()); err != nil {
					t.Skip(err)
				}
			}
			d := newDesk(t)
			d.measure(1, "--mode", mode)
			moves, err := os.ReadFile(filepath.Join(d.dir, "drover-run", "moves.csv"))
			must(t, err)
			contains(t, string(moves), ","+mode+",")
		})
	}
}

func TestMeasureWithoutCRIUSaysSo(t *testing.T) {
	t.Parallel()
	cmd := newDesk(t).command("measure", "--mode=criu")
	cmd.Env = append(cmd.Env, "PATH=")
	if r := execute(t, cmd); r.status != 1 || !strings.Contains(r.stderr, "criu does not work on") {
		t.Errorf("%+v", r)
	}
}

func TestMeasureOverASlowLinkWithTheHashTracker(t *testing.T) {
	t.Parallel()
	m := newDesk(t).measure(1, "--link=80Mbit", "--rtt=40ms", "--tracker=hash")
	// The state takes 210 ms on the wire, and the last frame half a round trip.
	if m.Tracker != "hash" || m.Total.P50 < 210 || m.Downtime.P50 < 20 {
		t.Errorf("the summary is %+v", m)
	}
}
