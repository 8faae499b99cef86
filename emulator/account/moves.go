package account

import "github.com/drover-sched/drover/scheduler"

func (a *Account) granted(t *task, c *scheduler.MoveGranted) {
	if len(c.To) == 0 {
		return
	}
	t.grant = &move{to: a.begin(t, c.RunID, c.To), at: a.now, Move: Move{
		Task: t.ID, Epoch: c.Epoch, From: c.From, To: c.To.Lead(), Granted: a.clock(), Ended: Never,
		Mode: t.mode, Decide: milliseconds(a.now.Sub(c.RoomSince)), Outcome: Unfinished,
	}}
	t.grant.to.Incoming = true
	if !a.options.SummaryOnly {
		a.moveRows = append(a.moveRows, &t.grant.Move)
	}
}

// closeGrant ends a task's open grant and returns it, or nil if there is none.
func (a *Account) closeGrant(t *task, outcome string) *move {
	m := t.grant
	if m != nil {
		m.Outcome, m.Ended, m.Total = outcome, a.clock(), milliseconds(a.now.Sub(m.at))
		m.at, t.grant = a.now, nil
	}
	return m
}

func (a *Account) committed(t *task) {
	m := a.closeGrant(t, Committed)
	if m == nil {
		return
	}
	if t.owner != nil {
		t.owner.exit = m
	}
	t.owner = m.to
	t.Moves++
	a.total.moves++
}

func (a *Account) released(t *task, source *run, figures *scheduler.MoveFigures) {
	if source == nil || source.exit == nil {
		return
	}
	m := source.exit
	m.Release = milliseconds(a.now.Sub(m.at))
	if figures != nil {
		m.setFigures(figures)
	}
	if source.Rented {
		a.leftRented(source, m)
	}
	a.end(t, source, Moved)
}

// leftRented bills a move's egress.
func (a *Account) leftRented(source *run, m *move) {
	if source.Pool == m.to.Pool {
		return
	}
	if price := a.pool(source.Pool).Price; price != nil {
		a.total.egress += price.Egress(m.SentBytes) * a.options.Speedup
	}
	a.total.egressBytes += m.SentBytes
}
