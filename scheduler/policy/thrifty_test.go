package policy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/internal/yamlfile"
	"github.com/drover-sched/drover/scheduler"
)

// replayRenting simulates a scenario in which a move takes 100 s.
func replayRenting(t *testing.T, text string) *account.Account {
	t.Helper()
	s := scenario.Default()
	if err := yamlfile.Decode([]byte(text), &s); err != nil {
		t.Fatal(err)
	}
	e, err := s.Resolve()
	if err != nil {
		t.Fatal(err)
	}
	rows := account.New(e.AccountOptions(0, 1))
	if _, err := sim.Run(t.Context(), e, delay.Fixed(100*time.Second), func(r scheduler.Record) { rows.Add(r) }); err != nil {
		t.Fatal(err)
	}
	return rows
}

// stays tells where each task was from when until when, such as "a home 0-60".
func stays(rows *account.Account) string {
	var parts []string
	for _, run := range rows.Runs() {
		where := map[bool]string{false: "home", true: "rented"}[run.Rented]
		parts = append(parts, fmt.Sprintf("%s %s %g-%g", rows.Tasks()[run.Task-1].Name, where, run.From, run.Until))
	}
	return strings.Join(parts, ", ")
}

func TestWhoRentsMovesWaitsAndIsParked(t *testing.T) {
	const (
		young = "{name: a, runtime: 1000s}, {name: b, submit: 995s, runtime: 5s}, {name: c, submit: 996s, runtime: 6s}"
		// The younger of two rented tasks has the lower-numbered node.
		two     = "{name: a, runtime: 1000s}, {name: b, runtime: 10s}, {name: c, runtime: 3000s}, {name: d, submit: 500s, runtime: 1000s}"
		twoRent = "a home 0-1000, b rented 0-10, "
		long    = "{name: a, runtime: 5000s}, {name: b, submit: 10s, runtime: 200s}"
		heavy   = "{name: a, runtime: 1000s}, {name: b, runtime: 2000s, state: 10GB}"
	)
	for _, c := range []struct{ what, keys, tasks, want string }{
		{"fcfs-fr moves whatever it costs", "policy: fcfs-fr", young, "a home 0-1000, b rented 995-1000, c rented 996-1000, c home 1000-1102"},
		{"thrifty leaves a young task", "policy: thrifty", young, "a home 0-1000, b rented 995-1000, c rented 996-1002"},
		{"fcfs-fr takes the lowest node", "policy: fcfs-fr", two, twoRent + "c rented 0-1600, d rented 500-1000, d home 1000-1600, c home 1600-3100"},
		{"thrifty takes the most work done", "policy: thrifty", two, twoRent + "c rented 0-1000, d rented 500-1500, c home 1000-3100"},
		{"a pinned task stays", "policy: fcfs-fr", "{name: a, runtime: 1000s}, {name: b, runtime: 2000s, pinned: true}", "a home 0-1000, b rented 0-2000"},
		{"an arrival goes before a move", "policy: fcfs-fr", "{name: a, runtime: 10s}, {name: b, runtime: 50s}, {name: c, submit: 10s, runtime: 90s}", "a home 0-10, b rented 0-50, c home 10-100"},

		{"a priced source is held during the move", "policy: thrifty, pools: [{name: cloud, price: {per_hour: 2, per_egress_gb: 0.001}}]", heavy, "a home 0-1000, b rented 0-1100, b home 1000-2100"},
		{"egress can outweigh the rent", "policy: thrifty, pools: [{name: cloud, price: {per_hour: 2, per_egress_gb: 0.1}}]", heavy, "a home 0-1000, b rented 0-2000"},
		{"an hour that is paid for is used", "policy: thrifty, pools: [{name: cloud, price: {per_hour: 2, step: 1h}}]", heavy, "a home 0-1000, b rented 0-2000"},

		{"a hold ends in renting", "policy: hold-only, hold: 600s", long, "a home 0-5000, b rented 610-810"},
		{"so it does without parking", "policy: thrifty-unparked, hold: 600s", long, "a home 0-5000, b rented 610-810"},
		{"parking spends the hold of a running task", "policy: thrifty, hold: 600s", long, "a home 0-610, b home 610-810, a home 810-5300"},
		{"a hold shorter than a move parks nothing", "policy: thrifty, hold: 90s", long, "a home 0-5000, b rented 100-300"},
		{"a parked task rents when its hold is gone", "policy: thrifty, hold: 600s", "{name: a, runtime: 700s}, {name: b, runtime: 2000s}", "a home 0-600, b home 600-2600, a rented 1100-1300"},
		{"a rented task goes before one that can wait", "policy: thrifty-unparked, hold: 600s",
			"{name: a, runtime: 1000s}, {name: b, runtime: 500s}, {name: c, submit: 900s, runtime: 10s}", "a home 0-1000, b rented 600-1000, b home 1000-1200, c home 1200-1210"},
	} {
		if got := stays(replayRenting(t, "{private: 1, "+c.keys+", workload: {tasks: ["+c.tasks+"]}}")); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.what, got, c.want)
		}
	}
}

func TestWideTaskStartsMovesAndParksWhole(t *testing.T) {
	for _, c := range []struct{ keys, tasks, want string }{
		{"policy: fcfs-fr", "{name: a, runtime: 500s}, {name: b, runtime: 1000s}, {name: wide, cores: 3, runtime: 2000s}",
			"a home 0-500, b home 0-1000, wide rented 0-1000, wide home 1000-2100"},
		{"policy: thrifty, hold: 600s", "{name: wide, cores: 3, runtime: 2000s}, {name: b, runtime: 50s}",
			"wide home 0-600, b home 600-650, wide home 650-2150"},
	} {
		rows := replayRenting(t, "{private: 3, "+c.keys+", workload: {tasks: ["+c.tasks+"]}}")
		if got := stays(rows); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.keys, got, c.want)
		}
		for _, run := range rows.Runs() {
			if cores := rows.Tasks()[run.Task-1].Cores; len(run.Place) != cores {
				t.Errorf("%s: a task of %d cores ran on %v", c.keys, cores, run.Place)
			}
		}
	}
}

// The lab has two cores free, but on two hosts. Each tick brings two rounds of planning.
func TestRentedTaskThatFitsNoSingleHostSettles(t *testing.T) {
	for _, name := range []string{"fcfs-fr", "thrifty"} {
		rows := replayRenting(t, "policy: "+name+`
pools: [{name: private, cores: 4, min: 2}, {name: cloud, cores: 4, boot_time: 60s, price: {per_hour: 2}}]
workload:
  tasks:
    - {name: resident, count: 2, cores: 3, runtime: 200h}
    - {name: guest, cores: 2, runtime: 100h}
    - {name: tick, count: 100, gap: 30m, runtime: 1s}
`)
		if s := rows.Summary(); s.Completed != 103 || s.Moves+s.Withdrawn != 0 || len(rows.Leases()) != 1 {
			t.Errorf("%s: %d leases and %+v", name, len(rows.Leases()), s)
		}
	}
}
