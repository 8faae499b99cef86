package dashboard

import (
	"sync"
	"time"

	"github.com/drover-sched/drover/emulator/report"
	"github.com/drover-sched/drover/scheduler"
)

// restFactor keeps the laying out of a large schedule to a tenth of one core.
const restFactor = 9

// chart is the report's schedule, kept so that a page gets only what has changed
// since the revision that it has.
type chart struct {
	mu       sync.Mutex
	revision uint32
	freshTo  time.Time

	end                 float64
	rows                tracked[report.Row]
	ids                 tracked[scheduler.TaskID]
	nodes               tracked[scheduler.NodeID]
	names, ends         tracked[string]
	bars, moves, leases tracked[float64]
	faults              tracked[report.Mark]
}

// chartUpdate has a patch for each list of report.Schedule, by its JSON name.
type chartUpdate struct {
	Revision uint32           `json:"revision"`
	End      float64          `json:"end_s"`
	Lists    map[string]patch `json:"lists"`
}

// since returns what has changed after a revision; 0 gets everything.
func (c *chart) since(revision uint32, layOut func() *report.Schedule) chartUpdate {
	c.mu.Lock()
	defer c.mu.Unlock()
	if began := time.Now(); !began.Before(c.freshTo) {
		c.set(layOut())
		c.freshTo = time.Now().Add(restFactor * time.Since(began))
	}
	return chartUpdate{c.revision, c.end, map[string]patch{
		"rows": c.rows.since(revision), "ids": c.ids.since(revision), "nodes": c.nodes.since(revision),
		"names": c.names.since(revision), "ends": c.ends.since(revision), "faults": c.faults.since(revision),
		"bars": c.bars.since(revision), "moves": c.moves.since(revision), "leases": c.leases.since(revision),
	}}
}

// expire has the next request lay the schedule out again, however long that takes.
func (c *chart) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.freshTo = time.Time{}
}

func (c *chart) set(s *report.Schedule) {
	c.revision++
	c.end = s.End
	c.rows.set(s.Rows, c.revision)
	c.ids.set(s.IDs, c.revision)
	c.nodes.set(s.Nodes, c.revision)
	c.names.set(s.Names, c.revision)
	c.ends.set(s.Ends, c.revision)
	c.bars.set(s.Bars, c.revision)
	c.moves.set(s.Moves, c.revision)
	c.leases.set(s.Leases, c.revision)
	c.faults.set(s.Faults, c.revision)
}

// tracked is a list that knows the revision in which each of its values last changed.
type tracked[T comparable] struct {
	values  []T // replaced and never written, so that patches can share them
	changed []uint32
}

// patch brings an earlier form of a list up to date.
type patch struct {
	Length int    `json:"length"`
	Spans  []span `json:"spans,omitempty"`
}

type span struct {
	At     int `json:"at"`
	Values any `json:"values"`
}

func (t *tracked[T]) set(values []T, revision uint32) {
	t.changed = t.changed[:min(len(t.changed), len(values))]
	for i, value := range values {
		if i == len(t.changed) {
			t.changed = append(t.changed, revision)
		} else if value != t.values[i] {
			t.changed[i] = revision
		}
	}
	t.values = values
}

func (t *tracked[T]) since(revision uint32) patch {
	p := patch{Length: len(t.values)}
	for i := 0; i < len(t.values); i++ {
		from := i
		for i < len(t.values) && t.changed[i] > revision {
			i++
		}
		if i > from {
			p.Spans = append(p.Spans, span{from, t.values[from:i]})
		}
	}
	return p
}
