//go:build linux

package integration

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/checkpoint/criu"
)

func TestAFilesTaskMovesWithOneWholeLog(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("a")
	id := c.count()
	c.addAgent("b")
	c.addAgent("c")
	var followed bytes.Buffer
	follower := c.command("logs", "-f", id)
	follower.Stdout = &followed
	must(t, follower.Start())

	contains(t, c.run("move", id, "--to", "b"), "moved from a to b")
	c.awaitOutput("on b", "logs", id)
	c.try("move", id, "--to", "b").refused(t, 1, "already runs on b")
	c.run("move", id, "--to", "c")
	c.finishCounting(id, "a", "b", "c")
	contains(t, c.run("why", id), "moved from a to b", "moved from b to c", "a user asked")
	if err := follower.Wait(); err != nil || followed.String() != c.run("logs", id) {
		t.Errorf("logs -f has ended with %v, after:\n%s", err, &followed)
	}
}

func TestAMoveKeepsTheDirectoryAsItWas(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("a")
	c.write("doomed", "an input that the task deletes when it is stopped")
	const describe = `stat -c '%n %F %a %s %Y' old sparse deep/er; readlink link; ls; [ $(du -k sparse | cut -f1) -lt 999 ] && echo holes`
	id := c.shell(`
		echo x > old; chmod 640 old; touch -d 2001-02-03 old; ln -s /etc/passwd link; truncate -s 1G sparse; mkdir -pm 750 deep/er
		trap "rm doomed; `+strings.ReplaceAll(describe, "$", `\$`)+`; echo; exit" TERM
		echo ready; sleep 1000 & wait`, "--checkpoint=files", "--input=doomed", "--resume", describe, "--output=old")
	c.awaitOutput("ready", "logs", id)
	c.addAgent("b")
	c.run("move", id, "--to", "b")
	c.run("wait", id)
	before, after, _ := strings.Cut(strings.TrimPrefix(c.run("logs", id), "ready\n"), "\n\n")
	if before+"\n" != after || strings.Contains(after, "doomed") || !strings.Contains(after, "holes") {
		t.Errorf("before the move:\n%s\nand after it:\n%s", before, after)
	}
}

func TestAHalfWrittenCheckpointIsNeverResumed(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("a")
	id := c.shell(`[ -e half ] && exit 9; trap 'touch half; sleep 1000' TERM; echo ready; `+c.untilGate(), "--checkpoint=files", "--grace=300ms")
	c.awaitOutput("ready", "logs", id)
	c.addAgent("b")
	c.try("move", id, "--to", "b").refused(t, 1, "--grace")
	c.openGate()
	c.run("wait", id)
}

func TestDrainMovesWhatCanMoveAndWaitsForTheRest(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("a", "--cores=2")
	fixed, movable := c.shell(c.untilGate()), c.count()
	c.addAgent("b")
	c.run("drain", "a")
	c.awaitOutput("on b", "logs", movable)
	if task, node := c.status(fixed), c.node("a"); task.State != "running" || node.State != "draining" {
		t.Errorf("the fixed task is %s, and its node %s", task.State, node.State)
	}
	contains(t, c.run("why", movable), "a is being drained")
	c.finishCounting(movable, "a", "b")
	c.run("wait", fixed)
	c.awaitNode("a", "drained")
}

func TestAnExitAfterOurStopIsNoSuccess(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("a")
	id := c.count()
	c.run("drain", "a")
	c.awaitState(id, "parked")
	contains(t, c.run("why", id), "being drained", "out of service", "add a node")
	c.addAgent("b")
	c.finishCounting(id, "a", "b")
}

func TestTERMToAnAgentSavesItsTasksFirst(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a := c.addAgent("a")
	id := c.count()
	b := c.addAgent("b")
	a.stop() // there is room, so the task moves
	c.awaitOutput("on b", "logs", id)
	b.stop() // there is none, so it is parked
	c.awaitState(id, "parked")
	b.start()
	c.awaitState(id, "running")
	c.finishCounting(id, "a", "b")
}

// checkpointedElsewhere starts the counter on a, which is lost once the node keeper has two of its checkpoints.
func checkpointedElsewhere(t *testing.T) (c *cluster, keeper *daemon, task api.Task) {
	c = newCluster(t, shortLease)
	keeper = c.addAgent("keeper")
	a := c.addAgent("a", "--label=fit=yes")
	id := c.count("--every=500ms", "--label=fit=yes")
	c.await(id, "has two checkpoints", func(task api.Task) bool {
		return len(task.Checkpoints) == 2 && task.Checkpoints[1].Keeper == "keeper"
	})
	a.powerOff()
	c.awaitNode("a", "down")
	return c, keeper, c.status(id)
}

func TestATaskResumesFromItsCheckpointWhenItsNodeIsLost(t *testing.T) {
	t.Parallel()
	c, keeper, task := checkpointedElsewhere(t)
	id := fmt.Sprint(task.ID)
	keeper.kill()
	c.awaitNode("keeper", "down")
	c.addAgent("b", "--label=fit=yes")
	c.awaitOutput("waits for its checkpoint on keeper", "why", id)
	keeper.start()
	c.finishCounting(id, "a", "b")

	c.run("export", "run")
	c.run("check", "run")
}

func TestADamagedCheckpointFallsBackToTheOneBefore(t *testing.T) {
	t.Parallel()
	c, keeper, task := checkpointedElsewhere(t)
	newest := task.Checkpoints[0].ID
	must(t, os.Truncate(filepath.Join(keeper.dir, "store", fmt.Sprint(task.ID), fmt.Sprintf("%d-%d.gen", newest.Epoch, newest.Number)), 40))
	b := c.addAgent("b", "--label=fit=yes")
	c.finishCounting(fmt.Sprint(task.ID), "a", "b")
	contains(t, b.log(), "a checkpoint could not be restored")
}

func TestWholeProcessesMoveInCRIUMode(t *testing.T) {
	t.Parallel()
	if err := criu.Check(context.Background()); err != nil {
		t.Skip(err)
	}
	sources, err := filepath.Abs("testdata/count")
	must(t, err)
	// Each gives a shell command that makes the program ./count.
	for language, recipe := range map[string]string{
		"C":      "cc -o count " + sources + "/count.c",
		"Go":     "go build -o count " + sources + "/count.go",
		"Python": "{ python3 -c 'import sys; print(\"#!\" + sys.executable)'; cat " + sources + "/count.py; } > count; chmod +x count",
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			build := exec.Command("sh", "-ec", recipe)
			build.Dir = c.dir
			execute(t, build).succeeded(t)
			c.addAgent("a", "--criu")
			id := c.submit("--checkpoint=criu", "--", "./count", c.path("gate"))
			c.addAgent("b", "--criu")
			for _, to := range []string{"b", "a"} {
				c.awaitGrowth(id)
				c.run("move", id, "--to", to)
			}
			c.awaitGrowth(id)
			// The process keeps its environment, and its count is in memory alone.
			c.finishCounting(id, "a")
			if task := c.status(id); task.Moves != 2 {
				t.Errorf("status: %+v", task)
			}
		})
	}
}

// awaitGrowth waits until a task has written more.
func (c *cluster) awaitGrowth(id string) {
	c.t.Helper()
	before := len(c.run("logs", id))
	eventually(c.t, "the log of task "+id+" grows", func() bool { return len(c.run("logs", id)) > before })
}

func TestMeasureAndExportFeedTheSimulator(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("a")
	c.addAgent("b")
	type figures struct {
		Moves        int `json:"moves"`
		WrongResults int `json:"wrong_results"`
	}
	measured := decode[figures](t, c.run("measure", "--from=a", "--to=b", "--program", binary, "--state=2MiB", "--dirty-rate=1MiB", "--moves=2", "--out=measured", "--json"))
	exported := decode[figures](t, c.run("export", "exported", "--json"))
	if measured != (figures{Moves: 2}) || exported.Moves != 3 {
		t.Errorf("measured %+v and exported %+v", measured, exported)
	}
	c.write("trace.swf", "1 0 0 100 1 -1 -1 1 -1 -1 1 1 1 1 1 1 -1 -1\n2 1 0 9000 1 -1 -1 1 -1 -1 1 1 1 1 1 1 -1 -1\n")
	for _, dir := range []string{"measured", "exported"} {
		c.run("check", dir)
		contains(t, c.run("simulate", "trace.swf", "--private=1", "--policy=fcfs-fr", "--delays", dir), "3 measured moves")
	}
	c.try("export", "server").refused(t, 2, "not empty")
	c.try("measure", "--from=a", "--to=moon").refused(t, 2, "moon")
}
