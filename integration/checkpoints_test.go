//go:build linux

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/checkpoint/criu"
)

// tally is a task of testdata/counter.
type tally struct {
	*cluster
	id string
}

// mark is a step that some copy of the task has taken.
type mark struct {
	step int
	node string
}

func buildCounter(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "counter")
	execute(t, exec.Command("go", "build", "-o", path, "./testdata/counter")).succeeded(t)
	return path
}

func (c *cluster) tally(counter, mode string, flags ...string) tally {
	c.t.Helper()
	must(c.t, os.Mkdir(c.path("marks"), 0o777))
	args := append([]string{"--checkpoint", mode, "--output", "result", "--output", "lines"}, flags...)
	task := tally{c, c.submit(append(args, "--", counter, mode, c.path("marks"))...)}
	task.advance()
	return task
}

// marks are in order of time.
func (task tally) marks() (marks []mark) {
	links, _ := filepath.Glob(task.path("marks", "[0-9]*"))
	for _, link := range links {
		text, err := os.Readlink(link)
		must(task.t, err)
		step, node, _ := strings.Cut(text, " ")
		number, _ := strconv.Atoi(step)
		marks = append(marks, mark{number, node})
	}
	return marks
}

// advance waits for a few more steps, and returns the last.
func (task tally) advance() mark {
	task.t.Helper()
	before := len(task.marks())
	eventually(task.t, "the task takes steps", func() bool { return len(task.marks()) > before+2 })
	marks := task.marks()
	return marks[len(marks)-1]
}

// awaitCheckpoint waits for one that was begun after the call.
func (task tally) awaitCheckpoint() {
	task.t.Helper()
	for range 3 {
		before := task.status(task.id).Checkpoints
		task.await(task.id, "has a new checkpoint", func(now api.Task) bool {
			return len(now.Checkpoints) > 0 && (len(before) == 0 || now.Checkpoints[0].ID != before[0].ID)
		})
	}
}

// finish requires the file and the log of an undisturbed run.
func (task tally) finish() {
	task.t.Helper()
	task.write("marks/stop", "")
	task.run("wait", task.id)
	task.run("fetch", task.id, "fetched")
	steps, err := strconv.Atoi(task.read("fetched", "result"))
	must(task.t, err)
	var want strings.Builder
	for step := range steps {
		fmt.Fprintln(&want, step+1)
	}
	for what, got := range map[string]string{"file": task.read("fetched", "lines"), "log": task.run("logs", task.id)} {
		if got != want.String() {
			task.t.Errorf("the %s is not 1 to %d: %s", what, steps, strings.Fields(got))
		}
	}
}

func TestCheckpointsCarryATaskPastTheLossOfItsNode(t *testing.T) {
	t.Parallel()
	counter, all := buildCounter(t), trials{t: t}
	defer all.Wait()
	for _, mode := range []string{"live", "files", "criu"} {
		all.run("after a move/"+mode, func(t *testing.T) { testLossAfterAMove(t, counter, mode) })
	}
	all.run("evicted before its result exists", func(t *testing.T) {
		c := newCluster(t)
		c.addAgent("a")
		task := c.tally(counter, "live")
		c.run("drain", "a")
		c.awaitState(task.id, "parked")
		before := len(task.marks())
		c.addAgent("b")
		task.advance()
		if got := task.marks()[before]; got != (mark{before + 1, "b"}) {
			t.Errorf("after step %d came %v", before, got)
		}
		task.finish()
	})
	for name, fail := range map[string]func(*daemon){"alone": (*daemon).kill, "with its worker": (*daemon).powerOff} {
		all.run("an agent that died "+name+" starts nothing from its records", func(t *testing.T) {
			c := newCluster(t, "--lease", "2s")
			a := c.addAgent("a")
			task := c.tally(counter, "live", "--every", "200ms")
			c.addAgent("b")
			c.await(task.id, "has a checkpoint on b", func(now api.Task) bool { return len(now.Checkpoints) > 0 && now.Checkpoints[0].Keeper == "b" })
			fail(a)
			eventually(t, "it runs on b", func() bool { return task.advance().node == "b" })
			a.start()
			eventually(t, "the old copy is gone", func() bool { return len(c.processes("DROVER_NODE=a")) == 0 })
			task.advance()
			task.finish()
			left := false
			for _, m := range task.marks() {
				if left = left || m.node == "b"; left && m.node == "a" {
					t.Fatalf("a took step %d after b had begun", m.step)
				}
			}
		})
	}
}

func testLossAfterAMove(t *testing.T, counter, mode string) {
	var flags []string
	if mode == "criu" {
		if err := criu.Check(t.Context()); err != nil {
			t.Skip(err)
		}
		flags = []string{"--criu=true"}
	}
	c := newCluster(t)
	c.addAgent("a", flags...)
	task := c.tally(counter, mode, "--every", "300ms")
	b := c.addAgent("b", flags...)
	eventually(t, "it has moved", func() bool { return c.try("move", task.id, "--to", "b").status == 0 })
	moved := task.advance()
	task.awaitCheckpoint()
	task.advance()
	b.powerOff()
	before := len(task.marks())
	b.start() // back without the task, which saves waiting for its lease
	task.advance()
	if resumed := task.marks()[before]; resumed.step <= moved.step {
		t.Errorf("it resumed at step %d, though it had a checkpoint from after step %d", resumed.step, moved.step)
	}
	task.finish()
}

// None of these saves when it is stopped, and each needs more than one interval.
func TestAFilesTaskThatNeverSavesStillFinishes(t *testing.T) {
	t.Parallel()
	for name, task := range map[string]struct{ script, grace string }{
		"dies of its signal":    {"sleep 1", "1m"},
		"ends within its grace": {"trap '' TERM; sleep 1; echo $$ >> result", "1m"},
		"outlives its grace":    {"trap '' TERM; sleep 1; echo $$ >> result", "100ms"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			c.addAgent("a")
			id := c.shell(task.script, "--checkpoint=files", "--every=100ms", "--grace="+task.grace)
			c.awaitState(id, "succeeded")
		})
	}
}
