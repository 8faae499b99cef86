//go:build linux

package integration

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/drover-sched/drover/actors/api"
)

func TestAJobFileBringsInputsAndTakesOutputs(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a := c.addAgent("a", "--cores=2")
	c.write("job/data/wanted", "one\n")
	c.write("job/data/scratch.tmp", "two\n")
	c.write("job/job.yaml", `
name: survey
command: cat data/* > result; echo $WORD $OMP_NUM_THREADS $DROVER_NODE $DROVER_TASK ${SECRET-none} ${DROVER_KEY-none}; touch litter; exit 3
env: {WORD: 007}
inputs: data
exclude: "*.tmp"
outputs: result
cores: 2
success_codes: 3
`)
	submit := c.command("submit", "job/job.yaml")
	submit.Env = append(submit.Env, "SECRET=mine")
	id := strings.TrimSpace(execute(t, submit).succeeded(t))
	c.run("wait", id)
	if task := c.status(id); task.Name != "survey" || *task.ExitCode != 3 || task.Node != "a" {
		t.Errorf("status: %+v", task)
	}

	a.powerOff()
	must(t, os.RemoveAll(a.dir))
	c.run("fetch", id, "out")
	if files, _ := os.ReadDir(c.path("out")); len(files) != 1 || c.read("out", "result") != "one\n" {
		t.Errorf("fetched %v, with the result %q", files, c.read("out", "result"))
	}
	if log, want := c.run("logs", id), "007 2 a "+id+" none none\n"; log != want {
		t.Errorf("the log is %q, want %q", log, want)
	} else if logs := decode[[]struct{ Log string }](t, c.run("logs", id, "--json")); len(logs) != 1 || logs[0].Log != want {
		t.Errorf("as JSON, the logs are %q", logs)
	}
}

func TestTasksGoWhereTheirNeedsAreMet(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("plain")
	c.addAgent("big", "--cores=3", "--gpus=2", "--label=disk=ssd")
	c.addAgent("rented", "--pool=cloud")
	for flag, node := range map[string]string{"--label=disk=ssd": "big", "--cores=2": "big", "--pool=cloud": "rented"} {
		id := c.shell("echo $DROVER_NODE > ran", flag, "--cwd", ".")
		c.run("wait", id)
		if ran := c.read("ran"); ran != node+"\n" {
			t.Errorf("with %s it wrote %q in the shared directory", flag, ran)
		}
	}

	var ids, devices []string
	for range 3 {
		ids = append(ids, c.shell("echo GPU $CUDA_VISIBLE_DEVICES; "+c.untilGate(), "--gpus=1"))
	}
	for _, id := range ids[:2] {
		devices = append(devices, c.awaitOutput("GPU", "logs", id))
	}
	if slices.Sort(devices); !slices.Equal(devices, []string{"GPU 0\n", "GPU 1\n"}) {
		t.Errorf("two tasks got the devices %q", devices)
	}
	contains(t, c.run("why", ids[2]), "pending", "1 GPU", "it starts when")
	c.openGate()
	c.run(append([]string{"wait"}, ids...)...)
}

func TestPriorityAndDependenciesSetTheOrder(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	note := func(word string, flags ...string) string {
		return c.shell("echo "+word+" >> order", append(flags, "--cwd", ".")...)
	}
	plain := note("plain", "--estimate=1s")
	last := note("dependent", "--after", plain, "--priority=9")
	note("urgent", "--priority=5")
	failing := c.shell("exit 1")
	orphan := note("orphan", "--after", failing)
	contains(t, c.run("why", plain), "no node yet")
	contains(t, c.run("why", last), "waits for "+plain)

	c.addAgent("a")
	c.run("wait", last)
	c.try("wait", orphan).refused(t, 1, "cancelled", "task "+failing)
	if order := c.read("order"); order != "urgent\nplain\ndependent\n" {
		t.Errorf("they ran in the order %q", order)
	}
}

func TestRetriesAndCheckpointExitsRunATaskAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("a")
	flaky := c.shell("echo x >> tries; [ $(wc -l < tries) = 3 ]", "--cwd", ".", "--retries=2")
	hopeless := c.shell("exit 4", "--retries=1")
	staged := c.shell("echo stage ${DROVER_RESUMED-0} | tee -a stages; [ $(wc -l < stages) = 3 ] || exit 85", "--checkpoint=files", "--checkpoint-codes=85")

	c.run("wait", flaky, staged)
	c.try("wait", hopeless).refused(t, 1, "status 4")
	if log := c.run("logs", staged); log != "stage 0\nstage 1\nstage 1\n" {
		t.Errorf("the stages are %q", log)
	}
}

func TestLimitsEndATaskWithTheirReason(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("a", "--cores=2")
	slow := c.shell("setsid sleep 1000 & sleep 1000", "--time=300ms", "--grace=200ms")
	greedy := c.shell("x=$(head -c 60000000 /dev/zero | tr '\\0' x); sleep 1000; echo $x", "--memory=20MiB")
	c.try("wait", slow).refused(t, 1, "timed-out", "--time")
	c.try("wait", greedy).refused(t, 1, "failed", "--memory")
	if left := slices.Concat(c.processes("DROVER_TASK="+slow), c.processes("DROVER_TASK="+greedy)); len(left) > 0 {
		t.Errorf("processes %v are left", left)
	}
}

func TestAnArrayIsFetchedWholeAndItsFailuresRunAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("a", "--cores=2")
	c.write("items.txt", "ash\r\nbox tree\r\n\r\ncedar\r\n")
	id := c.shell(fmt.Sprintf(`[ $DROVER_INDEX != 2 -o -e '%s' ] && echo "$DROVER_ITEM" > item`, c.path("gate")), "--each-line=items.txt")
	c.try("wait", id, "--fetch=out").refused(t, 1, "1 of 3")

	c.openGate()
	again := strings.TrimSpace(c.run("retry", id))
	c.run("wait", again, "--fetch=out")
	if got := c.read("out/1/item") + c.read("out/2/item") + c.read("out/4/item"); got != "ash\nbox tree\ncedar\n" || len(c.status(again).Tasks) != 1 {
		t.Errorf("the items are %q", got)
	}
}

func TestAnArrayStopsAtItsLimitOfFailuresOrWhenCancelled(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("a")
	broken := c.shell("exit 1", "--array=1-20", "--max-failures=2")
	c.try("wait", broken).refused(t, 1, "20 of 20")
	if counts := c.status(broken).Counts; counts["failed"] != 2 || counts["cancelled"] != 18 {
		t.Errorf("counts: %v", counts)
	}

	endless := c.shell("sleep 1000", "--array=1-5")
	c.await(endless, "runs", func(array api.Task) bool { return array.Counts["running"] == 1 })
	c.run("cancel", endless)
	c.awaitState(endless, "cancelled")
}

func TestANodeThatFailsEveryTaskIsSetAside(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("good")
	script := `[ $DROVER_NODE = good ] && { [ -z "$DROVER_INDEX" ] || ` + c.untilGate() + "; }"
	c.run("wait", c.shell(script))
	c.addAgent("bad")

	other := c.shell("sleep 1000")
	c.awaitState(other, "running")
	c.try("wait", c.shell("exit 1", "--array=1-8")).refused(t, 1, "8 of 8")
	if table := c.run("nodes"); strings.Contains(table, "in a row") {
		t.Fatalf("a broken script is held against a node:\n%s", table)
	}
	c.run("cancel", other)
	c.awaitState(other, "cancelled")
	c.run("wait", c.shell("true", "--array=1-2")) // which ends the streak on both

	id := c.shell(script, "--array=1-30")
	c.awaitOutput("tasks in a row failed", "nodes")
	c.openGate()
	c.try("wait", id)
	if counts := c.status(id).Counts; counts["succeeded"] < 20 || c.node("bad").State == "ready" {
		t.Errorf("counts: %v, and the node is %s", counts, c.node("bad").State)
	}
	c.run("drain", "bad", "--undo")
	c.awaitNode("bad", "ready")
}

func TestBadSubmissionsAreRefusedAndAddNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("a", "--memory=1GiB")
	must(t, os.Symlink("loop", c.path("loop")))
	c.write("typo.yaml", "command: true\ncors: 2\n")
	for words, args := range map[string][]string{
		"no command":           {},
		"absent.csv":           {"--input=absent.csv", "--", "true"},
		"cannot read an input": {"--input=loop", "--", "true"},
		"largest node has":     {"--cores=64", "--", "true"},
		"ask for less":         {"--memory=1TiB", "--", "true"},
		"no node has":          {"--checkpoint=criu", "--", "true"},
		"no pool":              {"--pool=moon", "--", "true"},
		"limit is 32768":       {"--", "echo", strings.Repeat("x", 40_000)},
		"at most 1000000":      {"--array=1-2000000", "--", "true"},
		"line 2":               {"typo.yaml"},
		"task 99 not found":    {"--after=99", "--", "true"},
	} {
		c.try(append([]string{"submit"}, args...)...).refused(t, 2, words)
	}
	if tasks := decode[[]api.Task](t, c.run("status", "--json")); len(tasks) > 0 {
		t.Errorf("refused submissions have left %+v", tasks)
	}

	contains(t, c.run("why", c.submit("--checkpoint=criu", "--queue-anyway", "--", "true")), "no node can run it", "criu")
	c.try("wait", c.submit("--", "no-such-program")).refused(t, 1, "no-such-program", "not found")
	c.try("wait", c.submit("--output=result", "--", "true")).refused(t, 1, `"result"`)
}

func TestANodeThatTurnedATaskDownTriesAgainAfterARestart(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a := c.addAgent("a")
	id := c.submit("--cwd=unmounted", "--", "true")
	contains(t, c.awaitOutput("turned it down", "why", id), c.path("unmounted"), "restart its agent")
	must(t, os.Mkdir(c.path("unmounted"), 0o755))
	a.stop()
	a.start()
	c.run("wait", id)
}

func TestResultsThatCannotBeReadStayOnTheirNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a := c.newAgent("a", "--key", c.write("node.key", c.read("server", "node.key")))
	if os.Getuid() == 0 { // who can read anything
		a.user = &syscall.Credential{Uid: 65534, Gid: 65534}
		must(t, errors.Join(os.Chmod(filepath.Dir(c.dir), 0o755), os.Chmod(c.dir, 0o777)))
	}
	a.start()
	id := c.shell("echo precious > result; touch secret; chmod 0 secret")
	kept := filepath.Join("a", "undelivered", id+".1")
	c.try("wait", id).refused(t, 1, "secret", "permission denied", kept)
	if result := c.read(kept, "result"); result != "precious\n" {
		t.Errorf("the result is %q", result)
	}
}
