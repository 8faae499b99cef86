package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
)

// titleWidth is how much of a command stands in for a name in a table.
const titleWidth = 48

// taskTitle is a task's name or command, or what tells it from the rest of its array.
func taskTitle(t api.Task) string {
	title := t.Name
	if title == "" && t.Spec != nil {
		title = commandText(t.Spec.Command)
	}
	if t.Member != nil {
		title = strings.TrimSpace(fmt.Sprintf("%s[%d] %s", title, t.Member.Index, t.Member.Item))
	}
	if runes := []rune(title); len(runes) > titleWidth {
		title = string(runes[:titleWidth-3]) + "..."
	}
	return printable(title)
}

func exitText(t api.Task) string {
	if t.ExitCode == nil {
		return ""
	}
	return strconv.Itoa(*t.ExitCode)
}

func writeTaskTable(w io.Writer, tasks []api.Task) {
	tableRow(w, "ID", "STATE", "NODE", "WAITED", "RAN", "MOVES", "EXIT", "NAME")
	for _, t := range tasks {
		title := taskTitle(t)
		if t.Tasks != nil {
			title += " (" + t.Tally() + ")"
		}
		tableRow(w, t.ID, t.State, t.Node, shortDuration(t.Waited), shortDuration(t.Worked), t.Moves, exitText(t), title)
	}
}

// writeTaskDetails leaves out what does not apply, and the values of variables, which may be secret.
func writeTaskDetails(w io.Writer, t api.Task) {
	line := func(name string, applies bool, value any) {
		if applies {
			tableRow(w, name, value)
		}
	}
	spec := t.Spec
	line("id", true, t.ID)
	line("name", t.Name != "", t.Name)
	if t.Member != nil {
		line("array", spec.Gang == nil, fmt.Sprintf("%d, index %d", t.Array, t.Member.Index))
		line("gang", spec.Gang != nil, fmt.Sprintf("%d, rank %d", t.Array, t.Member.Index))
		line("item", t.Member.Item != "", t.Member.Item)
	}
	line("state", true, t.State)
	line("tasks", t.Tasks != nil, t.Tally())
	line("why", t.Why != "", t.Why)
	line("exit status", t.ExitCode != nil, exitText(t))
	line("node", t.Node != "", t.Node)
	line("command", true, commandText(spec.Command))
	line("directory", spec.Cwd != "", spec.Cwd)
	line("variables", spec.Env != nil, strings.Join(slices.Sorted(maps.Keys(spec.Env)), " "))
	line("outputs", spec.Outputs != nil, commandText(spec.Outputs))
	if gang := spec.Gang; gang != nil {
		line("members", true, fmt.Sprintf("%d, %s", gang.Size, gang.Coupling))
	}
	line("needs", true, spec.Needs)
	line("labels", spec.Labels != nil, pairsText(spec.Labels))
	line("time limit", spec.TimeLimit > 0, spec.TimeLimit)
	line("checkpoint", true, spec.Mode)
	if len(t.Checkpoints) > 0 {
		line("last saved", true, fmt.Sprintf("generation %s, on %s", t.Checkpoints[0].ID, t.Checkpoints[0].Keeper))
	}
	line("submitted", true, wallClock(t.SubmittedAt))
	line("ended", t.EndedAt != 0, wallClock(t.EndedAt))
	line("waited", true, shortDuration(t.Waited))
	line("ran", t.Worked > 0, shortDuration(t.Worked))
	line("retries used", t.Failures > 0, t.Failures)
	line("parked", t.Parks > 0, t.Parks)
	line("moves", t.Moves > 0, t.Moves)
	if t.LastMove != nil {
		line("last move", true, figuresText(t.LastMove))
	}
}

func figuresText(f *scheduler.MoveFigures) string {
	return fmt.Sprintf("paused for %s, %s in all, %s sent", shortDuration(f.Downtime),
		shortDuration(f.Prepare+f.Precopy+f.Pause+f.Transfer+f.Resume), units.Size(f.SentBytes))
}
