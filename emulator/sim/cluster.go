package sim

import (
	"strconv"
	"time"

	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/internal/memory"
	"github.com/drover-sched/drover/scheduler"
)

// buildCluster defines the pools and has the owned nodes join.
func (s *simulation) buildCluster() {
	for _, pool := range s.Pools {
		s.outbox.add(&scheduler.DefinePool{PoolSpec: s.poolSpec(pool)})
		s.patience = max(s.patience, s.Hold, pool.Linger.Std()+longestUnit(pool.Price))
	}
	for _, pool := range s.Pools {
		if pool.Rented() {
			continue
		}
		for i, host := range s.Hosts(pool) {
			id := scheduler.NodeID(string(pool.Name) + "-" + strconv.Itoa(i+1))
			s.outbox.add(&scheduler.Heard{Report: &scheduler.Report{Node: id, Pool: pool.Name, Host: host}})
		}
	}
}

func longestUnit(price *config.Price) time.Duration {
	if price == nil {
		return 0
	}
	return price.Step.Std() + price.Minimum.Std()
}

// poolSpec describes a pool whose nodes have no lease: the scheduler is told at once of one that fails.
func (s *simulation) poolSpec(pool config.Pool) scheduler.PoolSpec {
	spec := pool.Spec(0)
	spec.Lease, spec.VMs = 0, nil
	if !pool.Rented() {
		return spec
	}
	spec.VMs = pool.VMs()
	spec.VMs.JoinTimeout = 0
	// In the study a node costs nothing while it is empty, and needs no boot.
	if pool.Price == nil && pool.BootTime == 0 && !s.model.HasBoots() {
		spec.VMs.Linger = -1
	}
	return spec
}

// react does what the nodes and providers would do about a change.
func (s *simulation) react(change scheduler.Change) {
	state := s.core.State()
	switch c := change.(type) {
	case *scheduler.Submitted:
		if c.Array == nil {
			s.job(c.Task).bind(state.Task(c.Task))
			break
		}
		for _, t := range state.Named(c.Task) {
			s.job(t.ID).bind(t)
		}
	case *scheduler.GangStopped:
		s.withGang(state.Task(c.Task), s.obey)
	case *scheduler.Assigned:
		s.obey(s.job(c.Task))
	case *scheduler.Booked:
		s.patience = max(s.patience, c.End.Sub(s.now))
	case *scheduler.MoveGranted:
		s.obey(s.job(c.Task))
	case *scheduler.ParkOrdered:
		s.obey(s.job(c.Task))
	case *scheduler.MoveRecalled:
		s.obey(s.job(c.Task))
	case *scheduler.MoveWithdrawn:
		s.stay(s.job(c.Task))
	case *scheduler.MoveCommitted:
		s.release(s.job(c.Task))
	case *scheduler.Interrupted:
		s.interrupted(s.job(c.Task), c.Cause)
	case *scheduler.Finished:
		if c.Outcome == scheduler.Succeeded {
			s.finish(c.Task)
		} else {
			s.turnAway(c)
		}

	case *scheduler.VMRequested:
		n := state.Node(c.Node)
		s.timers.set(timer{at: s.now.Add(max(n.Pool.VMs.BootTime, s.delays.Boot())), node: n})
	case *scheduler.NodeJoined:
		if n := state.Node(c.Node); n != nil {
			for _, run := range n.Runs {
				s.withGang(run.Task, s.obey)
			}
		}
	case *scheduler.VMDismissed:
		if n := state.Node(c.Node); n != nil { // or its provider has taken it away
			s.timers.set(timer{at: s.now, node: n, state: scheduler.RunDead})
		}
	}
}

// fire turns a timer into what the scheduler hears.
func (s *simulation) fire(t *timer) {
	switch {
	case s.weather != nil && s.silenced(t):
	case t.do != nil:
		t.do()
	case t.run != nil:
		report := s.outbox.reportOf(t.run, t.state)
		report.Figures = t.figures
		if s.weather != nil {
			s.complete(report, t)
		} else if t.state == scheduler.RunExited {
			report.Exit = &scheduler.Exit{Ran: t.job.workEnd.Sub(t.job.workStart)}
		}
	case t.state == scheduler.RunDead:
		s.outbox.add(&scheduler.VMGone{Node: t.node.ID})
	default:
		s.outbox.report(t.node)
	}
}

// warm reads what firing some timers will, one step of each chain of pointers at a time.
func (s *simulation) warm(timers *[memory.Batch]*timer) {
	var (
		jobs    [memory.Batch]*job
		runs    [memory.Batch]*scheduler.Run
		tasks   [memory.Batch]*scheduler.Task
		nodes   [memory.Batch]*scheduler.Node
		shares  [memory.Batch]*scheduler.Share
		entries [memory.Batch]**job
	)
	for i, t := range timers {
		jobs[i] = t.job
	}
	memory.Warm(&s.warmer, &jobs)
	for i, t := range timers {
		if !t.void() {
			runs[i] = t.run
		}
	}
	memory.Warm(&s.warmer, &runs)
	for i, run := range runs {
		if run != nil {
			tasks[i], nodes[i], shares[i], entries[i] = run.Task, run.Node, &run.Place[0], &s.jobs[run.ID.Task-1]
		}
	}
	memory.Warm(&s.warmer, &tasks)
	memory.Warm(&s.warmer, &nodes)
	memory.Warm(&s.warmer, &shares)
	memory.Warm(&s.warmer, &entries)
	for _, n := range nodes {
		if n != nil {
			s.core.State().Node(n.ID)
		}
	}
}

// outbox gathers the events of one step, and reuses their memory for the next.
type outbox struct {
	events  []scheduler.Event
	reports []*scheduler.Heard
	used    int
}

func (o *outbox) add(event scheduler.Event) { o.events = append(o.events, event) }

// report adds a node's report, which lists no run yet.
func (o *outbox) report(n *scheduler.Node) *scheduler.Report {
	if o.used == len(o.reports) {
		o.reports = append(o.reports, &scheduler.Heard{Report: &scheduler.Report{Runs: make([]scheduler.RunReport, 1)}})
	}
	heard := o.reports[o.used]
	o.used++
	heard.Node, heard.Pool, heard.Host, heard.Runs = n.ID, n.Pool.ID, n.Host, heard.Runs[:0]
	heard.Notice, heard.Measures = "", nil
	o.add(heard)
	return heard.Report
}

// reportOf adds the report of a run's node, which lists that run alone.
func (o *outbox) reportOf(run *scheduler.Run, state scheduler.RunState) *scheduler.RunReport {
	heard := o.report(run.Node)
	heard.Runs = heard.Runs[:1]
	report := &heard.Runs[0]
	*report = scheduler.RunReport{}
	report.RunID, report.State = run.ID, state
	return report
}

// take returns the events, which are valid until the next is added.
func (o *outbox) take() []scheduler.Event {
	events := o.events
	o.events, o.used = o.events[:0], 0
	return events
}
