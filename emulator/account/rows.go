package account

import (
	"slices"

	"github.com/drover-sched/drover/scheduler"
)

// Never stands for the time of something that has not happened.
const Never = -1.0

// Unfinished is the outcome of a task, run or move that was under way when the history ended.
const Unfinished = "unfinished"

// Task is a row of tasks.csv.
type Task struct {
	ID         scheduler.TaskID `json:"id"`
	Name       string           `json:"name"`
	Cores      int              `json:"cores"`
	StateBytes int64            `json:"state_bytes"`
	Submit     float64          `json:"submit_s"`
	// Start is when it first ran. It and Finish may be Never.
	Start  float64 `json:"start_s"`
	Finish float64 `json:"finish_s"`
	// Queued sums its times in the queue, parked ones too.
	Queued float64 `json:"queued_s"`
	// Runtime is its true runtime, or 0 if Options.Runtimes lacks it.
	Runtime float64 `json:"runtime_s"`
	// Outcome is a scheduler.Outcome or Unfinished.
	Outcome string `json:"outcome"`
	Moves   int    `json:"moves"`
	Parks   int    `json:"parks"`
}

// How a run may end, beside its task's scheduler.Outcome, the scheduler.Cause of
// an interruption, and Unfinished.
const (
	// Moved is the end of a committed move's source.
	Moved = "moved"
	// Withdrawn is the outcome of a move that never committed, and the end of its destination.
	Withdrawn = "withdrawn"
)

// Committed is the outcome of a move that took place.
const Committed = "committed"

// Run is one stay of a task on its nodes, which it holds from From until Until.
type Run struct {
	scheduler.RunID
	Place  scheduler.Placement `json:"place"`
	Pool   scheduler.PoolID    `json:"pool"`
	Rented bool                `json:"rented"`
	// Incoming says that it began as the destination of a move.
	Incoming bool    `json:"incoming"`
	From     float64 `json:"from_s"`
	// Start is when it was seen running, or Never.
	Start float64 `json:"start_s"`
	Until float64 `json:"until_s"`
	// Ran is how long its process ran by its node's clock, if it exited there.
	Ran float64 `json:"ran_s"`
	End string  `json:"end"`
}

// Move is a row of moves.csv. The nodes' figures are zero if they gave none.
type Move struct {
	Task scheduler.TaskID `json:"task"`
	// Epoch is that of the destination's run.
	Epoch scheduler.Epoch  `json:"epoch"`
	From  scheduler.NodeID `json:"from"`
	To    scheduler.NodeID `json:"to"`
	// Granted and Ended, its commit or withdrawal, are in the trace's time.
	Granted float64 `json:"granted_s"`
	Ended   float64 `json:"ended_s"`

	Mode       scheduler.Mode `json:"mode"`
	Tracker    string         `json:"tracker"`
	StateBytes int64          `json:"state_bytes"`
	DirtyRate  float64        `json:"dirty_bytes_per_s"`
	LinkRate   float64        `json:"link_bytes_per_s"`
	SentBytes  int64          `json:"sent_bytes"`
	Rounds     int            `json:"rounds"`

	// Decide runs from room becoming free to the grant.
	Decide   float64 `json:"decide_ms"`
	Prepare  float64 `json:"prepare_ms"`
	Precopy  float64 `json:"precopy_ms"`
	Pause    float64 `json:"pause_ms"`
	Transfer float64 `json:"transfer_ms"`
	Resume   float64 `json:"resume_ms"`
	// Release runs from the commit until the source is free.
	Release  float64 `json:"release_ms"`
	Downtime float64 `json:"downtime_ms"`
	// Total runs from the grant to the commit or withdrawal.
	Total float64 `json:"total_ms"`
	// Outcome is Committed, Withdrawn or Unfinished.
	Outcome string `json:"outcome"`
	// Measured says that the nodes gave figures.
	Measured bool `json:"measured"`
}

func (m *Move) setFigures(f *scheduler.MoveFigures) {
	m.Measured, m.Tracker, m.Rounds = true, f.Tracker, f.Rounds
	m.StateBytes, m.SentBytes, m.DirtyRate, m.LinkRate = f.StateBytes, f.SentBytes, f.DirtyRate, f.LinkRate
	m.Prepare, m.Precopy, m.Pause = milliseconds(f.Prepare), milliseconds(f.Precopy), milliseconds(f.Pause)
	m.Transfer, m.Resume, m.Downtime = milliseconds(f.Transfer), milliseconds(f.Resume), milliseconds(f.Downtime)
}

// Lease is the life of one VM, from the request until it is gone.
type Lease struct {
	Node scheduler.NodeID `json:"node"`
	Pool scheduler.PoolID `json:"pool"`
	From float64          `json:"from_s"`
	// Joined may be Never.
	Joined float64 `json:"joined_s"`
	Until  float64 `json:"until_s"`
	// Billed and Cost are 0 in a pool without a price.
	Billed float64 `json:"billed_s"`
	Cost   float64 `json:"cost"`
}

// Node is a host or VM that the history has named.
type Node struct {
	ID     scheduler.NodeID `json:"id"`
	Pool   scheduler.PoolID `json:"pool"`
	Rented bool             `json:"rented"`
	Cores  int              `json:"cores"`
	Speed  float64          `json:"speed"`
	// Busy is for how long it held a run.
	Busy float64 `json:"busy_s"`
}

// Tasks returns a row for each task, in the order of submission.
func (a *Account) Tasks() []Task { return values(a.taskRows) }

// Moves returns a row for each grant, in order.
func (a *Account) Moves() []Move { return values(a.moveRows) }

// Runs returns every stay in the order of its beginning. Those that have not
// ended last until the latest record.
func (a *Account) Runs() []Run {
	runs := values(a.runRows)
	for i := range runs {
		if runs[i].Until == Never {
			runs[i].Until = a.clock()
		}
	}
	return runs
}

// Leases returns every lease in the order of the requests. Those that have not
// ended last until the latest record.
func (a *Account) Leases() []Lease {
	for _, n := range a.nodes {
		if n.lease != nil {
			a.bill(n)
		}
	}
	return values(a.leaseRows)
}

// Nodes returns every node: the private ones first, each kind in the order of their coming.
func (a *Account) Nodes() []Node {
	var private, rented []Node
	for _, n := range a.met {
		row := Node{n.id, n.pool.ID, n.pool.Rented, n.cores, n.speed, a.seconds(n.busyUntil(a.now))}
		if row.Rented {
			rented = append(rented, row)
		} else {
			private = append(private, row)
		}
	}
	return append(private, rented...)
}

func values[T any](rows []*T) []T {
	copies := make([]T, len(rows))
	for i, row := range rows {
		copies[i] = *row
	}
	return copies
}

// Percentiles describes a set of timings.
type Percentiles struct {
	P50 float64 `json:"p50"`
	P99 float64 `json:"p99"`
}

// NearestRank returns the percentiles of values, or zeros if there are none.
func NearestRank(values []float64) Percentiles {
	if len(values) == 0 {
		return Percentiles{}
	}
	sorted := slices.Sorted(slices.Values(values))
	at := func(percent int) float64 { return sorted[(len(sorted)*percent+99)/100-1] }
	return Percentiles{at(50), at(99)}
}

// PercentilesOf returns the percentiles of a figure over the moves that the nodes measured.
func PercentilesOf(moves []Move, figure func(Move) float64) Percentiles {
	var values []float64
	for _, move := range moves {
		if move.Measured {
			values = append(values, figure(move))
		}
	}
	return NearestRank(values)
}
