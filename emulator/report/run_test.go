package report

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/scheduler"
)

func second(n int) scheduler.Time { return scheduler.Time(time.Duration(n) * time.Second) }

// movedHome has a task start on a rented node, move home after 10 s, and end after 30.
func movedHome(name string) []scheduler.Record {
	core := scheduler.Resources{Cores: 1}
	on := func(node scheduler.NodeID) scheduler.Placement {
		return scheduler.Placement{{Node: node, Resources: core}}
	}
	first, next := scheduler.RunID{Task: 1, Epoch: 1}, scheduler.RunID{Task: 1, Epoch: 2}
	var history []scheduler.Record
	at := func(n int, changes ...scheduler.Change) {
		for _, change := range changes {
			history = append(history, scheduler.Record{At: second(100 + n), Change: change})
		}
	}
	at(0, &scheduler.PoolDefined{PoolSpec: scheduler.PoolSpec{ID: scheduler.Private}},
		&scheduler.PoolDefined{PoolSpec: scheduler.PoolSpec{ID: "cloud", Rented: true}},
		&scheduler.NodeJoined{Node: "vm", Pool: "cloud", Host: scheduler.Host{Capacity: core}},
		&scheduler.NodeJoined{Node: "home", Pool: scheduler.Private, Host: scheduler.Host{Capacity: core}},
		&scheduler.Submitted{Task: 1, Spec: &scheduler.Spec{Name: name, Needs: core, Mode: scheduler.Live}},
		&scheduler.Assigned{RunID: first, Place: on("vm")}, &scheduler.Started{RunID: first})
	at(10, &scheduler.MoveGranted{RunID: next, From: "vm", To: on("home"), RoomSince: second(110)})
	at(11, &scheduler.MoveCommitted{RunID: next}, &scheduler.Started{RunID: next},
		&scheduler.Released{RunID: first, Node: "vm", Figures: &scheduler.MoveFigures{Precopy: 900 * time.Millisecond, Transfer: 100 * time.Millisecond, Downtime: 100 * time.Millisecond}})
	at(30, &scheduler.Finished{RunID: next, Outcome: scheduler.Succeeded, Node: "home"})
	return history
}

func TestScheduleOfAMoveHome(t *testing.T) {
	s := NewSchedule(account.Of(movedHome("solve"), account.Options{Speedup: 2}), []check.Fault{{At: second(120), Kind: "kill-node", Node: "vm"}})
	if want := []Row{{"home", false, 1}, {"vm", true, 1}}; !slices.Equal(s.Rows, want) || s.End != 60 {
		t.Errorf("the rows are %v and end at %v, want %v and 60", s.Rows, s.End, want)
	}
	if want := []float64{0, 22, 0, 1, 1, 1, -1, barRented, 0, 20, 40, 0, 0, 0, 1, -1, barMovedHome, 1}; !slices.Equal(s.Bars, want) {
		t.Errorf("the bars are %v, want %v", s.Bars, want)
	}
	if want := []float64{20, 0, 1, 100}; !slices.Equal(s.Moves, want) {
		t.Errorf("the moves are %v, want %v", s.Moves, want)
	}
	if want := []Mark{{40, 40, 1, "kill-node: vm"}}; !slices.Equal(s.Faults, want) {
		t.Errorf("the faults are %v, want %v", s.Faults, want)
	}
}

func page(t *testing.T, run Run) string {
	t.Helper()
	run.Account = account.Of(run.History, account.Options{})
	var text strings.Builder
	if err := WriteRun(&text, run); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestEveryTextOfARunIsEscaped(t *testing.T) {
	const markup = "</script><b id=injected>"
	text := page(t, Run{Command: "emulate", Workload: markup, Evidence: check.Evidence{
		History: movedHome(markup), Faults: []check.Fault{{At: second(105), Kind: markup, Detail: markup}},
	}})
	if strings.Contains(text, "<b id=injected") || strings.Count(text, "id=injected") < 4 {
		t.Error("a text is missing from the page, or has become markup")
	}
}

func TestABrokenPromiseIsShown(t *testing.T) {
	history := movedHome("solve")
	if text := page(t, Run{Evidence: check.Evidence{History: history, Complete: true}}); strings.Contains(text, "Broken") {
		t.Error("a sound run has a broken promise")
	}
	if text := page(t, Run{Evidence: check.Evidence{History: history[:len(history)-1], Complete: true}}); !strings.Contains(text, "Broken") {
		t.Error("a task without an outcome breaks no promise")
	}
}

func TestAnEmptyRunHasAPage(t *testing.T) {
	if text := page(t, Run{Command: "export"}); !strings.Contains(text, "0 tasks") || strings.Contains(text, "NaN") {
		t.Error("the page has no title, or a figure that is no number")
	}
}

func TestFigures(t *testing.T) {
	for got, want := range map[string]string{
		duration(0.000284): "284 µs", duration(0.0185): "18.5 ms", duration(90): "90 s", duration(5400): "1.5 h", duration(432000): "5 days",
		number(1234.5): "1,235", percent(1, 0): "–", percent(1, 8): "12.5%", plural(1, "task"): "1 task",
		currency("€").format(-12.345678): "−€12.35", currency("€").formatBeside(-0.2, 2000): "€0",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
