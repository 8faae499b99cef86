package check

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

const (
	// recordSlack allows for a record being stamped when its step of the scheduler
	// began. Stints are compared with each other exactly.
	recordSlack = 100 * time.Millisecond
	// guardWakes is how long a guard may take to stop a task once it can act again.
	guardWakes = 2 * time.Second
)

// placedStint is a stint and the run of the history that accounts for it, if any.
type placedStint struct {
	Stint
	run *run
}

func (b *books) checkStints() {
	byTask := map[scheduler.TaskID][]placedStint{}
	for _, s := range b.Stints {
		byTask[s.Task] = append(byTask[s.Task], placedStint{s, b.runOf(s)})
	}
	for _, id := range slices.Sorted(maps.Keys(byTask)) {
		stints := byTask[id]
		slices.SortStableFunc(stints, func(x, y placedStint) int { return cmp.Compare(x.First, y.First) })
		for i, s := range stints {
			b.checkStint(s, stints[i+1:])
		}
		if t := b.tasks[id]; t != nil {
			b.checkWinner(t, stints)
		}
	}
}

// runOf returns the last run that the task had been given on the stint's node when it began.
func (b *books) runOf(s Stint) *run {
	t := b.tasks[s.Task]
	if t == nil {
		return nil
	}
	for _, slack := range []time.Duration{0, recordSlack} {
		for _, r := range slices.Backward(t.runs) {
			if r.node == s.Node && r.given <= s.First.Add(slack) {
				return r
			}
		}
	}
	return nil
}

func (b *books) checkStint(s placedStint, later []placedStint) {
	if s.run == nil {
		b.now = s.First
		b.flag(UnknownRun, s.Task, s.Node, "task %d ran on %s, and the history has not put it there", s.Task, s.Node)
	}
	overlaps := false
	for _, next := range later {
		if next.First >= s.Last {
			break
		}
		if !b.unfenced(s.Stint) && !b.unfenced(next.Stint) {
			b.now, overlaps = next.First, true
			b.flag(DoubleRun, s.Task, s.Node, "task %d ran on %s and on %s at once for %s, by the workers' own records",
				s.Task, s.Node, next.Node, min(s.Last, next.Last).Sub(next.First))
		}
	}
	if !overlaps && s.run != nil && s.Last.Add(-recordSlack) > s.run.superseded && !b.unfenced(s.Stint) {
		b.now = s.run.superseded
		b.flag(DoubleRun, s.Task, s.Node, "run %s took steps on %s for %s after the scheduler had ended it",
			s.run.id, s.Node, s.Last.Sub(s.run.superseded))
	}
}

// unfenced reports whether a stint ended while a fault kept its guard from stopping it.
func (b *books) unfenced(s Stint) bool {
	return slices.ContainsFunc(b.Faults, func(f Fault) bool {
		return f.Unfences && f.Node == s.Node && f.At <= s.Last &&
			(f.Until == 0 || (s.First <= f.Until && s.Last <= f.Until.Add(guardWakes)))
	})
}

// checkWinner flags a result that is credited to a run which did none of the work.
func (b *books) checkWinner(t *task, stints []placedStint) {
	for _, r := range t.runs {
		if r.succeeded && r.fresh && !slices.ContainsFunc(stints, func(s placedStint) bool { return s.run == r }) {
			b.now = r.superseded
			b.flag(StaleResult, t.id, r.node, "the result of task %d is credited to %s, where no worker took a step", t.id, r.node)
		}
	}
}
