package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// watcher is what the policies that react to slow nodes share. They count work in
// seconds on a node of speed 1.
type watcher struct {
	every    time.Duration
	next     scheduler.Time
	running  ranking
	forecast Forecast
}

// newWatcher watches the runs that pass the filter, and has the nodes measure.
func newWatcher(s *Setup, watched func(*scheduler.Task) bool) watcher {
	w := watcher{every: max(s.Duration("every", 30*time.Second, "time between samples of load and progress"), time.Millisecond), forecast: s.Forecast}
	w.running.key = func(run *scheduler.Run) (int64, bool) { return 0, watched(run.Task) }
	if cost := s.Duration("cost", 0, "how long a move takes; 0s forecasts it"); cost > 0 {
		w.forecast = func(*scheduler.Task, scheduler.PoolID) MoveCost { return MoveCost{Delay: cost} }
	} else if w.forecast == nil {
		w.forecast = newLearner().forecast
	}
	s.Measure = w.every
	return w
}

// due reports whether it is time for a sample. The nodes' measures bring the steps.
func (w *watcher) due(r *scheduler.Round) bool {
	w.running.update(r)
	if r.Now() < w.next {
		return false
	}
	every := scheduler.Time(w.every)
	w.next = (r.Now()/every + 1) * every
	return true
}

func (w *watcher) moveCost(t *scheduler.Task) float64 {
	return w.forecast(t, t.Run.Node.Pool.ID).Delay.Seconds()
}

// workBetween returns what a run did between two measures: by its own word if it
// has an estimate to scale that with, and otherwise by its processor time.
func workBetween(run *scheduler.Run, from, to *scheduler.Progress) float64 {
	if estimate := run.Task.Spec.Estimate; estimate > 0 && from.Done != nil && to.Done != nil {
		return (*to.Done - *from.Done) * estimate.Seconds()
	}
	return (to.CPU - from.CPU).Seconds() * run.Node.Speed
}

// workLeft expects a task of which nothing else is known to do as much again as it has done.
func workLeft(t *scheduler.Task) float64 {
	p, estimate := cmp.Or(t.Run.Progress, &scheduler.Progress{}), t.Spec.Estimate.Seconds()
	spent := (t.Worked + p.CPU).Seconds() * t.Run.Node.Speed
	switch {
	case p.Done != nil && estimate > 0:
		return (1 - *p.Done) * estimate
	case p.Done != nil && *p.Done > 0:
		return spent * (1 - *p.Done) / *p.Done
	case estimate > spent:
		return estimate - spent
	}
	return spent
}

// lockstep returns the tasks that advance only together with t, itself included,
// or nil unless all of them could move now.
func lockstep(t *scheduler.Task, now scheduler.Time) []*scheduler.Task {
	tasks := []*scheduler.Task{t}
	if t.Gang.United() {
		tasks = t.Gang.Tasks
	}
	if slices.ContainsFunc(tasks, func(t *scheduler.Task) bool { return !t.Movable(now) }) {
		return nil
	}
	return tasks
}

// fastestRoom returns up to count places for tasks like these, fastest first, on
// nodes where none of them runs. It never takes a task to another rented pool.
func fastestRoom(r *scheduler.Round, tasks []*scheduler.Task, count int) []*scheduler.Node {
	t := tasks[0]
	var nodes []*scheduler.Node
	for _, pool := range r.State().Pools() {
		if pool.Rented && pool != t.Run.Node.Pool {
			continue
		}
		for n := range pool.ReadyWithRoom() {
			if !n.Takes(t) || slices.ContainsFunc(tasks, func(t *scheduler.Task) bool { return t.Run.Node == n }) {
				continue
			}
			for range min(n.Holds(t.Spec), count) {
				nodes = append(nodes, n)
			}
		}
	}
	slices.SortStableFunc(nodes, fasterFirst)
	return nodes[:min(count, len(nodes))]
}

func fasterFirst(a, b *scheduler.Node) int { return cmp.Compare(b.ObservedSpeed(), a.ObservedSpeed()) }
