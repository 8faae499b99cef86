// Package timeline says when a number of cores will next be free for long enough. It
// serves as well for anything else that is counted.
package timeline

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// Never is the start of what does not fit.
const Never scheduler.Time = math.MaxInt64

// After returns when something that starts at a time ends, without overflowing the clock.
func After(start scheduler.Time, length time.Duration) scheduler.Time {
	return start.Add(min(length, (Never - 1).Sub(start)))
}

// Timeline is the free cores over time, as the changes to their number. The zero value has none.
type Timeline struct {
	steps []step
}

type step struct {
	at    scheduler.Time
	cores int
}

// Reset empties it, and keeps its memory.
func (l *Timeline) Reset() { l.steps = l.steps[:0] }

// Add frees cores from a time on.
func (l *Timeline) Add(at scheduler.Time, cores int) {
	if last := len(l.steps) - 1; last < 0 || l.steps[last].at < at {
		l.steps = append(l.steps, step{at, cores})
		return
	}
	i := sort.Search(len(l.steps), func(i int) bool { return l.steps[i].at >= at }) // inlined, unlike slices.BinarySearchFunc
	if l.steps[i].at != at {
		l.steps = slices.Insert(l.steps, i, step{at: at})
	}
	l.steps[i].cores += cores
}

// Take uses cores for a while. A negative number gives them back.
func (l *Timeline) Take(from scheduler.Time, length time.Duration, cores int) {
	if from != Never {
		l.Add(from, -cores)
		l.Add(After(from, length), cores)
	}
}

// Compact drops the steps that change nothing, which a timeline that is never reset would gather.
func (l *Timeline) Compact() {
	l.steps = slices.DeleteFunc(l.steps, func(s step) bool { return s.cores == 0 })
}

// Earliest returns the first time, not before from, at which the cores are free for the length.
func (l *Timeline) Earliest(from scheduler.Time, length time.Duration, cores int) scheduler.Time {
	return l.Sooner(from, Never, length, cores)
}

// Sooner is Earliest for cores that have been taken for that length at a start
// already, and so need only be found until then. The timeline must not be overdrawn.
func (l *Timeline) Sooner(from, taken scheduler.Time, length time.Duration, cores int) scheduler.Time {
	start, free := Never, 0
	for _, s := range l.steps {
		if s.at >= taken || (start != Never && s.at.Sub(start) >= length) {
			break
		}
		if free += s.cores; free < cores {
			start = Never
		} else if start == Never {
			start = max(s.at, from)
		}
	}
	return min(start, taken)
}

// Overdrawn reports whether more is taken at some time than there is.
func (l *Timeline) Overdrawn() bool {
	free := 0
	for _, s := range l.steps {
		if free += s.cores; free < 0 {
			return true
		}
	}
	return false
}
