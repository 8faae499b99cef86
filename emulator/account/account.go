// Package account derives from a history everything that is reported of a run,
// simulated, emulated or live: its summary and cost, and a row for each task,
// move, stay on a node and VM lease.
//
// Results are in the trace's own time: seconds since the origin, times the
// speed-up. Only the timings of a move, in milliseconds, stay in real time.
package account

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/memory"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/cost"
)

// Options is what a history does not say about its run. The zero value suits a live cluster.
type Options struct {
	// Policy and Hold are copied to the summary.
	Policy string
	Hold   time.Duration
	// Origin is the instant that results count from; 0 stands for the first record.
	Origin scheduler.Time
	// Speedup is how much faster than the trace the history's clock ran; 0 stands
	// for 1. It multiplies the bills of priced pools as it does times.
	Speedup float64
	// Costs is the study's model if left zero.
	Costs cost.Model
	// Span is the time for which private nodes are paid, in the trace's time. It is
	// the makespan if left zero.
	Span time.Duration
	// Runtimes holds the true runtimes, in the trace's time, by Spec.Name.
	Runtimes map[string]time.Duration
	// SummaryOnly keeps no rows, so that memory does not grow with the history.
	SummaryOnly bool
}

// Account takes in a history record by record. It skips a record about a task or
// node that it has not met, so a history from outside cannot make it panic.
type Account struct {
	options Options
	begun   bool
	now     scheduler.Time

	pools map[scheduler.PoolID]*scheduler.PoolSpec
	nodes map[scheduler.NodeID]*node
	tasks scheduler.TaskMap[task] // those that have not ended or still hold room
	met   []*node                 // in the order of their coming
	total totals

	spareTasks memory.Spares[task]
	warmer     memory.Warmer

	taskRows  []*Task
	runRows   []*Run
	moveRows  []*Move
	leaseRows []*Lease
}

// New returns the account of an empty history.
func New(options Options) *Account {
	options.Speedup = cmp.Or(options.Speedup, 1)
	options.Costs = cmp.Or(options.Costs, cost.Study())
	return &Account{
		options: options,
		pools:   map[scheduler.PoolID]*scheduler.PoolSpec{},
		nodes:   map[scheduler.NodeID]*node{},
	}
}

// Of returns the account of a whole history.
func Of(history []scheduler.Record, options Options) *Account {
	a := New(options)
	a.AddAll(history)
	return a
}

// AddAll takes in the next records, and is quicker than Add while many tasks run.
func (a *Account) AddAll(records []scheduler.Record) {
	for some := range slices.Chunk(records, memory.Batch) {
		if len(a.nodes) > memory.Cached {
			a.warm(some)
		}
		for _, record := range some {
			a.Add(record)
		}
	}
}

// warm reads what adding some records will.
func (a *Account) warm(records []scheduler.Record) {
	var (
		tasks [memory.Batch]*task
		runs  [memory.Batch]*run
		nodes [memory.Batch]*node
	)
	for i, record := range records {
		tasks[i] = a.tasks.Get(record.Task())
	}
	memory.Warm(&a.warmer, &tasks)
	for i, t := range tasks {
		if t != nil {
			runs[i] = t.owner
		}
	}
	memory.Warm(&a.warmer, &runs)
	for i, r := range runs {
		if r != nil {
			nodes[i] = r.oneNode[0]
		}
	}
	memory.Warm(&a.warmer, &nodes)
}

// Options returns the account's options, with their defaults filled in.
func (a *Account) Options() Options { return a.options }

// Add takes in the next record. Results may be read between any two.
func (a *Account) Add(record scheduler.Record) {
	if !a.begun {
		a.begun, a.options.Origin = true, cmp.Or(a.options.Origin, record.At)
	}
	a.now = max(a.now, record.At)
	switch c := record.Change.(type) {
	case *scheduler.Submitted:
		a.submitted(c)
	case *scheduler.PoolDefined:
		*a.pool(c.ID) = c.PoolSpec
	case *scheduler.NodeJoined:
		a.joined(c)
	case *scheduler.VMRequested:
		a.requested(c)
	case *scheduler.VMReleased:
		a.vmReleased(c)
	default:
		if t := a.tasks.Get(record.Task()); t != nil {
			a.advance(t, c)
		}
	}
}

// seconds converts a length of the history's time to the trace's.
func (a *Account) seconds(d time.Duration) float64 { return d.Seconds() * a.options.Speedup }

// clock returns the time of the latest record, as results give it.
func (a *Account) clock() float64 { return a.seconds(a.now.Sub(a.options.Origin)) }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
