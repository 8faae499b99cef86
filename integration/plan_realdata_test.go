//go:build linux && realdata

package integration

import (
	"math"
	"os"
	"path/filepath"
	"testing"
)

func TestPlanFindsTheStudysSizesAndThriftysSaving(t *testing.T) {
	t.Parallel()
	data := os.Getenv("DROVER_DATA")
	if data == "" {
		t.Fatal("set DROVER_DATA to the data folder")
	}
	type best struct {
		Nodes int `json:"private_nodes"`
		Cost  float64
	}
	plan := func(want map[string]best, saving float64, flags ...string) {
		t.Helper()
		args := append([]string{"plan", filepath.Join(data, "hybrid", "tasks.swf"), "--private", "10..45", "--json"}, flags...)
		got := decode[struct {
			Best   map[string]best
			Saving float64
		}](t, emptyCluster(t).run(args...))
		for name, want := range want {
			if got := got.Best[name]; got.Nodes != want.Nodes || math.Abs(got.Cost-want.Cost) > 0.5 {
				t.Errorf("%s: got %+v, want %+v", name, got, want)
			}
		}
		if math.Round(got.Saving) < saving {
			t.Errorf("%v saves %.2f, want %g", flags, got.Saving, saving)
		}
	}
	plan(map[string]best{"fcfs": {25, 29567.61}, "fcfs-fr": {21, 28612.39}}, 954, "--policy", "fcfs,fcfs-fr", "--delay", "300s")
	plan(map[string]best{"thrifty": {21, 27553}}, 2014, "--policy", "fcfs,thrifty", "--hold", "30m", "--delay", "1s")
}
