// Package check tests a run against drover's promises. It keeps its own books
// and shares no logic with the scheduler, so that one mistake cannot hide in both.
package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/drover-sched/drover/scheduler"
)

// Kind names a way to break a promise.
type Kind string

// The kinds of violation.
const (
	LostTask       Kind = "lost-task"
	SecondOutcome  Kind = "second-outcome"
	DoubleRun      Kind = "double-run"
	UnknownRun     Kind = "unknown-run"
	StaleResult    Kind = "stale-result"
	ReusedEpoch    Kind = "reused-epoch"
	Oversubscribed Kind = "oversubscribed-node"
	LostWork       Kind = "lost-work"
	LeakedVM       Kind = "leaked-vm"
	BrokenHistory  Kind = "broken-history"
)

// Promise is something that drover guarantees, and the violations that break it.
type Promise struct {
	Text     string
	BrokenBy []Kind
}

// Promises lists all that is checked.
var Promises = []Promise{
	{"every acknowledged task has exactly one outcome", []Kind{LostTask, SecondOutcome}},
	{"no two copies of a task run at once, and nothing stale is accepted", []Kind{DoubleRun, UnknownRun, StaleResult, ReusedEpoch}},
	{"a failure loses at most the work since the last checkpoint", []Kind{LostWork}},
	{"every leased VM is released or reported", []Kind{LeakedVM}},
	{"the history is whole, and no node is given more than it has", []Kind{BrokenHistory, Oversubscribed}},
}

// Violation is one breach of a promise.
type Violation struct {
	Kind Kind           `json:"kind"`
	At   scheduler.Time `json:"at_ns"`
	// Line counts the history's records from 1. It is 0 if no one record is at fault.
	Line   int              `json:"line,omitempty"`
	Task   scheduler.TaskID `json:"task,omitempty"`
	Node   scheduler.NodeID `json:"node,omitempty"`
	Detail string           `json:"detail"`
}

func (v Violation) String() string {
	if v.Line == 0 {
		return fmt.Sprintf("%s: %s", v.Kind, v.Detail)
	}
	return fmt.Sprintf("%s: %s (line %d of the history)", v.Kind, v.Detail, v.Line)
}

// Result is a verdict, and how much it rests on.
type Result struct {
	// Violations is in order of time, and never nil.
	Violations []Violation `json:"violations"`
	Records    int         `json:"records"`
	Tasks      int         `json:"tasks"`
	Unfinished int         `json:"unfinished_tasks"`
	Stints     int         `json:"worker_records"`
	// HeldVMs lists the VMs that were still leased when the history ended.
	HeldVMs []scheduler.NodeID `json:"held_vms"`
}

// Breaches counts the violations of one promise.
func (r Result) Breaches(p Promise) (count int) {
	for _, v := range r.Violations {
		if slices.Contains(p.BrokenBy, v.Kind) {
			count++
		}
	}
	return count
}

// Run checks the evidence of a run.
func Run(evidence Evidence) Result {
	b := &books{
		Evidence: evidence,
		result:   Result{Violations: []Violation{}, HeldVMs: []scheduler.NodeID{}, Records: len(evidence.History), Stints: len(evidence.Stints)},
		tasks:    map[scheduler.TaskID]*task{},
		nodes:    map[scheduler.NodeID]*node{},
		pools:    map[scheduler.PoolID]scheduler.PoolSpec{},
	}
	for i, record := range evidence.History {
		b.line, b.now = i+1, record.At
		b.enter(record)
	}
	b.line = 0
	b.checkOutcomes()
	b.checkSetbacks()
	b.checkVMs()
	b.checkStints()
	slices.SortStableFunc(b.result.Violations, func(x, y Violation) int { return cmp.Compare(x.At, y.At) })
	return b.result
}

// books is what the history has said so far.
type books struct {
	Evidence
	result Result

	line int
	now  scheduler.Time

	tasks    map[scheduler.TaskID]*task
	nodes    map[scheduler.NodeID]*node
	pools    map[scheduler.PoolID]scheduler.PoolSpec
	setbacks []setback
}

func (b *books) violation(kind Kind, task scheduler.TaskID, node scheduler.NodeID, format string, args ...any) Violation {
	return Violation{Kind: kind, At: b.now, Line: b.line, Task: task, Node: node, Detail: fmt.Sprintf(format, args...)}
}

func (b *books) flag(kind Kind, task scheduler.TaskID, node scheduler.NodeID, format string, args ...any) {
	b.result.Violations = append(b.result.Violations, b.violation(kind, task, node, format, args...))
}

func (b *books) enter(record scheduler.Record) {
	switch c := record.Change.(type) {
	case *scheduler.Submitted:
		b.submit(c)
	case *scheduler.Forgotten:
		b.forget(c)
	default:
		id := record.Task()
		if id == 0 {
			b.enterNode(record)
		} else if t := b.tasks[id]; t != nil {
			b.enterTask(t, record)
		} else {
			b.flag(BrokenHistory, id, "", "task %d is %s but was never submitted", id, record.Kind())
			b.tasks[id] = &task{id: id, spec: &scheduler.Spec{}}
			b.enterTask(b.tasks[id], record)
		}
	}
}

func (b *books) checkOutcomes() {
	b.result.Tasks = len(b.tasks)
	for _, id := range slices.Sorted(maps.Keys(b.tasks)) {
		if t := b.tasks[id]; t.outcome == "" {
			b.result.Unfinished++
			if b.Complete && !t.forgotten {
				b.flag(LostTask, id, "", "task %d has no outcome, though the run is over", id)
			}
		}
	}
	arrays := map[scheduler.TaskID]bool{}
	for _, t := range b.tasks {
		arrays[t.array] = true
	}
	for _, id := range b.Acknowledged {
		if b.tasks[id] == nil && !arrays[id] {
			b.flag(LostTask, id, "", "task %d was acknowledged and is not in the history", id)
		}
	}
}
