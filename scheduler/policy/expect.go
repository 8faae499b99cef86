package policy

import (
	"cmp"
	"time"

	"github.com/google/btree"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy/timeline"
)

// expectation says how long tasks should run, from what their users have declared.
type expectation struct {
	assumed time.Duration
}

// longestExpected keeps an absurd estimate from overflowing the clock.
const longestExpected = 50 * 365 * 24 * time.Hour

func (s *Setup) expectation() expectation {
	return expectation{max(s.Duration("assume", time.Hour, "the runtime of a task that has no estimate and no time limit"), 1)}
}

// declared returns a task's runtime at speed 1 as its user has given it, or else a guess.
func declared(t *scheduler.Task, guess time.Duration) time.Duration {
	return cmp.Or(t.Spec.Estimate, t.Spec.TimeLimit, guess)
}

// left returns how much longer a task should run at a speed, after it has worked
// for a time. Each overrun doubles the estimate.
func (e expectation) left(t *scheduler.Task, speed float64, worked time.Duration) time.Duration {
	total := min(declared(t, e.assumed), longestExpected)
	if speed != 1 {
		total = max(time.Duration(min(float64(total)/speed, float64(longestExpected))), 1)
	}
	for total <= worked {
		total *= 2
	}
	return total - worked
}

// end returns when a run should end.
func (e expectation) end(run *scheduler.Run, now scheduler.Time) scheduler.Time {
	return timeline.After(now, e.left(run.Task, run.Node.Speed, run.Task.Work(now)))
}

// endings keeps the runs on the lab's own hosts in the order in which they should end.
type endings struct {
	expectation
	feed   *feed
	byEnd  *btree.BTreeG[entry]
	byTask map[scheduler.TaskID]entry
	// slowest and fastest are the speeds of those hosts.
	slowest, fastest float64
}

func (s *Setup) endings() endings {
	return endings{expectation: s.expectation(), feed: s.feed(), byEnd: btree.NewG(32, entry.before), byTask: map[scheduler.TaskID]entry{}}
}

// update takes in what has changed, and passes each such task on to changed. It
// reports whether some room comes at another time than was expected.
func (e *endings) update(r *scheduler.Round, changed func(scheduler.TaskID, *scheduler.Task)) (surprised bool) {
	now := r.Now()
	hostsChanged := e.feed.drain(r.State(), func(id scheduler.TaskID, t *scheduler.Task) {
		surprised = e.track(id, t, now) || surprised
		changed(id, t)
	})
	if hostsChanged {
		e.slowest, e.fastest = 1, 1
		for i, n := range ownHosts(r.State()) {
			if i == 0 {
				e.slowest, e.fastest = n.Speed, n.Speed
			}
			e.slowest, e.fastest = min(e.slowest, n.Speed), max(e.fastest, n.Speed)
		}
	}
	for first, ok := e.byEnd.Min(); ok && first.key <= int64(now); first, ok = e.byEnd.Min() {
		e.track(first.id, first.run.Task, now)
		surprised = true
	}
	return surprised || hostsChanged
}

// track files a task under its expected end, and reports whether that has moved.
func (e *endings) track(id scheduler.TaskID, t *scheduler.Task, now scheduler.Time) (moved bool) {
	old, had := e.byTask[id]
	next := entry{key: int64(now), id: id}
	if t != nil && t.Run != nil && !t.Run.Node.Pool.Rented {
		next.key, next.run = int64(e.end(t.Run, now)), t.Run
	}
	if had && old != next {
		e.byEnd.Delete(old)
		delete(e.byTask, id)
	}
	if next.run != nil && old != next {
		e.byEnd.ReplaceOrInsert(next)
		e.byTask[id] = next
	}
	return had && old.key != next.key
}

// wakeAtOverrun asks for a step when the first run should have ended.
func (e *endings) wakeAtOverrun(r *scheduler.Round) {
	if first, ok := e.byEnd.Min(); ok && first.run.Stage == scheduler.Running && first.run.Node.State == scheduler.Ready {
		r.WakeAt(scheduler.Time(first.key))
	}
}
