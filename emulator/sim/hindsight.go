package sim

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/emulator/trace"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/cost"
)

// Hindsight sets a cluster's bill beside the one that fcfs would have run up for
// the same work. Both are the rent and egress of the pools that have a price, from
// the first submission on.
type Hindsight struct {
	Moves int     `json:"moves"`
	Rent  float64 `json:"rent"`
	FCFS  float64 `json:"fcfs_rent"`
	Saved float64 `json:"rent_saved"`
}

// LookBack replays under fcfs the work that a cluster has done until now. Pools,
// hosts and drains come when they did, and boots and starts take as long as they did.
func LookBack(ctx context.Context, history []scheduler.Record, now scheduler.Time) (Hindsight, error) {
	real := newMeter(false)
	for _, record := range history {
		real.add(record)
	}
	past := real.AsOf(now)
	found := Hindsight{Moves: past.Summary().Moves, Rent: real.rent(now)}
	tasks := workDone(history, past)
	if len(tasks) == 0 {
		found.FCFS = found.Rent
		return found, nil
	}
	delays, err := delay.Fit(past)
	if err != nil {
		return found, err
	}

	origin := history[0].At
	end := scheduler.Time(max(now, history[len(history)-1].At).Sub(origin))
	unmoved, left := newMeter(true), len(tasks)
	s, err := newSimulation(scenario.Experiment{Policy: "fcfs", Seed: 1, Tasks: tasks}, account.Options{SummaryOnly: true}, delays.AsMeasured(),
		func(record scheduler.Record) {
			if left == 0 && record.At > end {
				return // what idle VMs cost after today is in neither bill
			}
			if _, ended := record.Change.(*scheduler.Finished); ended {
				left--
			}
			unmoved.add(record)
		})
	if err != nil {
		return found, err
	}
	defer s.close()
	s.restage(history)
	s.timers.set(timer{at: end, do: func() {}}) // so that idle VMs are released until then
	if _, err := s.run(ctx); err != nil {
		return found, err
	}
	found.FCFS = unmoved.rent(end)
	found.Saved = found.FCFS - found.Rent
	return found, nil
}

// meter is an account that leaves out what was spent before the first submission,
// since a history keeps the VMs of tasks that it has forgotten.
type meter struct {
	*account.Account
	running bool
	before  float64
}

func newMeter(summaryOnly bool) *meter {
	costs := cost.Study()
	costs.PerPublicHour = 0
	return &meter{Account: account.New(account.Options{Costs: costs, SummaryOnly: summaryOnly})}
}

func (m *meter) add(record scheduler.Record) {
	if _, submitted := record.Change.(*scheduler.Submitted); submitted && !m.running {
		m.running, m.before = true, m.rent(record.At)
	}
	m.Add(record)
}

func (m *meter) rent(until scheduler.Time) float64 {
	bill := m.AsOf(until).Summary().Bill
	return bill.Rent + bill.Egress - m.before
}

// workDone returns the tasks that have run, each as long as it has so far. One that
// waited for others arrives when the last of them ended.
func workDone(history []scheduler.Record, past *account.Account) (tasks []scenario.Task) {
	specs, work := account.Specs(history), past.Work()
	ended := map[*scheduler.Spec]float64{} // the members of an array share theirs
	for _, row := range past.Tasks() {
		ended[specs[row.ID]] = max(ended[specs[row.ID]], row.Finish)
	}
	seconds := func(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
	for _, row := range past.Tasks() {
		if work[row.ID] <= 0 {
			continue
		}
		spec := specs[row.ID]
		for _, parent := range spec.After {
			row.Submit = max(row.Submit, ended[specs[parent]])
		}
		tasks = append(tasks, scenario.Task{
			Task: trace.Task{
				Submit: seconds(row.Submit), Runtime: seconds(work[row.ID]),
				Cores: spec.Needs.Cores, Memory: spec.Needs.Memory, GPUs: spec.Needs.GPUs,
			},
			Span:    spec.Span,
			Profile: &scenario.Profile{Mode: scheduler.None, Priority: spec.Priority, Labels: spec.Labels, Pools: spec.Pools},
		})
	}
	slices.SortStableFunc(tasks, func(a, b scenario.Task) int { return cmp.Compare(a.Submit, b.Submit) })
	return tasks
}

// restage repeats what happened to a history's pools, and to the nodes that drover
// did not lease. A node that was lost takes no new tasks until it is back.
func (s *simulation) restage(history []scheduler.Record) {
	leased := map[scheduler.NodeID]bool{}
	for _, record := range history {
		tell := func(node scheduler.NodeID, event scheduler.Event) {
			if !leased[node] {
				s.timers.set(timer{at: scheduler.Time(record.At.Sub(history[0].At)), do: func() { s.outbox.add(event) }})
			}
		}
		switch c := record.Change.(type) {
		case *scheduler.PoolDefined:
			spec := c.PoolSpec
			if spec.Lease = 0; spec.VMs != nil {
				spec.VMs = new(*spec.VMs)
				spec.VMs.JoinTimeout, spec.VMs.SpendingCap = 0, 0 // all of the work must be done
				if s.model.HasBoots() {
					spec.VMs.BootTime = 0
				}
			}
			tell("", &scheduler.DefinePool{PoolSpec: spec})
		case *scheduler.VMRequested:
			leased[c.Node] = true
		case *scheduler.NodeJoined:
			tell(c.Node, &scheduler.Heard{Report: &scheduler.Report{Node: c.Node, Pool: c.Pool, Host: c.Host}})
			tell(c.Node, &scheduler.Drain{Node: c.Node, Undo: true})
		case *scheduler.NodeOpened:
			tell(c.Node, &scheduler.Drain{Node: c.Node, Undo: true})
		case *scheduler.NodeClosed:
			tell(c.Node, &scheduler.Drain{Node: c.Node})
		case *scheduler.NodeLost:
			tell(c.Node, &scheduler.Drain{Node: c.Node})
		}
	}
}
