package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/report"
	"github.com/drover-sched/drover/scheduler"
)

const (
	pageLength = 15
	maxTitle   = 200
)

// group is a set of states that the page counts and lists together.
type group string

const (
	waiting   group = "waiting"
	running   group = "running"
	succeeded group = "succeeded"
	failed    group = "failed"
	cancelled group = "cancelled"
)

func groupOf(t *scheduler.Task) group {
	switch {
	case t.End == nil && t.Run == nil && t.Move == nil:
		return waiting
	case t.End == nil:
		return running
	case t.End.Outcome == scheduler.Succeeded:
		return succeeded
	case t.End.Outcome == scheduler.Cancelled:
		return cancelled
	}
	return failed
}

type taskRow struct {
	ID     scheduler.TaskID `json:"id"`
	Title  string           `json:"title"`
	State  string           `json:"state"`
	Group  group            `json:"group"`
	Node   scheduler.NodeID `json:"node"`
	Why    string           `json:"why"`
	Waited float64          `json:"waited_s"`
	Ran    float64          `json:"ran_s"`
	Moves  int              `json:"moves"`
}

func (at moment) row(t *scheduler.Task) taskRow {
	title := fmt.Sprintf("%.*s", maxTitle, nameOf(t))
	if t.Member != nil {
		title += fmt.Sprintf("[%d]", t.Member.Index)
	}
	waited := t.Waited
	if t.End == nil && t.Run == nil {
		waited += at.now.Sub(t.QueuedAt)
	}
	return taskRow{t.ID, title, t.Status(), groupOf(t), nodeOf(t), at.state.Why(t, at.now), at.seconds(waited), at.seconds(t.Work(at.now)), t.Moves}
}

func nameOf(t *scheduler.Task) string {
	if t.Spec.Name != "" {
		return t.Spec.Name
	}
	return strings.Join(t.Spec.Command, " ")
}

// nodeOf returns where a task runs or ended, or nothing.
func nodeOf(t *scheduler.Task) scheduler.NodeID {
	switch {
	case t.End != nil:
		return t.End.Node
	case t.Run != nil:
		return t.Run.Node.ID
	}
	return ""
}

// filter chooses tasks by those of its fields that are set.
type filter struct {
	group group
	node  scheduler.NodeID
	// text is an id, or part of a name.
	text string
	page int
}

// taskList is one page of the tasks that pass a filter, newest first.
type taskList struct {
	Total int       `json:"total"`
	First int       `json:"first"`
	Rows  []taskRow `json:"rows"`
}

func (at moment) list(f filter) taskList {
	var found []*scheduler.Task
	id, _ := strconv.ParseUint(f.text, 10, 64) // no task has the id 0
	text := strings.ToLower(f.text)
	for _, t := range slices.Backward(at.tasks) {
		if (f.group == "" || f.group == groupOf(t)) && (f.node == "" || f.node == nodeOf(t)) &&
			(text == "" || t.ID == scheduler.TaskID(id) || strings.Contains(strings.ToLower(nameOf(t)), text)) {
			found = append(found, t)
		}
	}
	lastPage := max(len(found)-1, 0) / pageLength
	list := taskList{Total: len(found), First: min(max(f.page, 0), lastPage) * pageLength, Rows: []taskRow{}}
	for _, t := range found[list.First:min(list.First+pageLength, len(found))] {
		list.Rows = append(list.Rows, at.row(t))
	}
	return list
}

// taskPage leaves out the task's environment, which may hold secrets.
type taskPage struct {
	taskRow
	Command  []string       `json:"command"`
	Needs    string         `json:"needs"`
	Mode     scheduler.Mode `json:"mode"`
	ExitCode *int           `json:"exit_code"`
	// Keeper holds its newest checkpoint.
	Keeper scheduler.NodeID `json:"keeper,omitempty"`
	// Targets are the nodes that have room for it, if it can move.
	Targets  []scheduler.NodeID `json:"targets"`
	Attempts []attempt          `json:"attempts"`
}

// attempt is a move, whatever became of it.
type attempt struct {
	account.Move
	Why    string         `json:"why"`
	Phases []report.Phase `json:"phases"`
}

func (at moment) page(t *scheduler.Task) taskPage {
	page := taskPage{
		taskRow: at.row(t), Command: t.Spec.Command, Needs: t.Spec.Needs.String(), Mode: cmp.Or(t.Spec.Mode, scheduler.None),
		Targets: []scheduler.NodeID{}, Attempts: []attempt{},
	}
	if t.End != nil && t.End.Exit != nil {
		page.ExitCode = new(t.End.Exit.Code)
	}
	if len(t.Checkpoints) > 0 {
		page.Keeper = t.Checkpoints[0].Keeper
	}
	for _, n := range at.state.Nodes() {
		if t.Run != nil && page.Mode != scheduler.None && n != t.Run.Node && n.State == scheduler.Ready && n.Open() &&
			n.Suits(t) && t.Spec.Allows(n.Pool.ID) && n.Free.Covers(t.Spec.Needs) {
			page.Targets = append(page.Targets, n.ID)
		}
	}
	for _, move := range at.account.Moves() {
		if move.Task == t.ID {
			why := at.reasons[scheduler.RunID{Task: t.ID, Epoch: move.Epoch}]
			page.Attempts = append(page.Attempts, attempt{move, why, phasesOf(move)})
		}
	}
	return page
}

// phasesOf begins with the order. The room may have been free for days before a user gave it.
func phasesOf(move account.Move) []report.Phase {
	move.Decide = 0
	phases := report.Phases([]account.Move{move})
	return phases[min(1, len(phases)):]
}
