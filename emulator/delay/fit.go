package delay

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/scheduler"
)

// Fit returns the model of a measured run, in the time of that run's trace. If
// the run has no measured move, moves take the study's delay.
func Fit(run *account.Account) (*Model, error) {
	m := &Model{Description: Description{Speedup: run.Options().Speedup}}
	tasks, runs := run.Tasks(), run.Runs()
	m.fitLives(tasks, runs, run.Nodes(), run.Leases())
	if m.Starts == 0 {
		return nil, errors.New("no task started in it, so it holds no delays; use a run of `drover measure` or `drover emulate`")
	}
	for _, lease := range run.Leases() {
		if lease.Joined != account.Never && lease.From >= tasks[0].Submit {
			m.boots = append(m.boots, seconds(lease.Joined-lease.From))
		}
	}
	m.fitMoves(run.Moves(), runs)
	return m, nil
}

// fitLives takes the delays of the tasks that ran in one piece. Only they show
// an overrun apart from what moves cost; if there are none, it is left at zero.
func (m *Model) fitLives(tasks []account.Task, runs []account.Run, nodes []account.Node, leases []account.Lease) {
	speed, joined := map[scheduler.NodeID]float64{}, map[scheduler.NodeID]float64{}
	for _, n := range nodes {
		speed[n.ID] = n.Speed
	}
	for _, lease := range leases {
		joined[lease.Node] = lease.Joined
	}
	started := map[scheduler.TaskID][]account.Run{}
	for _, r := range runs {
		if r.Start != account.Never && len(r.Place) > 0 {
			started[r.Task] = append(started[r.Task], r)
		}
	}
	whole := func(t account.Task) bool {
		return len(started[t.ID]) == 1 && t.Outcome == string(scheduler.Succeeded)
	}
	anyWhole := slices.ContainsFunc(tasks, whole)
	for _, t := range tasks {
		if len(started[t.ID]) == 0 || (anyWhole && !whole(t)) {
			continue
		}
		first := started[t.ID][0]
		ready := first.From // a boot is no part of the start
		for _, share := range first.Place {
			ready = max(ready, joined[share.Node])
		}
		start, overrun, finish := max(first.Start-ready, 0), 0.0, 0.0
		if whole(t) && first.Ran > 0 {
			finish = first.Until - first.Start - first.Ran
			if t.Runtime > 0 {
				overrun = first.Ran - t.Runtime/cmp.Or(speed[first.Place.Lead()], 1)
			}
		}
		m.lives.add(t.StateBytes, Life{seconds(start), seconds(overrun + min(finish, 0)), seconds(max(finish, 0))})
		m.Starts++
		m.MeanStart += (start - m.MeanStart) / float64(m.Starts)
		m.MeanFinish += (overrun + finish - m.MeanFinish) / float64(m.Starts)
	}
}

func (m *Model) fitMoves(rows []account.Move, runs []account.Run) {
	running := map[scheduler.RunID]float64{}
	for _, r := range runs {
		if r.Incoming && r.Start != account.Never {
			running[r.RunID] = (r.Start - r.From) / m.Speedup
		}
	}
	var moves []measured
	for _, row := range rows {
		run, ran := running[scheduler.RunID{Task: row.Task, Epoch: row.Epoch}]
		if row.Measured && ran && min(row.StateBytes, row.SentBytes) >= 0 && min(row.Precopy, row.Transfer, row.Downtime) >= 0 {
			moves = append(moves, measured{row, run})
		}
	}
	if m.Moves = len(moves); m.Moves == 0 {
		m.Fixed = new(Study.Seconds())
		return
	}
	// In this order, the middle of each class is its median.
	slices.SortStableFunc(moves, func(a, b measured) int { return cmp.Compare(a.run, b.run) })
	for _, move := range moves {
		m.moves.add(move.StateBytes, move)
		m.sizes = append(m.sizes, move.StateBytes)
		m.MeanMove += move.run * m.Speedup / float64(m.Moves)
		m.MeanRelease += move.Release / 1000 * m.Speedup / float64(m.Moves)
	}

	base, slope := splitByPhase(moves)
	// Sizes that are alike leave the slope of a regression to noise.
	if slices.Max(m.sizes)/4 >= slices.Min(m.sizes) {
		if a, b := regress(moves); a >= 0 && b > 0 {
			base, slope = a, b
		}
	}
	m.Base, m.PerWire = base*m.Speedup, slope

	misses := make([]float64, len(moves))
	for i, move := range moves {
		misses[i] = math.Abs(ratio(m.predict(move.wire()), move.run*m.Speedup) - 1)
	}
	slices.Sort(misses)
	m.ErrorP50, m.ErrorP90 = misses[len(misses)/2], misses[len(misses)*9/10]
}

// splitByPhase takes the phases that copy to grow with the time on the wire, and the rest to be fixed.
func splitByPhase(moves []measured) (base, slope float64) {
	var all, copying, wire float64
	for _, move := range moves {
		all, wire = all+move.run, wire+move.wire()
		copying += min((move.Precopy+move.Transfer)/1000, move.run)
	}
	if wire == 0 {
		return all / float64(len(moves)), 0
	}
	return (all - copying) / float64(len(moves)), copying / wire
}

// regress is least squares on relative errors, so that long moves do not drown
// short ones. Its results are NaN if the moves fix no line.
func regress(moves []measured) (base, slope float64) {
	var w, x, y, xx, xy float64
	for _, move := range moves {
		weight, wire := 1/(move.run*move.run), move.wire()
		w, x, y = w+weight, x+weight*wire, y+weight*move.run
		xx, xy = xx+weight*wire*wire, xy+weight*wire*move.run
	}
	slope = (w*xy - x*y) / (w*xx - x*x)
	return (y - slope*x) / w, slope
}
