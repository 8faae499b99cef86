package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/scheduler"
)

// Metric is a figure of one simulation that a scenario can ask for.
type Metric struct {
	// Name ends in its unit, if it has one.
	Name    string `json:"name"`
	Summary string `json:"summary"`
	// Detailed says that Of reads the run's Account or History.
	Detailed bool `json:"-"`
	// Of must return a finite number.
	Of func(*Run) float64 `json:"-"`
}

// Run is one simulation, as a metric sees it.
type Run struct {
	sim.Result
	// Experiment holds the truth about the task with id i in Tasks[i-1], unless there are gangs.
	Experiment scenario.Experiment
	Account    *account.Account
	History    []scheduler.Record
}

// Metrics is every metric. A new one is a line here.
var Metrics = []Metric{
	{Name: "mean_wait_s", Summary: "mean time from submission to first start", Of: func(r *Run) float64 { return r.MeanWait }},
	{Name: "max_wait_s", Summary: "longest time from submission to first start", Of: func(r *Run) float64 { return r.MaxWait }},
	{Name: "mean_late_s", Summary: "mean time from submission to outcome, less the runtime", Of: func(r *Run) float64 { return r.MeanLate }},
	{Name: "mean_turnaround_s", Summary: "mean time from submission to outcome", Of: func(r *Run) float64 { return r.MeanTurnaround }},
	{Name: "makespan_s", Summary: "time from the first submission to the last outcome", Of: func(r *Run) float64 { return r.Makespan }},
	{Name: "cost", Summary: "the whole bill", Of: func(r *Run) float64 { return r.Cost }},
	{Name: "public_hours", Summary: "hours in which a rented node held a task", Of: func(r *Run) float64 { return r.PublicHours }},
	{Name: "moves", Summary: "moves that took place", Of: func(r *Run) float64 { return float64(r.Moves) }},
	{Name: "weighted_completion_s", Summary: "sum of the times from submission to success, with priority tasks counted twice", Detailed: true, Of: weightedCompletion},
	{Name: "reward_rate", Summary: "reward that a private node earns in a second, while tasks arrive", Detailed: true, Of: rewardRate},
	{Name: "replans", Summary: "times that a delay made the policy plan again", Detailed: true, Of: replans},

	{Name: "completed_pct", Summary: "share of the tasks that succeeded", Of: func(r *Run) float64 { return r.percent(r.Completed) }},
	{Name: "hops", Summary: "times that a task was forwarded, on average", Of: func(r *Run) float64 { return float64(r.Forwards) / float64(r.Tasks) }},
	{Name: "overrun_pct", Summary: "share of the booked tasks that ran for longer than their booking", Detailed: true, Of: overrunShare},
	{Name: "rejected_pct", Summary: "share of the tasks that a policy turned away", Of: func(r *Run) float64 { return r.percent(total(r.Rejected)) }},

	{Name: "cscu", Summary: "time in which VMs were up, over the length of the run times the most VMs allowed", Detailed: true, Of: cscu},
	{Name: "vmlt_s", Summary: "mean length of a VM's lease, boot and downtime included", Detailed: true, Of: vmlt},
	{Name: "leased_s", Summary: "sum of the lengths of all leases", Detailed: true, Of: func(r *Run) float64 { return r.leaseTimes().leased.Seconds() }},
	{Name: "mjwt_s", Summary: "mean time from a job's arrival to its first start, a gang being one job", Detailed: true, Of: mjwt},
	{Name: "overhead_pct", Summary: "by how much the makespan exceeds the sum of the runtimes, for one node", Of: overhead},
}

// usual are the metrics of a scenario that names none.
var usual = []string{"mean_wait_s", "max_wait_s", "makespan_s", "moves", "cost"}

func named(names []string) ([]Metric, error) {
	if len(names) == 0 {
		names = usual
	}
	var known []string
	for _, metric := range Metrics {
		known = append(known, metric.Name)
	}
	chosen := make([]Metric, len(names))
	for i, name := range names {
		at := slices.Index(known, name)
		if at < 0 {
			return nil, fmt.Errorf("unknown metric %q; use %s", name, strings.Join(known, ", "))
		}
		chosen[i] = Metrics[at]
	}
	return chosen, nil
}

func (r *Run) percent(tasks int) float64 { return 100 * float64(tasks) / float64(r.Tasks) }

func total(counts map[string]int) (sum int) {
	for _, count := range counts {
		sum += count
	}
	return sum
}
