package scheduler

import (
	"cmp"
	"slices"
)

// noteEnded makes a task that has ended, or its array once that has, a candidate for forgetting.
func (c *Core) noteEnded(t *Task) {
	if t.Array == nil {
		c.ended = append(c.ended, t)
	} else if t.Array.Ended == len(t.Array.Tasks) {
		c.ended = append(c.ended, t.Array.Tasks[0])
	}
}

func (e *Forget) handle(c *Core) {
	// A task has a higher id than those it depends on, and must go before them.
	if len(c.state.awaited) > 0 {
		slices.SortFunc(c.ended, func(a, b *Task) int { return cmp.Compare(b.ID, a.ID) })
	}
	needed := func(t *Task) bool { return t.EndedAt >= e.Before || t.holdings > 0 || c.state.awaited[t.ID] > 0 }
	c.ended = slices.DeleteFunc(c.ended, func(t *Task) bool {
		id, group := t.ID, []*Task{t}
		if t.Array != nil {
			id, group = t.Array.ID, t.Array.Tasks
		}
		if c.state.awaited[id] > 0 || slices.ContainsFunc(group, needed) {
			e.Kept += len(group)
			return false
		}
		c.emit(&Forgotten{Task: id, Last: group[len(group)-1].ID})
		return true
	})
}
