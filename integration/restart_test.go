//go:build linux

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/drover-sched/drover/actors"
	"github.com/drover-sched/drover/actors/api"
)

func TestARestartedAgentAdoptsItsTaskAndCanCancelIt(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a := c.addAgent("a")
	id := c.shell("echo started; sleep 1000 & wait")
	c.awaitOutput("started", "logs", id)

	a.kill()
	a.start()
	if task := c.status(id); task.State != "running" || task.Failures != 0 || len(c.processes("DROVER_TASK="+id)) == 0 {
		t.Fatalf("the task was not adopted: %+v", task)
	}
	c.run("cancel", id)
	c.awaitState(id, "cancelled")
	if left := c.processes("DROVER_TASK=" + id); len(left) > 0 {
		t.Errorf("processes %v outlive their cancelled task", left)
	}
	if log := c.run("logs", id); log != "started\n" {
		t.Errorf("the log is %q", log)
	}
}

func TestAnUpgradedAgentTakesOverATaskThatCannotMove(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a := c.addAgent("a")
	id := c.shell("echo started; " + c.untilGate() + "; echo done; exit 7")
	c.awaitOutput("started", "logs", id)
	a.stop()
	c.openGate()
	eventually(t, "the task ends without its agent", func() bool { return len(c.processes("DROVER_TASK="+id)) == 0 })
	a.start()
	c.try("wait", id).refused(t, 1, "status 7")
	if log := c.run("logs", id); log != "started\ndone\n" {
		t.Errorf("the log is %q", log)
	}
	c.run("wait", c.shell("true"))
}

func TestACancelledTaskHoldsItsRoomUntilNoDescendantIsLeft(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("a")
	c.write("child", "#!/bin/sh\ntrap '' TERM\necho $$ >> pids; echo deaf\nwhile :; do sleep 1; done\n")
	id := c.shell("(setsid ./child &); ./child; true", "--grace=500ms", "--cwd", ".")
	c.awaitOutput("deaf\ndeaf\n", "logs", id)
	next := c.shell(`for pid in $(cat pids); do [ ! -e /proc/$pid ] || exit 1; done`, "--cwd", ".")
	c.run("cancel", id)
	c.run("wait", next)
	if task, left := c.status(id), c.processes("DROVER_TASK="+id); task.State != "cancelled" || len(left) > 0 {
		t.Errorf("the task is %s, with the processes %v", task.State, left)
	}
}

func TestKillingTheServerLosesNoTaskAndRestartsNone(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("a", "--cores=4")
	const note = "echo $DROVER_TASK >> starts"
	acknowledged := []string{c.shell(note+"; "+c.untilGate(), "--cwd", ".")}
	c.awaitState(acknowledged[0], "running")

	var mu sync.Mutex
	var submitters sync.WaitGroup
	enough := make(chan struct{})
	for range 2 {
		submitters.Go(func() {
			for t.Context().Err() == nil {
				id, err := c.command("submit", "--cwd", ".", "--", "sh", "-c", note).Output()
				mu.Lock()
				if err == nil {
					acknowledged = append(acknowledged, strings.TrimSpace(string(id)))
				}
				mu.Unlock()
				select {
				case <-enough:
					return
				default:
				}
			}
		})
	}
	submitted := func() int {
		mu.Lock()
		defer mu.Unlock()
		return len(acknowledged)
	}
	for range 3 {
		goal := submitted() + 5
		eventually(t, "more tasks are submitted", func() bool { return submitted() >= goal })
		c.server.kill()
		c.server.start()
	}
	close(enough)
	submitters.Wait()

	c.openGate()
	c.run(append([]string{"wait"}, acknowledged...)...)
	starts := map[string]int{}
	for id := range strings.FieldsSeq(c.read("starts")) {
		starts[id]++
	}
	for _, id := range acknowledged {
		if starts[id]--; starts[id] != 0 {
			t.Errorf("task %s was not started once for each time that its id was given out", id)
		}
	}
}

func TestAServerThatStopsCleanlyFreezesNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t, shortLease)
	c.addAgent("a")
	id := c.shell("echo started; until [ -e gate ]; do sleep 0.1; done; sleep 4; touch done", "--cwd", ".")
	c.awaitOutput("started", "logs", id)
	c.server.stop()
	c.openGate()
	eventually(t, "the task outlasts its usual lease", func() bool {
		_, err := os.Stat(c.path("done"))
		return err == nil
	})
	c.server.start()
	c.run("wait", id)
}

func TestNohupKeepsAServerThroughALogout(t *testing.T) {
	t.Parallel()
	c := emptyCluster(t)
	server := c.command("server", "--dir=server", "--bind=127.0.0.1:0")
	nohup := exec.Command("nohup", server.Args...)
	nohup.Dir, nohup.Env = server.Dir, server.Env
	must(t, nohup.Start())
	defer nohup.Wait()         //nolint:errcheck // It is killed.
	defer nohup.Process.Kill() //nolint:errcheck // It may have ended.
	c.awaitOutput("NAME", "nodes")
	must(t, nohup.Process.Signal(syscall.SIGHUP))
	c.addAgent("a")
	c.run("wait", c.shell("sleep 0.5"))
}

func TestAForgottenTaskLeavesNothingAndNeverRunsAgain(t *testing.T) {
	t.Parallel()
	c := emptyCluster(t)
	c.server = c.addServer("server", "--config", c.write("server.yaml", "retention: 2s\n"))
	a := c.addAgent("a")
	id := c.shell("echo ran | tee -a result "+c.path("runs")+`; [ "$DROVER_RESUMED" ] || exit 85`, "--checkpoint=files", "--checkpoint-codes=85")
	eventually(t, "the task is forgotten", func() bool { return c.try("status", id).status == 2 })
	eventually(t, "its log, results and checkpoints are gone", func() bool {
		left := execute(t, exec.Command("find", c.path("server", "archive"), filepath.Join(a.dir, "store"), "-type", "f"))
		return left == result{}
	})

	c.run("drain", "a")
	c.server.kill()
	c.server.start()
	c.run("drain", "a", "--undo")
	if next := c.shell("touch next", "--cwd", "."); next == id {
		t.Errorf("the id %s is used again", id)
	}
	eventually(t, "a later task runs", func() bool {
		_, err := os.Stat(c.path("next"))
		return err == nil
	})
	if runs := c.read("runs"); runs != "ran\nran\n" {
		t.Errorf("the two stages of the task have left %q", runs)
	}
}

func TestADamagedJournalIsNamedAndRecovered(t *testing.T) {
	t.Parallel()
	const lostWord = "the-task-in-the-damaged-block"
	for name, damage := range map[string]func(journal []byte) []byte{
		"cut short": func(journal []byte) []byte { return journal[:strings.Index(string(journal), lostWord)] },
		"zeroed block": func(journal []byte) []byte {
			for at := 0; at >= 0; at = strings.Index(string(journal), lostWord) {
				if at > 0 {
					clear(journal[at&^4095:][:4096])
				}
			}
			return journal
		},
		"zeroed header": func(journal []byte) []byte {
			clear(journal[:4096])
			return journal
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			c.addAgent("a", "--cores=2")
			running := c.shell("echo started; " + c.untilGate())
			c.awaitOutput("started", "logs", running)
			for range 4 { // so that the pages before the damage are not written again
				c.run("wait", c.shell("true", "--name", strings.Repeat("x", 3000)))
			}
			lost := c.shell("echo "+lostWord, "--name", strings.Repeat("x", 3000))
			c.run("wait", lost)
			c.server.kill()

			path := c.path("server", "journal", "journal.db")
			journal, err := os.ReadFile(path)
			must(t, err)
			must(t, os.WriteFile(path, damage(journal), 0o600))
			c.try(c.server.args...).refused(t, 1, path, "damaged", "drover recover --dir "+c.server.dir)

			recovery := decode[actors.Recovery](t, c.run("recover", "--dir", c.server.dir, "--json"))
			c.server.start()
			if kept := c.try("status", lost).status == 0; !recovery.Damaged || kept != (name == "zeroed header") {
				t.Errorf("recovery: %+v; the last task was kept: %v", recovery, kept)
			}
			next := c.shell("echo new")
			c.openGate()
			c.run("wait", next)
			if log := c.run("logs", next); log != "new\n" || next != fmt.Sprint(recovery.NextID) {
				t.Errorf("the next task is %s, with the log %q", next, log)
			}
			if name != "cut short" { // which may take any page with it
				c.run("wait", running)
				if log := c.run("logs", running); log != "started\n" {
					t.Errorf("the running task has the log %q", log)
				}
			}
		})
	}
}

func TestALoneServerComesBackFromABackup(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("a")
	kept := c.shell("echo kept")
	c.run("wait", kept)
	journal := c.path("server", "journal")
	c.try("recover", "--dir", c.server.dir).refused(t, 1, "in use")
	c.server.stop()
	must(t, os.CopyFS(c.path("backup"), os.DirFS(journal)))
	c.server.start()
	lost := c.shell("echo lost; sleep 1000")
	c.awaitOutput("lost", "logs", lost)
	c.server.kill()

	must(t, os.RemoveAll(journal))
	c.try(c.server.args...).refused(t, 1, "missing", "drover recover")
	must(t, os.Rename(c.path("backup"), journal))
	contains(t, c.run("recover", "--dir", c.server.dir), "1 tasks")
	c.server.start()
	next := c.shell("echo next")
	c.run("wait", next)
	if logs := c.run("logs", kept) + c.run("logs", next); logs != "kept\nnext\n" {
		t.Errorf("the logs are %q", logs)
	}
	eventually(t, "the forgotten task is stopped", func() bool { return len(c.processes("DROVER_TASK="+lost)) == 0 })
	c.run("export", "run")
	c.run("check", "run")
}

func (c *cluster) servers() []api.ServerState {
	c.t.Helper()
	return decode[[]api.ServerState](c.t, c.run("servers", "--json"))
}

// threeServers starts a cluster whose first server leads.
func threeServers(t *testing.T) (c *cluster, second, third *daemon) {
	c = newCluster(t)
	join := "--join=" + c.path("server", "server.key")
	second, third = c.addServer("second", join), c.addServer("third", join)
	for _, server := range []string{"server", "second", "third"} {
		eventually(t, "the key files list three servers", func() bool {
			key := c.read(server, "user.key")
			return strings.Contains(key, c.server.host+":") && strings.Contains(key, second.host+":") && strings.Contains(key, third.host+":")
		})
	}
	return c, second, third
}

func TestThreeServersSurviveTheLossOfOne(t *testing.T) {
	t.Parallel()
	c, _, _ := threeServers(t)
	c.addAgent("a", "--cores=2")
	c.write("input", "carried\n")
	finished := c.shell("tee result < input", "--input=input")
	c.run("wait", finished)
	running := c.count()
	waiting := c.shell("cat input", "--input=input", "--after", running)

	c.server.kill()
	must(t, os.RemoveAll(c.path("server", "journal")))
	c.run("fetch", finished, "out")
	c.finishCounting(running, "a")
	c.run("wait", waiting)
	if got := c.read("out", "result") + c.run("logs", finished) + c.run("logs", waiting); got != strings.Repeat("carried\n", 3) {
		t.Errorf("result and logs: %q", got)
	}

	c.server.start() // without its journal, it must not found a cluster of its own
	eventually(t, "one server leads and two follow", func() bool {
		table := c.run("servers")
		return strings.Count(table, api.Leader) == 1 && strings.Count(table, api.Follower) == 2
	})
	c.run("wait", finished, c.shell("true"))
}

func TestServersThatAreGoneForGoodCanBeLeftBehind(t *testing.T) {
	t.Parallel()
	c, second, third := threeServers(t)
	c.addAgent("a")
	id := c.count()
	third.kill()
	gone := slices.DeleteFunc(c.servers(), func(s api.ServerState) bool { return s.State != api.Unreachable })
	if len(gone) != 1 {
		t.Fatalf("unreachable: %v", gone)
	}
	c.try("servers", "--remove", gone[0].ID).refused(t, 1, "server.key")
	c.run("servers", "--remove", gone[0].ID, "--key", c.path("server", "server.key"))
	eventually(t, "two servers are left", func() bool { return len(c.servers()) == 2 })

	second.kill()
	c.server.kill()
	c.run("recover", "--dir", c.server.dir)
	c.server.start()
	c.finishCounting(id, "a")
}

func TestTwoAgentsCannotShareADirectoryOrAName(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a := c.addAgent("a")
	c.try(append(slices.Clone(a.args), "--name=b")...).refused(t, 1, "another agent", "--dir")
	twin := c.newAgent("twin", "--name=a")
	twin.ready = "holds the name a"
	twin.start()
	c.run("wait", c.shell("true"))
}
