//go:build linux

package integration

import (
	"fmt"
	"testing"
)

func TestEveryRowOfATraceIsAccountedFor(t *testing.T) {
	t.Parallel()
	c := emptyCluster(t)
	job := func(id, runtime, cores int) string {
		return fmt.Sprintf("%d %d -1 %d %d -1 -1 -1 -1 -1 1 1 1 1 1 1 -1 -1\n", id, id, runtime, cores)
	}
	c.write("jobs.swf", job(1, 60, 2)+job(2, 60, 64)+job(3, -1, 1)+job(4, 60, 1))
	for _, policy := range []string{"fcfs", "fcfs-fr", "thrifty"} {
		got := decode[struct {
			Rows, Completed      int
			Dropped, Unplaceable map[string]int
		}](t, c.run("simulate", "jobs.swf", "--private", "2", "--public", "4", "--policy", policy, "--json"))
		if got.Rows != 4 || got.Completed != 2 || got.Dropped["no runtime"] != 1 || len(got.Unplaceable) != 1 {
			t.Errorf("%s: got %+v", policy, got)
		}
		for reason, count := range got.Unplaceable {
			contains(t, fmt.Sprint(count, ": ", reason), "1: ", "64 cores")
		}
	}
	contains(t, c.run("trace", "jobs.swf"), "1 (no runtime)")
	contains(t, c.run("plan", "jobs.swf", "--private", "1..4", "--public", "4"), "2 of 3 completed", "unplaceable", "1: no runtime", "the study's")
}
