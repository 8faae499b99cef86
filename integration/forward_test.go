//go:build linux

package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/drover-sched/drover/actors/api"
)

// neighbours returns a cluster whose only core is taken, and the peer that it forwards to.
func neighbours(t *testing.T) (home, peer *cluster) {
	peer, home = newCluster(t), emptyCluster(t)
	peer.addAgent("far")
	config := home.write("server.yaml", fmt.Sprintf("policy: p2p\npeers:\n  - {name: physics, key: %q, every: 100ms}\n", peer.path("server", "user.key")))
	home.server = home.addServer("server", "--config", config)
	home.addAgent("near")
	home.awaitState(home.shell("sleep 600"), "running")
	return home, peer
}

func TestForwardedTaskLooksAsIfItRanAtHome(t *testing.T) {
	t.Parallel()
	home, peer := neighbours(t)
	gate := home.path("gate")
	id := home.shell(fmt.Sprintf(`cat words; until [ -e %q ]; do sleep 0.05; done; echo "on $DROVER_NODE" | tee result`, gate),
		"--input", home.write("words", "from home\n"))
	if task := home.awaitState(id, "running"); task.Node != "physics/far" {
		t.Errorf("it runs on %q", task.Node)
	}
	home.awaitOutput("from home", "logs", id)
	contains(t, home.run("why", id), "forwarded to the cluster physics", "there it is running")

	// Neither server's death may run it twice or lose its outcome.
	home.server.kill()
	peer.server.kill()
	home.server.start()
	peer.server.start()
	home.write("gate", "")
	if log := home.run("logs", "-f", id); log != "from home\non far\n" {
		t.Errorf("log = %q", log)
	}
	home.run("wait", id)
	home.run("fetch", id, "out")
	if got := home.read("out", "result"); got != "on far\n" {
		t.Errorf("result = %q", got)
	}
	if there := decode[[]api.Task](t, peer.run("status", "--json")); len(there) != 1 {
		t.Errorf("the peer has %d tasks", len(there))
	}
	home.run("export", "history")
	home.run("check", "history")
}

func TestForwardedTasksFailAndAreCancelledAsAtHome(t *testing.T) {
	t.Parallel()
	home, peer := neighbours(t)
	array := home.shell("exit $DROVER_INDEX", "--array", "3,4")
	for _, member := range home.awaitState(array, "failed").Tasks {
		if *member.ExitCode != member.Member.Index || member.Node != "physics/far" {
			t.Errorf("index %d exited with %d on %s", member.Member.Index, *member.ExitCode, member.Node)
		}
	}

	id := home.shell("sleep 600", "--env", "FORWARDED=1")
	home.awaitState(id, "running")
	home.run("cancel", id)
	home.awaitState(id, "cancelled")
	if left := peer.processes("FORWARDED=1"); len(left) > 0 {
		t.Errorf("processes %v are left", left)
	}
}

func TestTaskThatAPeerRefusesWaitsAtHome(t *testing.T) {
	t.Parallel()
	home, _ := neighbours(t)
	id := home.shell("echo $DROVER_NODE", "--label", "site=home", "--queue-anyway")
	eventually(t, "the peer has refused it", func() bool { return strings.Contains(home.server.log(), "physics refused it") })
	home.addAgent("labelled", "--label", "site=home")
	home.run("wait", id)
	contains(t, home.run("logs", id), "labelled")
}
