// Package sim is the simulator: a virtual clock and a model of nodes around
// [scheduler.Core]. It has no scheduling rule of its own. Its nodes act on the
// goals of their runs and answer with reports, as agents do, after the delays
// that a [delay.Model] gives.
package sim

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/internal/memory"
	"github.com/drover-sched/drover/internal/yamlfile"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy"
)

// Result is the summary of a simulation. Rows is the sum of the completed tasks,
// the unplaceable and rejected ones and the dropped rows.
type Result struct {
	account.Summary
	// MeanLate is how much longer than their runtimes the completed tasks took on
	// average, from submission to outcome.
	MeanLate float64 `json:"mean_late_s"`

	Rows    int            `json:"rows"`
	Dropped map[string]int `json:"dropped"`
	// Unplaceable counts the tasks that could never run, by reason.
	Unplaceable map[string]int `json:"unplaceable"`
	// Rejected counts by reason the tasks that a policy turned away, and those that depended on them.
	Rejected map[string]int `json:"rejected,omitempty"`
	// Forwards counts the handovers between peer clusters.
	Forwards int `json:"forwards,omitempty"`
	// Unmodelled counts by kind the faults that only the emulator can inject.
	Unmodelled map[string]int    `json:"unmodelled_faults,omitempty"`
	Delays     delay.Description `json:"delays"`
}

// ErrEndless is the cause when a simulation runs out of clock.
var ErrEndless = errors.New("the tasks would take more than 150 years; add nodes or speed, or take fewer tasks")

// horizon leaves the clock room for the longest runtime, hold and delay that may follow.
const horizon = 150 * 365 * 24 * time.Hour

// Run simulates an experiment. If record is not nil, it is given the whole history.
func Run(ctx context.Context, e scenario.Experiment, delays *delay.Model, record func(scheduler.Record)) (Result, error) {
	if len(e.Peers) > 0 {
		if record != nil {
			return Result{}, errors.New("peer clusters have no one history, which --out and this metric need; leave that out")
		}
		return runPeers(ctx, e, delays)
	}
	s, err := newSimulation(e, e.SummaryOptions(), delays, record)
	if err != nil {
		return Result{}, err
	}
	defer s.close()
	return s.run(ctx)
}

func (s *simulation) run(ctx context.Context) (Result, error) {
	for steps := 0; ; steps++ {
		if steps%1024 == 0 && ctx.Err() != nil {
			return Result{}, ctx.Err()
		}
		s.step()
		next, pending := s.next()
		if !pending {
			return s.result(), nil
		}
		if next > scheduler.Time(horizon) {
			return Result{}, ErrEndless
		}
		s.advance(next)
	}
}

func newSimulation(e scenario.Experiment, options account.Options, delays *delay.Model, record func(scheduler.Record)) (*simulation, error) {
	s := &simulation{Experiment: e, model: delays, delays: delays.Sampler(e.Seed), record: record, jobs: make([]*job, 0, len(e.Tasks))}
	rules, err := policy.New(e.Policy, policy.Options{Hold: e.Hold, Costs: e.Costs, Forecast: s.forecast, Seed: e.Seed, ReadFile: yamlfile.Text})
	if err != nil {
		return nil, err
	}
	s.core, s.ledger = scheduler.NewCore(scheduler.NewState(), rules), newLedger(account.New(options))
	s.timers.warm = s.warm
	s.buildCluster()
	s.gatherWeather(rules.Measure)
	return s, nil
}

func (s *simulation) close() {
	s.ledger.close()
	if s.weather != nil {
		s.weather.stopPull()
	}
}

// Predict simulates an experiment with the delays of its own emulated history.
func Predict(ctx context.Context, e scenario.Experiment, history []scheduler.Record) (Result, error) {
	delays, err := delay.Fit(account.Of(history, e.AccountOptions(0, e.Speedup)))
	if err != nil {
		return Result{}, fmt.Errorf("predict from the run: %w", err)
	}
	return Run(ctx, e, delays.AsMeasured(), nil)
}

type simulation struct {
	scenario.Experiment
	model  *delay.Model
	delays *delay.Sampler
	core   *scheduler.Core
	ledger *ledger
	record func(scheduler.Record)

	now     scheduler.Time
	timers  timers
	warmer  memory.Warmer
	outbox  outbox
	weather *weather
	// lastChange is when the core last changed anything, and patience the longest
	// that a policy or pool may then wait before it acts of its own accord.
	lastChange scheduler.Time
	patience   time.Duration

	jobs      []*job // by id, from submission to outcome
	spareJobs memory.Spares[job]
	submitted int
	lastSpec  specCache
	finished  int
	late      float64
	rejected  map[string]int

	forgetting scheduler.Forget // the latest
	forgotAt   int              // how many tasks had finished by then
}

// step gives the core the events of this instant, and lets the nodes act on its decisions.
func (s *simulation) step() {
	for _, record := range s.core.Step(s.now, s.outbox.take()...) {
		if _, housekeeping := record.Change.(*scheduler.Forgotten); housekeeping {
			continue // a run that keeps its history has none, and must end alike
		}
		s.lastChange = s.now
		s.ledger.add(record)
		if s.record != nil {
			s.record(record)
		}
		s.react(record.Change)
		if s.weather != nil {
			s.observe(record.Change)
		}
	}
}

// next returns the next instant at which something happens, if there is one.
func (s *simulation) next() (scheduler.Time, bool) {
	next, pending := s.timers.next()
	if s.submitted < len(s.Tasks) {
		if arrival := scheduler.Time(s.Tasks[s.submitted].Submit); !pending || arrival < next {
			next, pending = arrival, true
		}
	}
	if s.weather != nil && s.finished < len(s.Tasks) {
		if at, due := s.weather.agenda.next(); due && (!pending || at < next) {
			next, pending = at, true
		}
	}
	// A pool that watches its spending cap asks for steps for as long as it has a VM.
	if wake := s.core.Wake(); wake != 0 && ((pending && wake < next) || (!pending && wake.Sub(s.lastChange) <= s.patience)) {
		next, pending = wake, true
	}
	return next, pending
}

// advance moves the clock, and gathers the events of that instant.
func (s *simulation) advance(to scheduler.Time) {
	s.now = to
	s.timers.advance(s.now, s.fire)
	if s.weather != nil {
		s.weather.agenda.advance(s.now, func(t *timer) { t.do() })
	}
	for s.submitted < len(s.Tasks) && scheduler.Time(s.Tasks[s.submitted].Submit) <= s.now {
		s.submit()
	}
	s.forget()
}

// forget keeps the core's memory from growing with the trace. It comes while the
// tasks are still in the cache, but waits for as many as it had to keep last time.
func (s *simulation) forget() {
	if s.record != nil || s.finished-s.forgotAt < max(32, s.forgetting.Kept) {
		return
	}
	s.forgetting, s.forgotAt = scheduler.Forget{Before: s.now}, s.finished
	s.outbox.add(&s.forgetting)
}

// turnAway counts a task that has ended without having done its work.
func (s *simulation) turnAway(end *scheduler.Finished) {
	if s.rejected == nil {
		s.rejected = map[string]int{}
	}
	why, _, _ := strings.Cut(end.Why, ";") // what follows is particular to the task
	if end.Outcome == scheduler.Cancelled {
		why = "a task that had to succeed first did not"
	}
	s.rejected[why]++
	s.retire(end.Task)
}

func (s *simulation) result() Result {
	summary := s.ledger.close().Summary()
	result := Result{
		Summary: summary, MeanLate: s.late / float64(max(summary.Completed, 1)), Rejected: s.rejected,
		Rows: s.Rows, Dropped: s.Dropped, Unplaceable: map[string]int{}, Delays: s.model.Description,
	}
	if s.weather != nil {
		result.Unmodelled = s.weather.unmodelled
	}
	for _, j := range s.jobs {
		if j != nil {
			result.Unplaceable[s.core.State().Why(j.core, s.now)]++
		}
	}
	return result
}
