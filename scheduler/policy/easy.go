package policy

import (
	"iter"
	"math"
	"time"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy/timeline"
)

func useEASY(s *Setup) {
	s.Order = &easy{
		ends:    s.endings(),
		misses:  s.Int("misses", 100, 1, 1_000_000, "give a step's search up after so many tasks that were narrow and short enough, and yet did not fit"),
		waiting: backlog{trees: map[int]*backlogNode{}, nodes: map[scheduler.TaskID]*backlogNode{}},
	}
}

// easy is fcfs that lets a task overtake if that cannot delay the head of the queue.
type easy struct {
	ends    endings
	misses  int
	waiting backlog
	entered []*scheduler.Task // since the last step
	shadow  shadow
}

func (e *easy) Rank(t *scheduler.Task) int64 {
	e.entered = append(e.entered, t)
	return 0
}

func (e *easy) Dispatch(r *scheduler.Round) {
	fcfs{}.Dispatch(r)
	e.ends.update(r, func(id scheduler.TaskID, t *scheduler.Task) {
		if t == nil || !t.Queued() {
			e.waiting.remove(id)
		}
	})
	for _, t := range e.entered {
		if t.Queued() {
			e.waiting.add(t, e.ends.left(t, e.ends.fastest, t.Worked))
		}
	}
	e.entered = e.entered[:0]
	if head := r.Head(); head != nil && max(r.HomeCores(), rentable(r.State())) > 0 {
		e.shadow.cast(r, head, &e.ends)
		e.backfill(r, head)
		e.ends.wakeAtOverrun(r)
	}
}

func (e *easy) backfill(r *scheduler.Round, head *scheduler.Task) {
	const why = "it could overtake without delaying the head of the queue"
	s := &e.shadow
	for t, misses := head, 0; misses < e.misses; {
		home, spare := r.HomeCores(), s.spareCores(r)
		t = e.waiting.next(t, func(width int) time.Duration {
			switch {
			case width <= spare:
				return math.MaxInt64
			case width <= home:
				return s.at.Sub(r.Now())
			}
			return 0
		})
		if t == nil {
			return
		}
		// A head that only rented nodes could run is the next to rent.
		if !r.Start(t, e.harmlessRoom(r, t), why) && (s.pool == nil || !r.Rent(t, why)) {
			misses++
		}
	}
}

// harmlessRoom returns room at home that the head will not miss, or nil.
func (e *easy) harmlessRoom(r *scheduler.Round, t *scheduler.Task) scheduler.Placement {
	for _, pool := range r.State().Pools() {
		if pool.Rented {
			break
		}
		place := r.Fit(t, pool)
		if place == nil {
			continue
		}
		if pool != e.shadow.pool || e.lend(r, t, place) {
			return place
		}
		if place = scheduler.FirstFit(t, e.shadow.unneeded()); place != nil && e.lend(r, t, place) {
			return place
		}
	}
	return nil
}

func (e *easy) lend(r *scheduler.Round, t *scheduler.Task, place scheduler.Placement) bool {
	length := e.ends.left(t, r.State().Node(place.Lead()).Speed, t.Worked)
	return e.shadow.lend(r.State(), place, timeline.After(r.Now(), length))
}

// rentable returns at least as many cores as one task could now get by renting.
func rentable(state *scheduler.State) (most int) {
	for _, pool := range state.Pools() {
		switch vms := pool.VMs; {
		case !pool.Rented:
		case vms == nil:
			most = max(most, pool.FreeCores)
		case vms.Max == 0:
			return math.MaxInt
		default:
			most = max(most, pool.FreeCores+(vms.Max-pool.Leased)*vms.Host.Capacity.Cores)
		}
	}
	return most
}

// shadow is the earliest time at which the head of the queue fits on the lab's own
// hosts. It binds the head to no nodes: any that can hold it then will do.
type shadow struct {
	head *scheduler.Task
	pool *scheduler.Pool // nil if it never fits
	at   scheduler.Time
	// later is how the room of each node will differ from now.
	later map[*scheduler.Node]scheduler.Resources
	// usable counts, by pool, the cores that the head could use then, and freed
	// the cores that will be free beyond today's.
	usable, freed map[*scheduler.Pool]int
}

func (s *shadow) cast(r *scheduler.Round, head *scheduler.Task, ends *endings) {
	if s.later == nil {
		s.later, s.usable, s.freed = map[*scheduler.Node]scheduler.Resources{}, map[*scheduler.Pool]int{}, map[*scheduler.Pool]int{}
	}
	clear(s.later)
	clear(s.usable)
	clear(s.freed)
	s.head, s.pool, s.at = head, nil, timeline.Never
	for _, pool := range r.State().Pools() {
		if pool.Rented {
			break
		}
		usable := 0
		for n := range pool.WithRoom() {
			usable += s.holds(n, n.Free)
		}
		s.usable[pool] = usable
	}
	ends.byEnd.Ascend(func(e entry) bool {
		if scheduler.Time(e.key) > s.at {
			return false
		}
		s.shift(r.State(), e.run.Place, 1)
		if pool := e.run.Node.Pool; s.pool == nil && s.usable[pool] >= head.Needs().Cores {
			s.pool, s.at = pool, scheduler.Time(e.key)
		}
		return true
	})
}

// holds returns how many of the head's cores fit in some room of a node.
func (s *shadow) holds(n *scheduler.Node, room scheduler.Resources) int {
	if n.Open() && s.head.Spec.Allows(n.Pool.ID) && n.Suits(s.head) {
		return s.head.CoresIn(room)
	}
	return 0
}

// unneeded yields the nodes with room that will be of no use to the head.
func (s *shadow) unneeded() iter.Seq[*scheduler.Node] {
	return func(yield func(*scheduler.Node) bool) {
		for n := range s.pool.WithRoom() {
			if s.holds(n, n.Free.Plus(s.later[n])) == 0 && !yield(n) {
				return
			}
		}
	}
}

// shift notes that a placement's room will be free at the shadow or, with the sign -1, will not.
func (s *shadow) shift(state *scheduler.State, place scheduler.Placement, sign int) {
	for _, share := range place {
		n := state.Node(share.Node)
		before := s.later[n]
		after := before.Plus(share.Times(sign))
		s.usable[n.Pool] += s.holds(n, n.Free.Plus(after)) - s.holds(n, n.Free.Plus(before))
		s.later[n] = after
		s.freed[n.Pool] += sign * share.Cores
	}
}

// lend accounts for a task that is about to take room until a time, and refuses if
// the head would then not fit at the shadow.
func (s *shadow) lend(state *scheduler.State, place scheduler.Placement, until scheduler.Time) bool {
	usable := s.usable[s.pool]
	if until <= s.at {
		s.shift(state, place, 1) // it comes back in time
	} else {
		s.shift(state, place, -1)
		usable = s.usable[s.pool]
		s.shift(state, place, 1)
		if usable < s.head.Needs().Cores {
			return false
		}
	}
	s.usable[s.pool] = usable
	return true
}

// spareCores returns at least as many cores as one task could take for good.
func (s *shadow) spareCores(r *scheduler.Round) int {
	if s.pool == nil {
		return r.HomeCores()
	}
	extra := min(s.pool.FreeCores, s.pool.FreeCores+s.freed[s.pool]-s.head.Needs().Cores)
	return max(extra, r.HomeCores()-s.pool.FreeCores, rentable(r.State()))
}
