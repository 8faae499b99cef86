//go:build linux

package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-sched/drover/emulator"
	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/compare"
	"github.com/drover-sched/drover/emulator/rundir"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/scheduler/policy"
)

func experiment(t *testing.T, name string) string {
	path, err := filepath.Abs("../examples/experiments/" + name)
	must(t, err)
	return path
}

func TestSimulateComparesPoliciesOverSeeds(t *testing.T) {
	t.Parallel()
	d, file := newDesk(t), experiment(t, "backfilling.yaml")
	table := decode[compare.Table](t, d.try("simulate", file, "--policy=fcfs,easy", "--seeds=3", "--out=out", "--json").succeeded(t))
	alone := decode[sim.Result](t, d.try("simulate", file, "--policy=easy", "--seeds=1", "--seed=3", "--json").succeeded(t))
	if easy := table.Rows[1]; len(table.Rows) != 2 || easy.Figures["mean_wait_s"].Values[2] != alone.MeanWait || easy.Below != 3 || easy.Relative.Margin == 0 {
		t.Errorf("easy alone waits %g s on the third seed, and the table is %+v", alone.MeanWait, table)
	}
	text := d.try("simulate", file, "--policy=fcfs,easy", "--seeds=3", "--out=out").succeeded(t)
	page, err := os.ReadFile(filepath.Join(d.dir, "out", rundir.ReportFile))
	must(t, err)
	if figure := table.Rows[1].Figures["mean_wait_s"].String(); !strings.Contains(text, figure) || !strings.Contains(string(page), figure) {
		t.Errorf("%s is not both on the page and in:\n%s", figure, text)
	}
	d.try("simulate", file, "--metrics=speed").refused(t, 2, "unknown metric", "mean_wait_s")
	d.try("simulate", file, "--policy=fcfs,hard").refused(t, 2, `unknown policy "hard"`)
	d.try("simulate", file, "--out=.").refused(t, 2, "not empty")
}

func TestATrainedModelIsLoadedAndBeatsEFT(t *testing.T) {
	t.Parallel()
	d, file := newDesk(t), experiment(t, "placement.yaml")
	d.try("train", file, "--out=model.json").succeeded(t)
	table := decode[compare.Table](t, d.try("simulate", file, "--policy=eft,lspi:model=model.json,lspi", "--seeds=5", "--json").succeeded(t))
	trained, builtin := table.Rows[1], table.Rows[2]
	if trained.Below != 5 || !slices.Equal(trained.Relative.Values, builtin.Relative.Values) {
		t.Errorf("beside eft, the trained model gives %v and the built-in one, trained alike, %v", trained.Relative.Values, builtin.Relative.Values)
	}
	d.try("train", file, "--out="+d.write("notes.txt", "mine")).refused(t, 2, "choose another name")
	d.try("simulate", file, "--policy=lspi:model=notes.txt").refused(t, 2, "no model", "drover train")
}

func TestEveryPolicyIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../docs/policies.md")
	must(t, err)
	for _, entry := range policy.List() {
		if !strings.Contains(string(manual), "| `"+entry.Name+"` |") {
			t.Errorf("docs/policies.md has no row for %s", entry.Name)
		}
	}
}

// emulated runs a scenario on real agents.
func (d *desk) emulated(scenario string) (emulator.Result, *account.Account) {
	result := decode[emulator.Result](d.t, d.try("emulate", d.write("s.yaml", scenario), "--out=run", "--json").succeeded(d.t))
	run, err := rundir.Read(filepath.Join(d.dir, "run"))
	must(d.t, err)
	return result, run.Account
}

func lastNodes(run *account.Account) []string {
	nodes := make([]string, len(run.Tasks()))
	for _, stay := range run.Runs() {
		nodes[stay.Task-1] = string(stay.Place.Lead())
	}
	return nodes
}

// exported returns the account of all that the cluster has done.
func (c *cluster) exported() *account.Account {
	c.run("export", "run")
	c.run("check", "run")
	run, err := rundir.Read(c.path("run"))
	must(c.t, err)
	return run.Account
}

func TestEASYBackfillsRealProcesses(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--policy=easy")
	c.addAgent("a", "--cores=2")
	first := c.shell(c.untilGate(), "--estimate=1h")
	c.awaitState(first, "running")
	wide, long := c.shell("true", "--estimate=1h", "--cores=2"), c.shell("true", "--estimate=5h")
	c.run("wait", c.shell("true", "--estimate=1m"))
	c.openGate()
	c.run("wait", first, wide, long)
	if tasks := c.exported().Tasks(); !(tasks[3].Start < tasks[1].Start && tasks[1].Finish <= tasks[2].Start) {
		t.Errorf("the last should overtake the wide task, and the long one should not: %+v", tasks)
	}
}

func TestPlacementsChooseAmongRealAgents(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"eft", "lspi:model=model.json", "heft+slack"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.write("model.json", `{"format": "drover-lspi", "version": 1, "weights": [-1, 0, 0, 0, 0]}`)
			// Waiting for the fast host pays even for the third, while first-fit would take the slow one.
			_, run := d.emulated("policy: " + name + `
private: 2
public: 0
speeds: {private: [0.1, 2]}
workload:
  tasks:
    - {name: first, count: 3, runtime: 200ms, estimate: 1h}
    - {after: [first], runtime: 100ms, estimate: 1h}
`)
			if nodes, tasks := lastNodes(run), run.Tasks(); !slices.Equal(nodes, slices.Repeat([]string{"private-2"}, 4)) || tasks[3].Start < tasks[2].Finish {
				t.Errorf("the tasks ran on %v: %+v", nodes, tasks)
			}
		})
	}
}

func TestDRARejectsAndMovesRealProcesses(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--policy=dra:spare=0")
	c.addAgent("a", "--cores=2")
	c.addAgent("b", "--cores=2")
	// hold takes a slot until its own gate is opened.
	hold := func(gate string) (end func()) {
		id := c.shell(untilExists(c.path(gate)))
		c.awaitState(id, "running")
		return func() {
			c.write(gate, "")
			c.run("wait", id)
		}
	}
	endOnA := hold("first")
	stays := c.count()
	endOnB := hold("third")
	moves := c.count()
	c.try("submit", "--", "true").refused(t, 2, "rejected")

	endOnB() // one host could hold all but one task, so that b is to be emptied
	endOnA()
	c.finishCounting(moves, "b", "a")
	c.finishCounting(stays, "a")

	run := c.exported()
	if want := []string{"a", "a", "b", "a", ""}; !slices.Equal(lastNodes(run), want) || run.Tasks()[4].Outcome != "rejected" {
		t.Errorf("the tasks ended on %q, want %q and the last rejected", lastNodes(run), want)
	}
	if sum := run.Summary(); sum.Moves != 1 || sum.Completed != 4 {
		t.Errorf("%d moves and %d tasks completed; want 1 and 4", sum.Moves, sum.Completed)
	}
}

func TestAnEmulationGoesOnAfterARejection(t *testing.T) {
	t.Parallel()
	result, run := newDesk(t).emulated(`
policy: dra:spare=0
private: 2
public: 0
expect: {all_finish: false}
workload:
  tasks:
    - {runtime: 100ms, cores: 2} # wider than a host
    - {runtime: 100ms}
`)
	if run.Tasks()[0].Outcome != "rejected" || result.Completed != 1 || result.WrongResults != 0 {
		t.Errorf("%d tasks completed, with %d wrong results: %+v", result.Completed, result.WrongResults, run.Tasks())
	}
}
