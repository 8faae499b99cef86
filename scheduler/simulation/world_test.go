package simulation

import (
	"container/heap"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

const lease = 3 * time.Second

// world is one seeded run: the true time, a server, hosts and the network between them.
type world struct {
	*rand.Rand
	now    scheduler.Time
	agenda agenda
	serial int
	trace  func(format string, args ...any)

	workload func() // submits one task or gang
	server   *server
	hosts    []*host
	// stormy says that faults are still being injected.
	stormy bool
	cut    map[[2]scheduler.NodeID]bool // from, to; the server is ""
	// work is how long each task must run, and executed how long it has, all copies together.
	work, executed map[scheduler.TaskID]time.Duration
	// unfenced removes the guards' freezing, to show that the checks notice.
	unfenced bool
}

// violation ends a run.
type violation string

func (w *world) require(holds bool, format string, args ...any) {
	if !holds {
		panic(violation(fmt.Sprintf("at %s: ", w.now.Sub(0)) + fmt.Sprintf(format, args...)))
	}
}

type appointment struct {
	at     scheduler.Time
	serial int
	do     func()
}

type agenda []appointment

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || (a[i].at == a[j].at && a[i].serial < a[j].serial)
}
func (a *agenda) Push(x any) { *a = append(*a, x.(appointment)) }
func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

func (w *world) after(d time.Duration, do func()) {
	w.serial++
	heap.Push(&w.agenda, appointment{w.now.Add(d), w.serial, do})
}

func (w *world) runUntil(end scheduler.Time, done func() bool) {
	for w.agenda[0].at <= end && !done() {
		next := heap.Pop(&w.agenda).(appointment)
		w.now = next.at
		next.do()
	}
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.Int64N(int64(d))) + 1 }

// mishap reports whether something that goes wrong once in so many times does now.
func (w *world) mishap(oneIn int) bool { return w.stormy && w.IntN(oneIn) == 0 }

// send delivers a message never, once or twice, and now and then very late.
func (w *world) send(from, to scheduler.NodeID, deliver func()) {
	if w.cut[[2]scheduler.NodeID{from, to}] || w.mishap(10) {
		return
	}
	if w.mishap(20) {
		w.after(w.upTo(3*lease), deliver)
		if w.IntN(2) == 0 {
			return
		}
	}
	w.after(w.upTo(30*time.Millisecond), deliver)
}

func (w *world) host(id scheduler.NodeID) *host {
	for _, h := range w.hosts {
		if h.name == id {
			return h
		}
	}
	return nil
}

// server is the scheduler actor and the journal.
type server struct {
	*world
	policy    func() scheduler.Policy
	core      *scheduler.Core // nil while it is down
	history   []scheduler.Record
	committed *scheduler.State
	stale     map[scheduler.NodeID]bool
	lastWrite scheduler.Time
	outcomes  map[scheduler.TaskID]*scheduler.Finished
}

func (s *server) start() {
	state, err := scheduler.Replay(s.history)
	s.require(err == nil, "replay: %v", err)
	s.core = scheduler.NewCore(state, s.policy())
	s.step(nil, &scheduler.Lead{},
		&scheduler.DefinePool{PoolSpec: scheduler.PoolSpec{ID: scheduler.Private, Lease: lease}},
		&scheduler.DefinePool{PoolSpec: scheduler.PoolSpec{ID: "public", Rented: true, Lease: lease}})
}

func (s *server) tick() {
	s.step(nil)
	s.after(200*time.Millisecond, s.tick)
}

// step commits a little later, unless the server has crashed by then.
func (s *server) step(then func(), events ...scheduler.Event) {
	core := s.core
	if core == nil {
		return
	}
	records := append([]scheduler.Record(nil), core.Step(s.now, events...)...)
	if len(records) == 0 && then == nil {
		return
	}
	s.lastWrite = max(s.lastWrite, s.now.Add(s.upTo(20*time.Millisecond)))
	s.after(s.lastWrite.Sub(s.now), func() {
		if s.core != core {
			return
		}
		for _, record := range records {
			s.commit(record)
			s.checkCommit(record)
		}
		s.checkGangs(records)
		if then != nil {
			then()
		}
		for _, h := range s.hosts {
			if s.stale[h.name] {
				s.order(h, nil)
			}
		}
	})
}

func (s *server) commit(record scheduler.Record) {
	if s.trace != nil {
		line, _ := json.Marshal(record.Change)
		s.trace("%s %s", record.Kind(), line)
	}
	s.history = append(s.history, record)
	s.committed.Apply(record)
	if end, ok := record.Change.(*scheduler.Finished); ok {
		s.require(s.outcomes[end.Task] == nil, "task %d has two outcomes", end.Task)
		s.outcomes[end.Task] = end
	}
}

func (s *server) hear(report scheduler.Report) {
	event := &scheduler.Heard{Report: &report}
	s.step(func() {
		if event.Err == nil {
			s.order(s.host(report.Node), &report)
		}
	}, event)
}

func (s *server) order(h *host, answering *scheduler.Report) {
	delete(s.stale, h.name)
	n := s.committed.Node(h.name)
	if n == nil || n.State != scheduler.Ready {
		return
	}
	orders := s.committed.Orders(n, func(scheduler.RunID) scheduler.Ticket { return "" })
	orders.Number = uint64(len(s.history))
	if answering != nil && answering.Boot == n.Boot {
		orders.Renewal = &scheduler.Renewal{Asked: answering.Asked, Lease: lease}
	}
	s.send("", h.name, func() { h.obey(orders) })
}

// checkCommit requires that a move is committed only once its source has stopped.
func (s *server) checkCommit(record scheduler.Record) {
	commit, ok := record.Change.(*scheduler.MoveCommitted)
	if !ok {
		return
	}
	for _, h := range s.hosts {
		for _, p := range h.processes {
			s.require(p.id.Task != commit.Task || p.id.Epoch >= commit.Epoch || !p.executing(), "%s is committed while %s runs", commit.RunID, p.id)
		}
	}
}
