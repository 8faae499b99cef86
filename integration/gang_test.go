//go:build linux

package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/drover-sched/drover/actors/api"
)

func allRun(gang api.Task) bool { return gang.Counts["running"] == len(gang.Tasks) }

func memberOf(gang api.Task, rank int) string { return fmt.Sprint(gang.Tasks[rank].ID) }

// The members of the first attempt block for ever, as they would on a peer that is gone.
func TestGangRecoversFromTheLossOfANode(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--lease", "3s")
	agents := map[string]*daemon{}
	for _, name := range []string{"a", "b", "c"} {
		agents[name] = c.addAgent(name)
	}
	id := c.shell(`echo "attempt $DROVER_ATTEMPT: rank $DROVER_RANK of $DROVER_SIZE in $DROVER_GANG among $DROVER_PEERS"
		while [ ! -e `+c.path("go")+` ]; do sleep 0.2; done`, "--gang", "4", "--grace", "1s")
	contains(t, c.run("why", id), "4 members")
	if state := c.status(id).State; state != "pending" || len(c.processes("DROVER_GANG="+id)) > 0 {
		t.Fatalf("a gang of four is %s on three cores", state)
	}

	agents["d"] = c.addAgent("d")
	gang := c.await(id, "runs whole", allRun)
	for rank := range 4 {
		c.awaitOutput(fmt.Sprintf("attempt 1: rank %d of 4 in %s among 127.0.0.1,127.0.0.1,127.0.0.1,127.0.0.1", rank, id), "logs", id)
	}
	c.try("move", memberOf(gang, 0), "--to", "d").refused(t, 1)

	agents[string(gang.Tasks[2].Node)].powerOff()
	c.awaitState(id, "pending")
	if left := c.processes("DROVER_GANG=" + id); len(left) > 0 {
		t.Fatalf("the gang waits again, and its processes %v are alive", left)
	}
	contains(t, c.run("why", memberOf(gang, 0)), "lost rank 2")

	c.addAgent("e")
	c.await(id, "runs whole again", allRun)
	c.write("go", "")
	c.run("wait", id)
	last := strings.Count(c.run("logs", id), "rank 2 of 4")
	for rank := range 4 {
		contains(t, c.run("logs", memberOf(gang, rank)), fmt.Sprintf("attempt %d: rank %d of 4", max(last, 2), rank))
	}
}

func TestGangFailsAndIsCancelledAsOne(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("a", "--cores", "3")

	failing := c.shell(`[ $DROVER_RANK = 1 ] && exit 7; sleep 600`, "--gang", "3", "--retries", "1")
	if status := c.try("wait", failing).status; status != 1 {
		t.Errorf("wait exits with %d", status)
	}
	gang := c.status(failing)
	if culprit := gang.Tasks[1]; gang.State != "failed" || *culprit.ExitCode != 7 || culprit.Failures != 1 {
		t.Errorf("the gang is %s, and rank 1 is %+v", gang.State, culprit)
	}
	contains(t, gang.Tasks[0].Why, "rank 1 failed")

	id := c.shell("sleep 600", "--gang", "3")
	c.run("cancel", memberOf(c.await(id, "runs whole", allRun), 2))
	c.awaitState(id, "cancelled")
	if left := c.processes("DROVER_SIZE=3"); len(left) > 0 {
		t.Errorf("the processes %v are left", left)
	}

	c.try("submit", "--gang", "2", "--array", "1-3", "--", "true").refused(t, 2, "array")
	c.try("submit", "--spread", "--", "true").refused(t, 2, "--gang")
	c.try("submit", "--gang", "2", "--coupling", "movable", "--", "true").refused(t, 2, "checkpoint mode")
}

func TestSwapReplacesTheSlowestMember(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--policy", "swap:every=1s", "--lease", "8s")
	c.addAgent("a")
	c.addAgent("slow", "--speed", "0.01")
	c.addAgent("spare")
	id := c.shell(`trap exit TERM; echo "on $DROVER_NODE with $(wc -l < $DROVER_PEERS_FILE) peers"
		while [ ! -e `+c.path("go")+` ]; do sleep 0.2; done`,
		"--gang", "2", "--coupling", "movable", "--checkpoint", "files", "--estimate", "1h")
	gang := c.await(id, "has swapped", func(gang api.Task) bool { return gang.Moves > 0 && allRun(gang) })
	if nodes := []string{string(gang.Tasks[0].Node), string(gang.Tasks[1].Node)}; !slices.Equal(nodes, []string{"a", "spare"}) {
		t.Fatalf("the members are on %v", nodes)
	}
	c.awaitOutput("on spare with 2 peers", "logs", id)

	// The node that was replaced is the gang's spare now, and is free once the gang has ended.
	other := c.shell("true")
	contains(t, c.run("why", other), "no node")
	c.write("go", "")
	c.run("wait", id, other)
}

func TestContractMovesATaskThatStalls(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--policy", "contract:every=500ms", "--lease", "3s")
	c.addAgent("a", "--speed", "0.1")
	id := c.shell(`trap exit TERM; [ $DROVER_NODE = b ] && exit; echo 10% > $DROVER_PROGRESS; while :; do sleep 0.2; done`,
		"--checkpoint", "files", "--estimate", "1h")
	c.awaitState(id, "running")
	c.addAgent("b")
	c.run("wait", id)
	if task := c.status(id); task.Node != "b" || task.Moves != 1 {
		t.Errorf("it ended on %s after %d moves", task.Node, task.Moves)
	}
}

func TestCheckpointAndHealthPoliciesGuideARecovery(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--policy", "adaptive:every=1s+fault-index", "--lease", "3s")
	flaky, home := c.addAgent("flaky"), c.addAgent("home")
	flaky.powerOff()
	eventually(t, "the node is down", func() bool { return c.node("flaky").State == "down" })
	id := c.shell(`[ -e state ] && { echo "resumed on $DROVER_NODE"; exit; }; echo 1 > new; mv new state; sleep 600`,
		"--checkpoint", "files", "--atomic-file", "state")
	c.awaitState(id, "running")
	c.addAgent("sound")
	flaky.start()
	first := c.await(id, "has a checkpoint", func(task api.Task) bool { return len(task.Checkpoints) > 0 }).Checkpoints[0].ID
	c.await(id, "has another on another node", func(task api.Task) bool {
		return task.Checkpoints[0].ID != first && task.Checkpoints[0].Keeper != "home"
	})

	home.powerOff()
	c.run("wait", id)
	contains(t, c.run("logs", id), "resumed on sound") // first-fit would take flaky
}
