package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/scheduler"
)

// played is a small simulation in which nothing is rented and moves take no time.
type played struct {
	sim.Result
	*account.Account
	history []scheduler.Record
}

func play(t *testing.T, policy, cluster string, tasks ...string) played {
	t.Helper()
	e := parse(t, fmt.Sprintf("{policy: %q, public: 0, %s, workload: {tasks: [{%s}]}}", policy, cluster, strings.Join(tasks, "}, {")))
	var p played
	var err error
	if p.Result, err = sim.Run(t.Context(), e, delay.Fixed(0), func(r scheduler.Record) { p.history = append(p.history, r) }); err != nil {
		t.Fatal(err)
	}
	p.Account = account.Of(p.history, e.AccountOptions(0, 1))
	return p
}

func (p played) wantStarts(t *testing.T, want ...float64) {
	t.Helper()
	var starts []float64
	for _, task := range p.Tasks() {
		starts = append(starts, task.Start)
	}
	if !slices.Equal(starts, want) {
		t.Errorf("under %s the tasks start at %v, want %v", p.Policy, starts, want)
	}
}

// wantNodes checks the number of the private node on which each task ended, or 0.
func (p played) wantNodes(t *testing.T, want ...int) {
	t.Helper()
	nodes := make([]int, p.Result.Tasks)
	for _, run := range p.Runs() {
		if _, err := fmt.Sscanf(string(run.Place.Lead()), "private-%d", &nodes[run.Task-1]); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(nodes, want) {
		t.Errorf("under %s the tasks end on the nodes %v, want %v", p.Policy, nodes, want)
	}
}

// exact is a task whose estimate is right.
func exact(cores, seconds int, more ...string) string {
	return strings.Join(append(more, fmt.Sprintf("cores: %d, runtime: %ds, estimate_factor: 1", cores, seconds)), ", ")
}

func TestWorkedExampleOfQueueOrders(t *testing.T) {
	for policy, starts := range map[string][]float64{
		"fcfs": {0, 10, 20, 30, 30}, "easy": {0, 10, 25, 0, 10}, "conservative": {0, 10, 20, 30, 0}, "sjnf": {10, 0, 25, 0, 0},
	} {
		for _, slots := range []string{"private: 4", "private: 1, pools: [{name: private, cores: 4}]"} {
			play(t, policy, slots, exact(3, 10), exact(2, 10), exact(4, 10), exact(1, 25), exact(1, 5)).wantStarts(t, starts...)
		}
	}
}

func TestAnOverrunDoublesTheEstimate(t *testing.T) {
	// At 10 the first is expected to end at 20, which leaves the third too little time; at 20 it is 40.
	for _, policy := range []string{"easy", "conservative"} {
		play(t, policy, "private: 2", "runtime: 50s, estimate: 10s", exact(2, 10), exact(1, 15)).wantStarts(t, 0, 50, 20)
	}
}

func TestConservativeMovesReservationsUpAfterAnEarlyFinish(t *testing.T) {
	play(t, "conservative", "private: 2", "cores: 2, runtime: 5s, estimate: 100s", exact(1, 10), exact(2, 10), exact(1, 10)).wantStarts(t, 0, 5, 15, 5)
}

func TestEASYKeepsAWholeNodeForAHeadThatCannotSpan(t *testing.T) {
	// Counting cores would leave one to spare at 10, and the long task would take it on the first node.
	p := play(t, "easy", "private: 2, pools: [{name: private, cores: 4}]", exact(3, 10), exact(3, 100), exact(4, 10), exact(1, 500))
	p.wantStarts(t, 0, 0, 10, 0)
	p.wantNodes(t, 1, 2, 1, 2)
}

func TestMaxWaitEndsStarvation(t *testing.T) {
	tasks := []string{exact(1, 10), exact(2, 10, "submit: 1s")}
	for at := 5; at < 30; at += 5 {
		tasks = append(tasks, exact(1, 10, fmt.Sprintf("submit: %ds", at)))
	}
	play(t, "sjnf", "private: 2", tasks...).wantStarts(t, 0, 35, 5, 10, 15, 20, 25)
	play(t, "sjnf:max-wait=12s", "private: 2", tasks...).wantStarts(t, 0, 20, 5, 10, 30, 30, 40)
}

func TestWorkedExampleOfPlacements(t *testing.T) {
	for policy, want := range map[string]struct {
		nodes          []int
		cost, makespan float64
	}{"eft": {[]int{1, 2, 1}, 70, 30}, "min-min": {[]int{1, 1, 1}, 60, 35}, "ga": {[]int{2, 1, 1}, 65, 40}} {
		p := play(t, policy, "private: 2, speeds: {private: [2, 1]}", exact(1, 40), exact(1, 10, "priority: 1"), exact(1, 20))
		p.wantNodes(t, want.nodes...)
		tasks := p.Tasks()
		near(t, policy+"'s weighted completion", tasks[0].Finish+2*tasks[1].Finish+tasks[2].Finish, want.cost, 0)
		near(t, policy+"'s makespan", p.Makespan, want.makespan, 0)
	}
}

func TestWorkedExampleOfGPA(t *testing.T) {
	p := play(t, "gpa", "private: 4, pools: [{name: private, cores: 10}]",
		exact(6, 10, "count: 2, reward: 7"), exact(4, 10, "count: 5, reward: 4"), exact(3, 10, "count: 4, reward: 2"))
	p.wantNodes(t, 1, 2, 1, 2, 3, 3, 4, 0, 0, 0, 0)
}

func TestWorkedExampleOfDRAKeepingASlot(t *testing.T) {
	const cluster = "private: 2, pools: [{name: private, cores: 2}]"
	tasks := []string{exact(1, 99, "reward: 1"), exact(1, 99, "reward: 1, submit: 1s"), exact(1, 99, "reward: 1, submit: 2s"), exact(2, 99, "reward: 6, submit: 3s")}
	p := play(t, "dra:spare=1:types=2@6/1@1", cluster, tasks...)
	p.wantNodes(t, 1, 1, 0, 2)
	if p.Rejected["no slot was free for its type, and the policy keeps no queue"] != 1 {
		t.Errorf("the rejections are %v", p.Rejected)
	}
	play(t, "no-queue+first-fit", cluster, tasks...).wantNodes(t, 1, 1, 2, 0)
}

func TestWorkedExampleOfDRAMigrating(t *testing.T) {
	p := play(t, "dra:spare=0", "private: 2, pools: [{name: private, cores: 2}]", exact(1, 20), exact(1, 99), exact(1, 10), exact(1, 99))
	p.wantNodes(t, 1, 1, 2, 1)
	if moves := p.Moves(); len(moves) != 1 || moves[0].Task != 4 || moves[0].Granted != 20 || moves[0].Outcome != account.Committed {
		t.Errorf("the moves are %+v, want one of task 4 at 20 s", moves)
	}
}

func TestSlackReplansOnlyBeyondTheSlack(t *testing.T) {
	// C is planned from 3 s to 6 s on the second node, with a slack of 1 s. A task of
	// 1 s comes before it there, and overruns until 4 s or 5 s.
	for lateUntil, want := range map[int]int{4: 0, 5: 1} {
		p := play(t, "heft+slack", "private: 2",
			exact(1, 2, "name: A"), fmt.Sprintf("estimate: 1s, runtime: %ds", lateUntil),
			exact(1, 6, "name: B, after: [A], transfer: 1s"), exact(1, 3, "name: C, after: [A], transfer: 1s"),
			exact(1, 2, "after: [B, C], transfer: 1s"))
		var replans []string
		for _, record := range p.history {
			if c, ok := record.Change.(*scheduler.Replanned); ok && c.Task == 4 {
				replans = append(replans, c.Why)
			}
		}
		if len(replans) != want || (want > 0 && replans[0] != "it was about to start 2s late, and had a slack of 1s") {
			t.Errorf("with C starting at %d s there are the replans %q, want %d", lateUntil, replans, want)
		}
		if want == 0 {
			p.wantNodes(t, 1, 2, 1, 2, 1)
			p.wantStarts(t, 0, 0, 2, 4, 8)
		}
	}
}

func TestATransferDelaysATaskUnderAnyPolicy(t *testing.T) {
	play(t, "fcfs", "private: 2", exact(1, 5, "name: A"), exact(1, 5, "count: 2, after: [A], transfer: 3s")).wantStarts(t, 0, 5, 8)
}

// BenchmarkQueues keeps 10,000 nodes just overloaded with tasks of 1 to 32 cores, whose estimates are up to three times too long.
func BenchmarkQueues(b *testing.B) {
	for _, policy := range []string{"fcfs", "sjnf", "easy", "conservative"} {
		for _, tasks := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", policy, tasks), func(b *testing.B) {
				e := parse(b, fmt.Sprintf(`{policy: %s, private: 10000, public: 0,
					workload: {tasks: [{count: %d, gap: 880ms, cores: doubling 1..32, runtime: 1m..1h, estimate_factor: uniform 1..3}]}}`, policy, tasks))
				for b.Loop() {
					b.ReportMetric(simulate(b, e, delay.Fixed(0)).MeanWait, "s-wait")
				}
			})
		}
	}
}
