package actors

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/scheduler"
)

// entry is one write to the journal.
type entry struct {
	Records []scheduler.Record `json:"records,omitempty"`
	// Server adds a server or gives its new addresses. Without addresses it removes one.
	Server *api.Server `json:"server,omitempty"`
}

// contents is all that a ledger holds, and the form of a snapshot. The state is
// not stored: it is what the history replays to.
type contents struct {
	// Index is that of the latest entry. It numbers the orders.
	Index   uint64             `json:"index"`
	Servers []api.Server       `json:"servers"`
	History []scheduler.Record `json:"history"`
	// Positions holds each record's place in the whole history, which pruning leaves as it was.
	Positions []uint64 `json:"positions"`
	Next      uint64   `json:"next"`
}

// ledger is what the journal has committed. Its slices are only appended to or
// replaced, so that readers may keep them.
type ledger struct {
	mu sync.RWMutex
	contents
	state   *scheduler.State
	changed chan struct{}
	// prunings counts the times that tasks were forgotten.
	prunings atomic.Uint64
	stale    map[*scheduler.Node]struct{} // their orders have changed since orders was last called
}

func newLedger() *ledger {
	l := &ledger{changed: make(chan struct{})}
	l.adopt(scheduler.NewState())
	return l
}

func (l *ledger) adopt(state *scheduler.State) {
	l.state, l.stale = state, map[*scheduler.Node]struct{}{}
	state.OnOrders = func(n *scheduler.Node) { l.stale[n] = struct{}{} }
}

// Apply implements journal.Machine.
func (l *ledger) Apply(index uint64, data []byte) error {
	var e entry
	if err := json.Unmarshal(data, &e); err != nil {
		return fmt.Errorf("journal entry %d: %w", index, err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	forgets := false
	for _, record := range e.Records {
		l.state.Apply(record)
		l.History, l.Positions = append(l.History, record), append(l.Positions, l.Next)
		l.Next++
		switch change := record.Change.(type) {
		case *scheduler.Forgotten:
			forgets = true
		case *scheduler.VMReleased:
			l.dropStale(change.Node)
		}
	}
	if forgets {
		l.prune()
	}
	if e.Server != nil {
		l.Servers = slices.DeleteFunc(slices.Clone(l.Servers), func(s api.Server) bool { return s.ID == e.Server.ID })
		if e.Server.API != "" {
			l.Servers = append(l.Servers, *e.Server)
		}
	}
	l.Index = index
	l.announce()
	return nil
}

// dropStale keeps a follower, which never takes the stale nodes, from holding on to released VMs.
func (l *ledger) dropStale(id scheduler.NodeID) {
	for n := range l.stale {
		if n.ID == id {
			delete(l.stale, n)
		}
	}
}

func (l *ledger) announce() {
	close(l.changed)
	l.changed = make(chan struct{})
}

// Snapshot implements journal.Machine.
func (l *ledger) Snapshot() func(io.Writer) error {
	now := l.read()
	return func(w io.Writer) error { return json.NewEncoder(w).Encode(now) }
}

// Restore implements journal.Machine.
func (l *ledger) Restore(r io.Reader) error {
	var restored contents
	if err := json.NewDecoder(r).Decode(&restored); err != nil {
		return err
	}
	if len(restored.Positions) != len(restored.History) {
		return fmt.Errorf("the snapshot has %d records and %d positions", len(restored.History), len(restored.Positions))
	}
	state, err := scheduler.Replay(restored.History)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.contents = restored
	l.prunings.Add(1) // the snapshot may have forgotten tasks
	l.adopt(state)
	l.announce()
	return nil
}

func (l *ledger) read() contents {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.contents
}

func (l *ledger) view(read func(*scheduler.State)) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	read(l.state)
}

func (l *ledger) nextChange() <-chan struct{} {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.changed
}

func (l *ledger) historyFrom(position uint64) ([]scheduler.Record, uint64) {
	now := l.read()
	first, _ := slices.BinarySearch(now.Positions, position)
	return slices.Clip(now.History[first:]), now.Next
}

// orders returns the orders of the nodes named and of those whose orders have
// changed. A node that is down gets none: its frozen tasks may yet be reclaimed.
func (l *ledger) orders(named []scheduler.NodeID, ticket func(scheduler.RunID) scheduler.Ticket) map[scheduler.NodeID]scheduler.Orders {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range named {
		if n := l.state.Node(id); n != nil {
			l.stale[n] = struct{}{}
		}
	}
	all := make(map[scheduler.NodeID]scheduler.Orders, len(l.stale))
	for n := range l.stale {
		if n.State == scheduler.Ready {
			orders := l.state.Orders(n, ticket)
			orders.Number = l.Index
			all[n.ID] = orders
		}
	}
	clear(l.stale)
	return all
}
