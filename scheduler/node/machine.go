// Package node is the node's side of the protocol: orders, epochs, the lease and
// the phases of a move. Like the scheduler's side it is pure. A Machine hears of
// orders and of work that has ended, and says what to do next.
package node

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

const (
	// renewalsPerLease lets a node miss three answers in a row.
	renewalsPerLease = 4
	// longestRetry is how soon a report that got no answer is sent again.
	longestRetry = 250 * time.Millisecond
	// longestGather is how long after one report the next may wait for more news.
	longestGather = 5 * time.Millisecond
)

// Machine is one life of one node. Its times are on the node's own clock, which
// counts through suspend.
type Machine struct {
	self scheduler.Report // who the node is, and its notice
	runs []*run           // by id

	ordered bool // it has had orders
	number  uint64

	lease   Lease
	renewed scheduler.Time // Asked of the latest renewal

	news  bool           // the next report differs from the last
	asked scheduler.Time // when the last report was sent
	told  scheduler.Time // when the latest news was first sent
	out   Effects
}

// Lease is the right to run tasks.
type Lease struct {
	Deadline scheduler.Time
	Length   time.Duration
}

// Effects is what a node is to do now, in the order of the fields.
type Effects struct {
	// Lease is to be passed to the guards.
	Lease *Lease
	// Abort names runs whose job is to end early. Its Done still follows.
	Abort []scheduler.RunID
	// Jobs are to run beside each other, and each answers with Done.
	Jobs []Job
	// Report is to be sent to the scheduler.
	Report *scheduler.Report
	// Wake is when to call Poll again if nothing happens before.
	Wake scheduler.Time
}

// New returns the machine of the node that self describes, with the runs that an
// earlier life left. Those are not touched until the scheduler has spoken.
func New(self scheduler.Report, adopted []scheduler.RunID) *Machine {
	m := &Machine{self: self, news: true}
	for _, id := range adopted {
		r := m.add(id)
		r.saves = self.Boot.Life << 32 // above any number that an earlier life has tried
		r.adopted, r.alive, r.paused, r.report.State = true, true, true, scheduler.RunRunning
	}
	return m
}

func (m *Machine) search(id scheduler.RunID) (int, bool) {
	return slices.BinarySearchFunc(m.runs, id, func(r *run, id scheduler.RunID) int {
		return cmp.Or(cmp.Compare(r.report.Task, id.Task), cmp.Compare(r.report.Epoch, id.Epoch))
	})
}

func (m *Machine) find(id scheduler.RunID) *run {
	if i, ok := m.search(id); ok {
		return m.runs[i]
	}
	return nil
}

func (m *Machine) add(id scheduler.RunID) *run {
	r := &run{report: scheduler.RunReport{RunID: id, State: scheduler.RunPreparing}}
	r.reported = r.report
	i, _ := m.search(id)
	m.runs = slices.Insert(m.runs, i, r)
	return r
}

// Obey takes in orders, and reports whether they were news for this life.
// A renewal counts only together with the orders that it came with.
func (m *Machine) Obey(orders scheduler.Orders) bool {
	if orders.Boot != m.self.Boot || orders.Number < m.number {
		return false
	}
	m.ordered, m.number = true, orders.Number
	for _, r := range m.runs {
		r.listed = false
	}
	for _, order := range orders.Runs {
		r := m.find(order.RunID)
		if r == nil {
			r = m.add(order.RunID)
		}
		r.obey(order)
	}
	if renewal := orders.Renewal; renewal != nil && renewal.Asked >= m.renewed && renewal.Asked <= m.asked {
		m.renewed, m.self.Term = renewal.Asked, orders.Term
		m.lease = Lease{renewal.Asked.Add(renewal.Lease), renewal.Lease}
		m.out.Lease = &m.lease
	}
	return true
}

// Frozen says that a run's guard has frozen it.
func (m *Machine) Frozen(id scheduler.RunID) {
	if r := m.find(id); r != nil {
		r.frozen = true
	}
}

// Ended says that a run's process has ended by itself. Exit is nil if it was
// lost, and why then says how.
func (m *Machine) Ended(id scheduler.RunID, exit *scheduler.Exit, why string) {
	if r := m.find(id); r != nil && r.end == nil {
		r.end = &ending{exit: exit, why: why}
		if r.adopted && exit == nil {
			// It may have died while its state was arriving. To report it as running, even
			// once, would commit that move and discard the source's good copy.
			r.report.State, r.report.Why = scheduler.RunDead, why
		}
	}
}

// Measured has the reports that are due anyway carry these measures.
func (m *Machine) Measured(measures *scheduler.Measures) { m.self.Measures = measures }

// Notice asks the scheduler to take the node's tasks away.
func (m *Machine) Notice(why string) {
	m.self.Notice, m.news = why, true
}

// Troubled says why the node can start no task for now or, if empty, that it can again.
func (m *Machine) Troubled(why string) {
	m.self.Trouble, m.news = why, m.news || why != m.self.Trouble
}

// Evacuated reports whether no task is left that could leave or has news to tell.
func (m *Machine) Evacuated() bool {
	return !slices.ContainsFunc(m.runs, func(r *run) bool {
		return r.job != none || r.end != nil || (r.listed && r.order.Spec.CanMove())
	})
}

// Poll returns what follows from everything that the machine has heard.
func (m *Machine) Poll(now scheduler.Time) Effects {
	m.out.Wake = now.Add(time.Hour)
	if m.ordered {
		m.runs = slices.DeleteFunc(m.runs, func(r *run) bool { return !r.listed && r.job == none && !r.alive })
		for _, r := range m.runs {
			m.advance(r, now)
			m.news = m.news || r.report != r.reported
		}
	}
	m.report(now)
	out := m.out
	m.out = Effects{}
	return out
}

func (m *Machine) wakeAt(t scheduler.Time) { m.out.Wake = min(m.out.Wake, t) }

// expectsNews reports whether more is likely to follow soon: the answer to earlier
// news, or the end of a job that is normally short.
func (m *Machine) expectsNews() bool {
	return m.renewed < m.told || slices.ContainsFunc(m.runs, func(r *run) bool { return r.job == Start || r.job == Deliver })
}

// report tells the news, and otherwise asks in time for a renewal. News that comes
// in a burst, as from short tasks, shares a report and so a write of the journal.
func (m *Machine) report(now scheduler.Time) {
	if until := m.asked.Add(longestGather); m.news && m.ordered && now < until && m.expectsNews() {
		m.wakeAt(until)
		return
	}
	if m.news || now >= m.reportDue() {
		report := m.self
		report.Asked = now
		for _, r := range m.runs {
			report.Runs, r.reported = append(report.Runs, r.report), r.report
		}
		if m.news {
			m.told = now
		}
		m.out.Report, m.asked, m.news = &report, now, false
	}
	m.wakeAt(m.reportDue())
}

func (m *Machine) reportDue() scheduler.Time {
	if m.lease.Length == 0 {
		return m.asked.Add(longestRetry)
	}
	retry := m.asked.Add(min(longestRetry, m.lease.Length/10))
	if m.renewed < m.told {
		return retry
	}
	// A long lease from a server that stops is no reason to be slow to find the next.
	return max(retry, m.renewed.Add(min(m.lease.Length/renewalsPerLease, 5*time.Second)))
}
