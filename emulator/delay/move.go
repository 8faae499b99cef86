package delay

import (
	"cmp"
	"time"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/scheduler"
)

// measured is a move that took place. Its figures are in real time.
type measured struct {
	account.Move
	// run is the seconds from the grant until the task was seen running again.
	run float64
}

// wire returns the seconds that the move's bytes needed on its link.
func (m *measured) wire() float64 { return onWire(float64(m.SentBytes), m.LinkRate) }

func onWire(bytes, rate float64) float64 {
	if rate <= 0 {
		return 0
	}
	return bytes / rate
}

// predict returns the seconds of trace time that the fitted line gives a move.
func (d *Description) predict(wire float64) float64 { return d.Base + d.PerWire*wire*d.Speedup }

// adapt returns what a measured move would have been with another load. It keeps
// the move's ratio to the fitted line, so the same load gives the same move.
func (m *Model) adapt(like *measured, load Load) Move {
	if m.asMeasured {
		load = Load{StateBytes: load.StateBytes}
	}
	link := cmp.Or(load.LinkRate, like.LinkRate)
	state := cmp.Or(load.StateBytes, like.StateBytes)
	sent := float64(like.SentBytes) * ratio(float64(state), float64(like.StateBytes))
	transfer := like.Transfer / 1000 * ratio(like.LinkRate, link)
	if load.DirtyRate > 0 && link > 0 {
		var last float64
		sent, last = precopy(float64(state), float64(cmp.Or(load.HotBytes, state)), load.DirtyRate/link)
		transfer = last / link
	}

	scale := ratio(m.predict(onWire(sent, link)), m.predict(like.wire()))
	downtime := max(like.Downtime-like.Transfer, 0)/1000 + transfer
	run := max(like.run*scale, downtime)
	in := func(real float64) time.Duration { return seconds(real * m.Speedup) }
	move := Move{
		Pause: in(run - downtime), Run: in(run),
		Commit: in(run - min(max(like.run-like.Total/1000, 0)*scale, run)), Release: in(like.Release / 1000),
	}
	move.Figures = scheduler.MoveFigures{
		Tracker: like.Tracker, StateBytes: state, SentBytes: int64(sent), Rounds: like.Rounds,
		DirtyRate: cmp.Or(load.DirtyRate, like.DirtyRate) / m.Speedup, LinkRate: link / m.Speedup,
		Prepare: in(like.Prepare / 1000), Pause: in(like.Pause / 1000), Transfer: in(transfer), Resume: in(like.Resume / 1000),
		Precopy:  in(max(like.Precopy/1000+run-downtime-(like.run-like.Downtime/1000), 0)),
		Downtime: in(downtime),
	}
	return move
}

// ratio is a over b, or 1 if either is unknown.
func ratio(a, b float64) float64 {
	if a <= 0 || b <= 0 {
		return 1
	}
	return a / b
}

// precopy returns the bytes that a move sends in all and in its pause, if the task
// dirties so many bytes for each one sent. Rounds go on while they halve.
func precopy(state, hot, dirtied float64) (sent, last float64) {
	const maxRounds = 8
	sent, last = state, state
	for range maxRounds {
		before := last
		last = min(before*dirtied, hot, state)
		if sent += last; last > before/2 {
			break
		}
	}
	return sent, last
}
