package policy

import (
	"cmp"
	"slices"

	"github.com/google/btree"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy/timeline"
)

// agenda orders calendars by when they next need serving, so that a step visits no others.
type agenda struct {
	tree *btree.BTreeG[appointment]
}

// An appointment is a calendar's place in the agenda. At timeline.Never it has none.
type appointment struct {
	at       scheduler.Time
	number   int
	calendar *calendar
}

func newAgenda() *agenda {
	return &agenda{btree.NewG(16, func(a, b appointment) bool { return a.at < b.at || (a.at == b.at && a.number < b.number) })}
}

func (a *agenda) move(listed *appointment, to scheduler.Time) {
	if listed.at == to {
		return
	}
	a.tree.Delete(*listed)
	if listed.at = to; to != timeline.Never {
		a.tree.ReplaceOrInsert(*listed)
	}
}

// due returns the calendars whose time has come, by number.
func (a *agenda) due(now scheduler.Time) (calendars []*calendar) {
	a.tree.AscendLessThan(appointment{at: now + 1}, func(next appointment) bool {
		calendars = append(calendars, next.calendar)
		return true
	})
	slices.SortFunc(calendars, func(a, b *calendar) int { return cmp.Compare(a.listed.number, b.listed.number) })
	return calendars
}

// after returns the time of the first appointment after now, or 0.
func (a *agenda) after(now scheduler.Time) (at scheduler.Time) {
	a.tree.AscendGreaterOrEqual(appointment{at: now + 1}, func(next appointment) bool {
		at = next.at
		return false
	})
	return at
}
