package plan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/rundir"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/internal/yamlfile"
)

func sweepOf(t *testing.T, text, sizes string, policies ...string) (Sweep, Plan) {
	t.Helper()
	s := scenario.Default()
	if err := yamlfile.Decode([]byte(text), &s); err != nil {
		t.Fatal(err)
	}
	e, err := s.Resolve()
	if err != nil {
		t.Fatal(err)
	}
	sweep := Sweep{Experiment: e, Delays: delay.Fixed(delay.Study), Policies: policies}
	if sweep.Sizes, err = ParseSizes(sizes); err != nil {
		t.Fatal(err)
	}
	plan, err := sweep.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return sweep, plan
}

const busyLab = "workload: {tasks: [{count: 300, gap: 10m, runtime: 5m..3h}]}"

func TestSteadyLoadIsOwnedAndASpikeRented(t *testing.T) {
	const lab = "workload: {tasks: [{count: 3, runtime: 700h}, {count: 5, submit: 9h, runtime: 1h}]}"
	for sizes, want := range map[string]struct {
		own    int
		atEdge bool
	}{"0..8": {3, false}, "1..2": {2, true}, "5..8": {5, true}} {
		sweep, plan := sweepOf(t, lab, sizes, "fcfs")
		if own := plan.Best["fcfs"].PrivateNodes; own != want.own || (sweep.AtEdge(plan) != nil) != want.atEdge {
			t.Errorf("of %s: own %d, at the edge %v", sizes, own, sweep.AtEdge(plan))
		}
	}
}

func TestSizeThatLeavesTasksUndoneIsNeverBest(t *testing.T) {
	_, plan := sweepOf(t, "{public: 0, workload: {tasks: [{runtime: 10h}, {cores: 4, runtime: 1h}]}}", "1..6", "fcfs")
	if best := plan.Best["fcfs"]; best.Completed != 2 || best.PrivateNodes < 4 {
		t.Errorf("got %+v", best)
	}
}

func TestSavingCurvesAndCharts(t *testing.T) {
	sweep, plan := sweepOf(t, busyLab, "2..14", "thrifty", "fcfs-fr", "fcfs")
	if plan.Baseline != "fcfs" || plan.Saving <= 0 || len(plan.Runs) != 39 {
		t.Fatalf("%d runs save %g against %s", len(plan.Runs), plan.Saving, plan.Baseline)
	}
	for _, run := range plan.Runs {
		if run.Cost < plan.Best["fcfs"].Cost-plan.Saving-1e-9 {
			t.Errorf("%s on %d nodes beats the cheapest", run.Policy, run.PrivateNodes)
		}
	}
	var err error
	if plan.Curves, err = sweep.Curves(t.Context(), plan); err != nil {
		t.Fatal(err)
	}
	if first, last := plan.ByHold[0], plan.ByHold[len(plan.ByHold)-1]; last.Cost >= first.Cost || last.MeanLate <= first.MeanLate {
		t.Errorf("a hold neither saves nor delays: %+v and %+v", first, last)
	}
	// Full sweeps on either side of the break-even delay must agree with it.
	for factor, pays := range map[float64]bool{0.5: true, 2: false} {
		other := sweep
		other.Delays = delay.Fixed(time.Duration(factor * plan.BreakEven["fcfs-fr"] * float64(time.Second)))
		found, err := other.Run(t.Context())
		if err != nil || (found.Best["fcfs-fr"].Cost < found.Best["fcfs"].Cost) != pays {
			t.Errorf("at %g times the break-even delay of %g s, moving should pay: %v (%v)", factor, plan.BreakEven["fcfs-fr"], pays, err)
		}
	}

	dir := filepath.Join(t.TempDir(), "plan")
	if err := sweep.Write(dir, "<lab>", plan); err != nil {
		t.Fatal(err)
	}
	if page, _ := os.ReadFile(filepath.Join(dir, rundir.ReportFile)); !strings.Contains(string(page), "&lt;lab&gt;") {
		t.Error("the page does not name the workload as text")
	} else if !strings.Contains(string(page), "fcfs-fr stops paying when a move takes about") {
		t.Error("the page does not give the break-even delay")
	}
	if Directory.Check(dir) != nil || Directory.Check(filepath.Dir(dir)) == nil {
		t.Error("only an earlier plan may be replaced")
	}
}

func TestParseSizes(t *testing.T) {
	for text, want := range map[string][]int{
		"20": {20}, "0..3": {0, 1, 2, 3}, "100..160:25": {100, 125, 150}, "16,8,7..8": {7, 8, 16},
		"": nil, "5..1": nil, "-1": nil, "1..9:0": nil, "many": nil, "1..5000": nil, "2000000": nil,
	} {
		if got, err := ParseSizes(text); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func FuzzParseSizes(f *testing.F) {
	f.Add("1..40:3,7")
	f.Add("1..2:9223372036854775807")
	f.Fuzz(func(t *testing.T, text string) {
		sizes, err := ParseSizes(text)
		if err == nil && (len(sizes) == 0 || len(sizes) > maxSizes || !slices.IsSorted(sizes) || sizes[0] < 0 || slices.Max(sizes) > scenario.MaxNodes) {
			t.Fatalf("got %v", sizes)
		}
	})
}
