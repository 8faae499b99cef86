package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy/timeline"
)

func useConservative(s *Setup) {
	s.Order = &conservative{
		ends: s.endings(), has: map[scheduler.TaskID]bool{},
		depth: s.Int("depth", 100, 1, 1_000_000, "how many tasks hold a reservation; the others wait behind them"),
	}
}

// conservative reserves cores of the lab's own hosts for each waiting task, and
// lets a task overtake only if that disturbs no reservation.
type conservative struct {
	ends  endings
	depth int
	// reserved is by start. A new leader reserves again, in the order of the queue.
	reserved []reservation
	has      map[scheduler.TaskID]bool
	// unseen says that some task of the queue may have no reservation.
	unseen bool
	free   timeline.Timeline
}

type reservation struct {
	*scheduler.Task
	start  scheduler.Time
	length time.Duration
}

func (c *conservative) Rank(*scheduler.Task) int64 {
	c.unseen = true
	return 0
}

func (c *conservative) Dispatch(r *scheduler.Round) {
	if len(c.reserved) == 0 {
		fcfs{}.Dispatch(r)
	}
	for more := true; more; {
		moved := c.ends.update(r, func(scheduler.TaskID, *scheduler.Task) {})
		moved = c.dropLeft(r) || moved
		if fresh := c.newcomers(r); moved || len(fresh) > 0 {
			c.plan(r, fresh, moved)
		}
		more = c.startDue(r)
	}
}

// dropLeft forgets the tasks that have left the queue, and reports whether that has opened a gap.
func (c *conservative) dropLeft(r *scheduler.Round) (gap bool) {
	c.reserved = slices.DeleteFunc(c.reserved, func(held reservation) bool {
		if r.InQueue(held.Task) {
			return false
		}
		delete(c.has, held.ID)
		gap = gap || c.ends.byTask[held.ID].key != int64(timeline.After(held.start, held.length))
		return true
	})
	return gap
}

func (c *conservative) newcomers(r *scheduler.Round) (fresh []*scheduler.Task) {
	if !c.unseen || len(c.reserved) >= c.depth {
		return nil
	}
	for t := range r.Queue() {
		if c.has[t.ID] {
			continue
		}
		if fresh = append(fresh, t); len(c.reserved)+len(fresh) == c.depth {
			return fresh
		}
	}
	c.unseen = false
	return fresh
}

func (c *conservative) plan(r *scheduler.Round, fresh []*scheduler.Task, moved bool) {
	old, wanted := len(c.reserved), 0
	for _, t := range fresh {
		c.reserved, c.has[t.ID] = append(c.reserved, reservation{Task: t, start: timeline.Never}), true
	}
	for _, held := range c.reserved {
		wanted += held.Needs().Cores
	}
	c.survey(r, wanted)
	for _, held := range c.reserved {
		c.free.Take(held.start, held.length, held.Needs().Cores)
	}
	// After an overrun or the loss of a node, the reservations keep only their order.
	if old > 0 && (c.reserved[0].start < r.Now() || c.free.Overdrawn()) {
		c.survey(r, wanted)
		for i := range c.reserved {
			c.reserved[i].start = timeline.Never
		}
		moved = true
	}
	if moved {
		old = 0
	}
	for i := old; i < len(c.reserved); i++ {
		c.advance(&c.reserved[i], r.Now())
	}
	slices.SortStableFunc(c.reserved, func(a, b reservation) int { return cmp.Compare(a.start, b.start) })
}

// advance gives a reservation the earliest start that the others leave it.
func (c *conservative) advance(held *reservation, now scheduler.Time) {
	cores, length := held.Needs().Cores, c.ends.left(held.Task, c.ends.slowest, held.Worked)
	if length != held.length {
		c.free.Take(held.start, held.length, -cores)
		held.start, held.length = timeline.Never, length
	}
	if start := c.free.Sooner(now, held.start, length, cores); start != held.start {
		c.free.Take(held.start, length, -cores)
		c.free.Take(start, length, cores)
		held.start = start
	}
}

// survey notes when the running tasks free their cores, until so many are free that all who wait would fit at once.
func (c *conservative) survey(r *scheduler.Round, wanted int) {
	free := r.HomeCores()
	c.free.Reset()
	c.free.Add(r.Now(), free)
	c.ends.byEnd.Ascend(func(e entry) bool {
		if cores := e.run.Task.Spec.Needs.Cores; e.run.Node.Open() {
			c.free.Add(scheduler.Time(e.key), cores)
			free += cores
		}
		return free < wanted
	})
}

// startDue starts the tasks whose time has come, rents for the others, and reports whether any has started.
func (c *conservative) startDue(r *scheduler.Round) (started bool) {
	for _, held := range c.reserved {
		isDue := held.start <= r.Now()
		if (isDue && r.Start(held.Task, r.FitHome(held.Task), "its reservation was due")) || r.Rent(held.Task, whyRented) {
			started = true
			continue
		}
		// If it is due, its cores are free but not on nodes that suit it. Nothing overtakes it until they are.
		if !isDue && held.start != timeline.Never {
			r.WakeAt(held.start)
			c.ends.wakeAtOverrun(r)
		}
		break
	}
	return started
}
