package sim

import (
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/scheduler"
)

// weatherStream keeps the failures' random stream apart from all others.
const weatherStream = 1 << 40

// weather is the truth about nodes that fail and slow down. A simulation in which
// none does, without gangs or a policy that measures, has none and pays nothing for it.
type weather struct {
	// agenda fires after the nodes' own timers: at one instant, tasks end before nodes fail.
	agenda timers
	random *rand.Rand
	// dormant is what came due while there was no work. It waits for the next, or
	// the simulation would never end.
	dormant []func()
	working int // jobs that have been started

	outages map[scheduler.NodeID]*outage
	paces   map[scheduler.NodeID]float64
	// lives counts each node's outages, which call off the failure that was drawn for it.
	lives      map[scheduler.NodeID]int
	stopPull   func()
	unmodelled map[string]int
}

// outage is a node that is down.
type outage struct {
	// unsaid is what the node would have reported meanwhile.
	unsaid []timer
	// holdsVM says that the provider counts the VM until it is repaired.
	holdsVM bool
}

// gatherWeather sets up what the experiment and the policy call for.
func (s *simulation) gatherWeather(measure time.Duration) {
	if s.Calm() && len(s.Faults) == 0 && measure == 0 && !s.HasGangs() {
		return
	}
	s.weather = &weather{
		random: rand.New(rand.NewPCG(s.Seed, weatherStream)), unmodelled: map[string]int{},
		outages: map[scheduler.NodeID]*outage{}, paces: map[scheduler.NodeID]float64{}, lives: map[scheduler.NodeID]int{},
	}
	for _, slowdown := range s.Slowdowns {
		s.at(scheduler.Time(slowdown.At), func() { s.slowDown(slowdown.Node) })
		if slowdown.For > 0 {
			s.at(scheduler.Time(slowdown.At+slowdown.For), func() { s.slowDown(slowdown.Node) })
		}
	}
	if measure > 0 {
		s.measureEvery(measure)
	}
	next, stop := iter.Pull(s.Schedule())
	s.weather.stopPull = stop
	s.awaitStrike(next)
}

func (s *simulation) at(at scheduler.Time, do func()) { s.weather.agenda.set(timer{at: at, do: do}) }

// whenBusy is at for what repeats without end.
func (s *simulation) whenBusy(at scheduler.Time, do func()) {
	s.at(at, func() {
		if w := s.weather; w.working == 0 && s.submitted == len(s.Tasks) {
			w.dormant = append(w.dormant, do)
		} else {
			do()
		}
	})
}

func (s *simulation) beginWork() {
	w := s.weather
	w.working++
	for _, do := range w.dormant {
		s.at(s.now, do)
	}
	w.dormant = nil
}

func (s *simulation) endWork() {
	if s.weather != nil {
		s.weather.working--
	}
}

// observe is react for what matters only in bad weather.
func (s *simulation) observe(change scheduler.Change) {
	switch c := change.(type) {
	case *scheduler.NodeJoined:
		s.drawFailure(s.core.State().Node(c.Node))
	case *scheduler.Started:
		s.started(c.RunID)
	case *scheduler.MoveWithdrawn:
		if j := s.job(c.Task); j != nil {
			s.retime(j)
			s.obey(j)
		}
	case *scheduler.CheckpointStored:
		s.planCheckpoint(s.job(c.ID.Task), c.ID.RunID)
	case *scheduler.VMReleased:
		delete(s.weather.outages, c.Node)
		delete(s.weather.lives, c.Node)
	}
}

func (s *simulation) drawFailure(n *scheduler.Node) {
	if n == nil {
		return
	}
	life := s.weather.lives[n.ID]
	for _, failures := range s.Failures {
		if failures.Pool != "" && failures.Pool != n.Pool.ID {
			continue
		}
		up, repair := failures.Draw(s.weather.random)
		s.whenBusy(s.now.Add(up), func() {
			if s.weather.lives[n.ID] == life && s.fail(n, true) {
				s.at(s.now.Add(repair), func() { s.repair(n, false) })
			}
		})
	}
}

// fail takes a node down, unless it is not up. The scheduler knows at once.
func (s *simulation) fail(n *scheduler.Node, holdsVM bool) bool {
	if n.State != scheduler.Ready || s.down(n) {
		return false
	}
	s.weather.outages[n.ID] = &outage{holdsVM: holdsVM}
	s.weather.lives[n.ID]++
	s.outbox.add(&scheduler.LeaseOver{Node: n.ID})
	s.retimeAll(n)
	return true
}

func (s *simulation) down(n *scheduler.Node) bool {
	return s.weather != nil && s.weather.outages[n.ID] != nil
}

// repair brings a node back, with the tasks that have waited for it unless they died.
func (s *simulation) repair(n *scheduler.Node, died bool) {
	o := s.weather.outages[n.ID]
	if o == nil {
		return
	}
	if n.State == scheduler.Ready { // the scheduler has yet to hear of the failure
		s.at(s.now, func() { s.repair(n, died) })
		return
	}
	delete(s.weather.outages, n.ID)
	report := s.outbox.report(n)
	for _, run := range n.Runs {
		if died && run.Node == n {
			report.Runs = append(report.Runs, scheduler.RunReport{RunID: run.ID, State: scheduler.RunDead, Why: "its node restarted"})
		}
	}
	for i := range o.unsaid {
		if t := &o.unsaid[i]; !t.void() {
			s.fire(t)
		}
	}
	s.retimeAll(n)
}

// silenced keeps back a timer of a node that is down.
func (s *simulation) silenced(t *timer) bool {
	n := t.node
	if t.run != nil {
		n = t.run.Node
	}
	o := s.weather.outages[n.ID]
	if o == nil || (t.run == nil && !o.holdsVM) {
		return false
	}
	o.unsaid = append(o.unsaid, *t)
	return true
}

// slowDown gives a node the pace of the slowdowns that it is under now.
func (s *simulation) slowDown(id scheduler.NodeID) {
	pace, now := 1.0, s.now.Sub(0)
	for _, slowdown := range s.Slowdowns {
		if slowdown.Node == id && slowdown.At.Std() <= now && (slowdown.For == 0 || now < (slowdown.At+slowdown.For).Std()) {
			pace = min(pace, slowdown.Pace.Float())
		}
	}
	s.weather.paces[id] = pace
	if n := s.core.State().Node(id); n != nil {
		s.retimeAll(n)
	}
}

func (w *weather) pace(n *scheduler.Node) float64 {
	if pace, slowed := w.paces[n.ID]; slowed {
		return pace
	}
	return 1
}

// measureEvery has the nodes report their load and their runs' progress, as agents do.
func (s *simulation) measureEvery(period time.Duration) {
	s.whenBusy(s.now.Add(period), func() {
		for _, n := range s.core.State().Nodes() {
			if n.State == scheduler.Ready && !s.down(n) {
				s.outbox.report(n).Measures = s.measure(n)
			}
		}
		s.measureEvery(period)
	})
}

func (s *simulation) measure(n *scheduler.Node) *scheduler.Measures {
	measures := &scheduler.Measures{Pace: s.weather.pace(n)}
	for _, run := range n.Runs {
		if run.Node != n || run.Stage != scheduler.Running {
			continue
		}
		j := s.job(run.ID.Task)
		left := j.left(s.now)
		progress := scheduler.Progress{RunID: run.ID, At: s.now, CPU: scale(j.leftAtStart-left, 1/n.Speed)}
		if j.ReportsProgress {
			progress.Done = new(max(1-left.Seconds()/j.Runtime.Seconds(), 0))
		}
		measures.Runs = append(measures.Runs, progress)
	}
	return measures
}

func (s *simulation) awaitStrike(next func() (scenario.Strike, bool)) {
	if strike, ok := next(); ok {
		s.whenBusy(scheduler.Time(strike.Time), func() {
			s.strike(strike)
			s.awaitStrike(next)
		})
	}
}

// strike carries out a fault that takes whole nodes away, and counts the others.
func (s *simulation) strike(strike scenario.Strike) {
	kinds := []scenario.FaultKind{scenario.KillNode, scenario.Restart, scenario.Freeze, scenario.SpotNotice, scenario.Wave}
	if !slices.Contains(kinds, strike.Kind) || strike.Node == scenario.Server {
		s.weather.unmodelled[string(strike.Kind)]++
		return
	}
	for _, n := range s.victims(strike) {
		switch {
		case strike.Kind == scenario.SpotNotice:
			s.outbox.report(n).Notice = "its provider gave notice"
			s.at(s.now.Add(strike.Lasts), func() { s.kill(n) })
		case strike.Kind == scenario.Freeze || strike.Kind == scenario.Restart || (strike.Lasts > 0 && !n.Leased):
			if s.fail(n, false) {
				s.at(s.now.Add(strike.Lasts), func() { s.repair(n, strike.Kind != scenario.Freeze) })
			}
		default:
			s.kill(n)
		}
	}
}

// kill takes a node away for good.
func (s *simulation) kill(n *scheduler.Node) {
	if s.fail(n, false) && n.Leased {
		s.outbox.add(&scheduler.VMGone{Node: n.ID})
	}
}

func (s *simulation) victims(strike scenario.Strike) []*scheduler.Node {
	nodes := slices.DeleteFunc(s.core.State().Nodes(), func(n *scheduler.Node) bool {
		named := strike.Node == "" || string(strike.Node) == string(n.ID) || (strike.Node == scenario.Busy && len(n.Runs) > 0)
		gone := strike.Trace == "" && (n.State != scheduler.Ready || s.down(n)) // a trace's nodes keep their numbers
		return !named || gone || (strike.Pool != "" && strike.Pool != n.Pool.ID)
	})
	first := strike.Pick(len(nodes))
	if first < 0 {
		return nil
	}
	count := max(int(strike.Share*float64(len(nodes))+0.5), 1)
	return slices.DeleteFunc(slices.Concat(nodes[first:], nodes[:first])[:count], s.down)
}
