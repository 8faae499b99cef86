package dashboard

import (
	"slices"
	"time"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/report"
	"github.com/drover-sched/drover/scheduler"
)

// queueLength is how many waiting tasks the overview explains.
const queueLength = 6

// overview is all of the front page but its chart and its list of tasks. Lengths
// of time are the workload's, as in a report.
type overview struct {
	Title  string `json:"title"`
	Outage string `json:"outage,omitempty"`
	// Closed says that this answer is the last.
	Closed bool `json:"closed,omitempty"`
	// Origin is the chart's time 0 on the wall clock. It is left out of an emulation.
	Origin  int64   `json:"origin_ms,omitempty"`
	Speedup float64 `json:"speedup"`

	Counts   map[group]int       `json:"counts"`
	Summary  account.Summary     `json:"summary"`
	Downtime account.Percentiles `json:"downtime_ms"`
	Pools    []pool              `json:"pools"`
	Queue    []taskRow           `json:"queue"`
}

type pool struct {
	Name   scheduler.PoolID `json:"name"`
	Rented bool             `json:"rented"`
	Nodes  []node           `json:"nodes"`
	// Priced is false where rent is the cost model's, for the hours of use.
	Priced  bool    `json:"priced"`
	PerHour float64 `json:"per_hour"`
	Spent   float64 `json:"spent"`
	Cap     float64 `json:"cap,omitempty"`
	Failure string  `json:"failure,omitempty"`
}

type node struct {
	Name     scheduler.NodeID `json:"name"`
	State    string           `json:"state"`
	Why      string           `json:"why,omitempty"`
	Closed   bool             `json:"closed,omitempty"`
	Capacity string           `json:"capacity"`
	Cores    int              `json:"cores"`
	Busy     int              `json:"busy_cores"`
}

func (at moment) overview() overview {
	books := at.account.AsOf(at.now)
	o := overview{
		Outage: at.outage, Speedup: books.Options().Speedup, Counts: map[group]int{}, Pools: []pool{}, Queue: []taskRow{},
		Summary:  books.Summary(),
		Downtime: account.PercentilesOf(books.Moves(), func(m account.Move) float64 { return m.Downtime }),
	}
	if o.Speedup == 1 {
		o.Origin = time.Duration(books.Options().Origin).Milliseconds()
	}
	for _, t := range at.tasks {
		g := groupOf(t)
		if o.Counts[g]++; g == waiting && len(o.Queue) < queueLength {
			o.Queue = append(o.Queue, at.row(t))
		}
	}
	busyHours := map[scheduler.PoolID]float64{}
	for _, n := range books.Nodes() {
		busyHours[n.Pool] += n.Busy / 3600
	}
	for _, p := range at.state.Pools() {
		o.Pools = append(o.Pools, at.pool(p, busyHours[p.ID]))
	}
	return o
}

func (at moment) pool(p *scheduler.Pool, busyHours float64) pool {
	options := at.account.Options()
	view := pool{Name: p.ID, Rented: p.Rented, Nodes: []node{}, Priced: p.Price != nil, Failure: p.Failure}
	switch {
	case view.Priced:
		view.PerHour = p.Price.PerHour
	case p.Rented:
		view.PerHour = options.Costs.PerPublicHour
	}
	if view.Spent = view.PerHour * busyHours; view.Priced && p.VMs != nil {
		view.Spent, view.Cap = p.Spent(at.now)*options.Speedup, p.VMs.SpendingCap*options.Speedup
	}
	for n := range p.Nodes() {
		tile := node{Name: n.ID, State: n.Status(), Capacity: n.Capacity.String(), Cores: n.Capacity.Cores, Busy: n.Capacity.Cores - n.Free.Cores}
		if n.Closed != nil {
			tile.Closed, tile.Why = true, n.Closed.Why
		}
		view.Nodes = append(view.Nodes, tile)
	}
	slices.SortFunc(view.Nodes, func(a, b node) int { return report.CompareNames(a.Name, b.Name) })
	return view
}
