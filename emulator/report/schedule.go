package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/scheduler"
)

// Schedule is what drover.schedule in schedule.js draws. Times are in the trace's
// seconds. The long lists are flat, with a fixed number of values for each item,
// which keeps 100,000 tasks to a few megabytes.
type Schedule struct {
	End  float64 `json:"end_s"`
	Rows []Row   `json:"rows"`
	// IDs and Names describe the tasks, to which bars and moves refer by index.
	IDs   []scheduler.TaskID `json:"ids"`
	Names []string           `json:"names"`
	Nodes []scheduler.NodeID `json:"nodes"`
	// Ends lists the ways in which runs ended.
	Ends []string `json:"ends"`
	// Bars has from, length, task, node, row, rows, lane, kind and end, in order of from.
	// A lane of -1 fills its rows.
	Bars []float64 `json:"bars"`
	// Moves has time, source bar, destination bar and downtime in milliseconds.
	Moves []float64 `json:"moves"`
	// Leases has from, until and row, for the VMs that cost rent even when idle.
	Leases []float64 `json:"leases"`
	Faults []Mark    `json:"faults"`
}

// Row is a line of the chart: one node, or VMs that were held one after another.
type Row struct {
	Label  string `json:"label"`
	Rented bool   `json:"rented"`
	// Lanes is the most runs that it held at once.
	Lanes int `json:"lanes"`
}

// Mark is a fault on the timeline.
type Mark struct {
	At    float64 `json:"at_s"`
	Until float64 `json:"until_s"`
	// Row is -1 if it struck no one node.
	Row   int    `json:"row"`
	Label string `json:"label"`
}

// The kinds of bar, in the order of their colours in schedule.js.
const (
	barPrivate = iota
	barRented
	barMovedHome
	barCutShort
)

const (
	barValues = 9
	maxName   = 100
)

// NewSchedule lays out the runs of an account, a row for each node.
func NewSchedule(a *account.Account, faults []check.Fault) *Schedule {
	s := &Schedule{Rows: []Row{}, Bars: []float64{}, Moves: []float64{}, Leases: []float64{}, Faults: []Mark{}}
	runs := a.Runs()
	for _, run := range runs {
		s.End = max(s.End, run.Until)
	}
	l := layout{Schedule: s, scale: math.Pow10(8 - int(math.Log10(max(s.End, 1)))), bars: map[scheduler.RunID]int{}}
	l.placeNodes(a.Nodes(), a.Leases())
	tasks := map[scheduler.TaskID]int{}
	for i, task := range a.Tasks() {
		tasks[task.ID] = i
		s.IDs, s.Names = append(s.IDs, task.ID), append(s.Names, fmt.Sprintf("%.*s", maxName, task.Name))
	}
	fromRented := map[scheduler.RunID]bool{}
	moves := a.Moves()
	for _, move := range moves {
		if from, ok := l.nodes[move.From]; ok {
			fromRented[scheduler.RunID{Task: move.Task, Epoch: move.Epoch}] = s.Rows[from.row].Rented
		}
	}
	sources, owners := map[scheduler.RunID]scheduler.RunID{}, map[scheduler.TaskID]scheduler.RunID{}
	for _, run := range runs {
		l.addRun(run, tasks[run.Task], barKind(run, fromRented[run.RunID]))
		if run.End != account.Withdrawn {
			sources[run.RunID], owners[run.Task] = owners[run.Task], run.RunID
		}
	}
	for _, move := range moves {
		id := scheduler.RunID{Task: move.Task, Epoch: move.Epoch}
		from, hasSource := l.bars[sources[id]]
		if to, ok := l.bars[id]; ok && hasSource && move.Outcome == account.Committed {
			s.Moves = append(s.Moves, l.round(move.Granted), float64(from), float64(to), math.Round(move.Downtime*1000)/1000)
		}
	}
	l.addFaults(faults, a.Options())
	return s
}

func barKind(run account.Run, fromRented bool) int {
	switch run.End {
	case account.Withdrawn, string(scheduler.LeaseEnded), string(scheduler.Died), string(scheduler.Unfit),
		string(scheduler.Retried), string(scheduler.Failed), string(scheduler.TimedOut):
		return barCutShort
	}
	switch {
	case run.Rented:
		return barRented
	case fromRented:
		return barMovedHome
	}
	return barPrivate
}

type layout struct {
	*Schedule
	scale float64
	nodes map[scheduler.NodeID]slot
	cores []int                   // of each of Nodes
	lanes [][]float64             // for each row, when each of its lanes is free
	bars  map[scheduler.RunID]int // the bar of each run's lead node
}

// slot is a node's index in Nodes, and its row.
type slot struct{ node, row int }

// round keeps nine digits of the run's length.
func (l *layout) round(seconds float64) float64 { return math.Round(seconds*l.scale) / l.scale }

// placeNodes gives a VM the row of one that its pool has released, since a run
// that rents afresh for each task would have thousands of rows.
func (l *layout) placeNodes(nodes []account.Node, leases []account.Lease) {
	leaseOf := map[scheduler.NodeID]account.Lease{}
	for _, lease := range leases {
		leaseOf[lease.Node] = lease
	}
	var pools []scheduler.PoolID
	byPool := map[scheduler.PoolID][]account.Node{}
	for _, node := range nodes {
		if byPool[node.Pool] == nil {
			pools = append(pools, node.Pool)
		}
		byPool[node.Pool] = append(byPool[node.Pool], node)
	}
	l.nodes = map[scheduler.NodeID]slot{}
	for _, pool := range pools {
		first := len(l.Rows)
		var free []float64
		slices.SortStableFunc(byPool[pool], func(a, b account.Node) int {
			return cmp.Or(cmp.Compare(leaseOf[a.ID].From, leaseOf[b.ID].From), CompareNames(a.ID, b.ID))
		})
		for _, node := range byPool[pool] {
			lease, leased := leaseOf[node.ID]
			if !leased {
				lease = account.Lease{From: math.Inf(-1), Until: math.Inf(1)}
			}
			row := first + claim(&free, lease.From, lease.Until)
			if row == len(l.Rows) {
				l.Rows = append(l.Rows, Row{Label: string(node.ID), Rented: node.Rented, Lanes: 1})
			}
			if lease.Billed > 0 {
				l.Leases = append(l.Leases, l.round(lease.From), l.round(lease.Until), float64(row))
			}
			l.nodes[node.ID] = slot{len(l.Nodes), row}
			l.Nodes, l.cores = append(l.Nodes, node.ID), append(l.cores, node.Cores)
		}
		if shared := len(free) < len(byPool[pool]); shared {
			for i := range free {
				l.Rows[first+i].Label = string(pool) + " #" + strconv.Itoa(i+1)
			}
		}
	}
	l.lanes = make([][]float64, len(l.Rows))
}

// CompareNames puts node-2 before node-10.
func CompareNames(a, b scheduler.NodeID) int {
	stem := func(name scheduler.NodeID) string { return strings.TrimRight(string(name), "0123456789") }
	return cmp.Or(cmp.Compare(stem(a), stem(b)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// claim takes the first track that is free at from, or a new one, and returns its index.
func claim(free *[]float64, from, until float64) int {
	i := slices.IndexFunc(*free, func(at float64) bool { return at <= from })
	if i < 0 {
		i, *free = len(*free), append(*free, 0)
	}
	(*free)[i] = until
	return i
}

// addRun adds a bar for each block of neighbouring rows that a run holds.
func (l *layout) addRun(run account.Run, task, kind int) {
	end := slices.Index(l.Ends, run.End)
	if end < 0 {
		end, l.Ends = len(l.Ends), append(l.Ends, run.End)
	}
	from := l.round(run.From)
	next := -1 // the row that would extend the latest bar
	for i, share := range run.Place {
		at, ok := l.nodes[share.Node]
		if !ok {
			continue
		}
		lane := claim(&l.lanes[at.row], run.From, run.Until)
		l.Rows[at.row].Lanes = max(l.Rows[at.row].Lanes, lane+1)
		if i == 0 {
			l.bars[run.RunID] = len(l.Bars) / barValues
		}
		if whole := share.Cores == l.cores[at.node]; !whole {
			next = -1
		} else if at.row == next {
			l.Bars[len(l.Bars)-4]++
			next++
			continue
		} else {
			next, lane = at.row+1, -1
		}
		l.Bars = append(l.Bars, from, l.round(l.round(run.Until)-from), float64(task), float64(at.node), float64(at.row), 1, float64(lane), float64(kind), float64(end))
	}
}

func (l *layout) addFaults(faults []check.Fault, options account.Options) {
	clock := func(at scheduler.Time) float64 { return l.round(at.Sub(options.Origin).Seconds() * options.Speedup) }
	for _, fault := range faults {
		mark := Mark{At: clock(fault.At), Until: clock(max(fault.At, fault.Until)), Row: -1, Label: fault.Kind}
		if at, ok := l.nodes[fault.Node]; ok {
			mark.Row = at.row
		}
		if struck := target(fault); struck != "" {
			mark.Label += ": " + struck
		}
		l.Faults, l.End = append(l.Faults, mark), max(l.End, mark.At)
	}
}
