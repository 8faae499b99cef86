package account

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler/cost"
)

// Accounting says how rented nodes were billed.
type Accounting string

// The kinds of accounting.
const (
	// ByUse is the study's: the hours in which a node holds a run, at the cost model's price.
	ByUse Accounting = "study"
	// ByLease is a provider's: each VM from its request to its release, with the
	// pool's price, billing step, minimum and egress.
	ByLease Accounting = "leases"
	// Mixed has pools of both kinds.
	Mixed Accounting = "mixed"
)

// Describe says it in words.
func (a Accounting) Describe() string {
	switch a {
	case ByUse:
		return "the study's: a rented node is paid for only while it holds a task"
	case ByLease:
		return "by lease: each VM is paid for from its request to its release, plus egress"
	}
	return "by lease in pools that have a price, and by the hour of use in the others"
}

// Summary is a run in figures.
type Summary struct {
	Policy       string  `json:"policy"`
	Hold         float64 `json:"hold_s"`
	PrivateNodes int     `json:"private_nodes"`
	// PublicNodes is the most rented nodes that held a run at once.
	PublicNodes int `json:"peak_public_nodes"`

	// Tasks is the sum of Completed, which succeeded, Failed, which had any other
	// outcome, and Unfinished.
	Tasks      int `json:"tasks"`
	Completed  int `json:"completed"`
	Failed     int `json:"failed"`
	Unfinished int `json:"unfinished"`
	// Moves counts the grants that were committed, and Withdrawn the others.
	Moves     int `json:"moves"`
	Withdrawn int `json:"withdrawn_moves"`
	Parks     int `json:"parks"`

	// Makespan runs from the first submission to the last outcome, or to the
	// latest record while tasks hold nodes.
	Makespan float64 `json:"makespan_s"`
	// A wait runs from a task's submission until it first runs.
	MeanWait float64 `json:"mean_wait_s"`
	MaxWait  float64 `json:"max_wait_s"`
	// MaxQueued is the longest that a task spent in the queue, parked or not yet started.
	MaxQueued float64 `json:"max_queued_s"`
	// MeanTurnaround runs from a task's submission to its outcome.
	MeanTurnaround float64 `json:"mean_turnaround_s"`

	// PrivateHours and PublicHours count the hours in which a node held a run, and
	// BilledHours those for which rent was paid.
	PrivateHours float64 `json:"private_hours"`
	PublicHours  float64 `json:"public_hours"`
	BilledHours  float64 `json:"billed_hours"`
	EgressBytes  int64   `json:"egress_bytes"`

	Accounting Accounting `json:"accounting"`
	Cost       float64    `json:"cost"`
	Bill       cost.Bill  `json:"bill"`
}

// totals is what the summary keeps of tasks and nodes that are gone.
type totals struct {
	tasks, completed, moves, withdrawn, parks int
	privateNodes, publicNodes                 gauge
	firstSubmit, lastFinish                   float64
	wait, queued, turnaround                  tally
	usage                                     usage
	egress                                    float64
	egressBytes                               int64
}

type tally struct {
	count    int
	sum, max float64
}

func (t *tally) add(value float64) { t.count, t.sum, t.max = t.count+1, t.sum+value, max(t.max, value) }

func (t tally) mean() float64 { return t.sum / float64(max(t.count, 1)) }

// Summary returns the figures of the history so far.
func (a *Account) Summary() Summary {
	total := a.total
	// Sums are taken in a fixed order, so that equal histories give equal digits.
	for _, id := range slices.Sorted(maps.Keys(a.nodes)) {
		a.charge(&total.usage, a.nodes[id])
	}
	for t := range a.tasks.Values() {
		if t.owner != nil {
			total.lastFinish = a.clock()
		}
	}
	makespan, ended := max(total.lastFinish-total.firstSubmit, 0), total.turnaround.count
	bill := a.options.Costs.Bill(cost.Usage{
		PrivateNodes:  total.privateNodes.peak,
		Span:          cmp.Or(a.options.Span, time.Duration(makespan*float64(time.Second))),
		MakespanHours: makespan / 3600,
		PrivateHours:  total.usage.private, PublicHours: total.usage.unpriced,
		Leases: total.usage.leases, Egress: total.egress,
	})
	return Summary{
		Policy: a.options.Policy, Hold: a.options.Hold.Seconds(),
		PrivateNodes: total.privateNodes.peak, PublicNodes: total.publicNodes.peak,
		Tasks: total.tasks, Completed: total.completed, Failed: ended - total.completed, Unfinished: total.tasks - ended,
		Moves: total.moves, Withdrawn: total.withdrawn, Parks: total.parks,
		Makespan: makespan, MeanWait: total.wait.mean(), MaxWait: total.wait.max,
		MaxQueued: total.queued.max, MeanTurnaround: total.turnaround.mean(),
		PrivateHours: total.usage.private, PublicHours: total.usage.public,
		BilledHours: total.usage.unpriced + total.usage.billed, EgressBytes: total.egressBytes,
		Accounting: a.accounting(), Cost: bill.Total(), Bill: bill,
	}
}

func (a *Account) accounting() Accounting {
	var priced, unpriced bool
	for _, pool := range a.pools {
		priced = priced || (pool.Rented && pool.Price != nil)
		unpriced = unpriced || (pool.Rented && pool.Price == nil)
	}
	switch {
	case priced && unpriced:
		return Mixed
	case priced:
		return ByLease
	}
	return ByUse
}
