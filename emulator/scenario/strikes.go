package scenario

import (
	"iter"
	"math/rand/v2"
	"time"

	"github.com/drover-sched/drover/internal/units"
)

// faultStreams keeps the faults' random streams apart from the workload's.
const faultStreams = 1 << 32

// Strike is one occurrence of a fault. Its kind is never Random, and its times are the trace's.
type Strike struct {
	Fault
	// Entry is the fault's index among the experiment's.
	Entry int
	// Time is 0 for a strike at a phase. Lasts is 0 if the scenario does not say.
	Time, Lasts time.Duration
	draw        uint64
}

// Pick chooses among n candidates, and returns -1 to spare them all. A recorded
// node stands for the same candidate each time, or for none if there are too few,
// so that each node fails as often as one in the recording did.
func (s Strike) Pick(n int) int {
	if n == 0 || (s.Trace != "" && s.draw >= uint64(n)) {
		return -1
	}
	return int(s.draw % uint64(n))
}

// Strikes returns those of one entry of the faults, in order of time. They follow
// from the seed alone, and have no end for a random rate without a count.
func (e Experiment) Strikes(entry int) iter.Seq[Strike] {
	f := e.Faults[entry]
	return func(yield func(Strike) bool) {
		random, at := rand.New(rand.NewPCG(e.Seed, faultStreams+uint64(entry))), f.start()
		for n := 0; n < f.limit() && at <= maxTime; n++ {
			s := Strike{Fault: f, Entry: entry, Lasts: f.For.draw(random).Std(), draw: random.Uint64()}
			at += time.Duration(min(random.ExpFloat64()*float64(f.Every), float64(maxTime)))
			s.Time = at
			if f.Trace != "" {
				o := f.outages[n]
				s.Time, s.draw = at+o.At, uint64(o.Slot)
				if s.Lasts == 0 {
					s.Lasts = o.Lasts
				}
			}
			if f.Kind == Random {
				e.improvise(&s, random)
			}
			if !yield(s) {
				return
			}
		}
	}
}

// Schedule returns the strikes of all faults that wait for no phase, in order of time.
func (e Experiment) Schedule() iter.Seq[Strike] {
	return func(yield func(Strike) bool) {
		heads, pulls := make([]Strike, len(e.Faults)), make([]func() (Strike, bool), len(e.Faults))
		pending := make([]bool, len(e.Faults))
		for i, f := range e.Faults {
			if f.During == "" {
				next, stop := iter.Pull(e.Strikes(i))
				defer stop()
				pulls[i] = next
				heads[i], pending[i] = next()
			}
		}
		for {
			first := -1
			for i := range heads {
				if pending[i] && (first < 0 || heads[i].Time < heads[first].Time) {
					first = i
				}
			}
			if first < 0 || !yield(heads[first]) {
				return
			}
			heads[first], pending[first] = pulls[first]()
		}
	}
}

func (f *Fault) start() time.Duration {
	if f.At == nil {
		return 0
	}
	return f.At.Std()
}

func (f *Fault) limit() int {
	const endless = 1<<31 - 1
	limit := f.Count
	switch {
	case limit == 0 && (f.Every > 0 || f.Trace != ""):
		limit = endless
	case limit == 0:
		limit = 1
	}
	if f.Trace != "" {
		return min(limit, len(f.outages))
	}
	return limit
}

// improvise makes a random strike one of some kind. It ends, as often within the
// lease as after it, so that the cluster can always finish its work.
func (e Experiment) improvise(s *Strike, random *rand.Rand) {
	coin := func() bool { return random.IntN(2) == 0 }
	s.Kind = FaultKinds[random.IntN(len(FaultKinds))]
	if s.Lasts == 0 {
		lease := units.Duration(float64(e.Lease) * e.Speedup)
		s.Lasts = Range[units.Duration]{Low: lease / 3, High: 3 * lease}.draw(random).Std()
	}
	if s.Kind != KillServer && s.Kind != Wave && coin() {
		s.Node = Busy
	}
	switch s.Kind {
	case Restart:
		s.LoseDisk = coin()
	case Partition:
		s.OneWay, s.Peer = coin(), []Target{"", Server, Busy}[random.IntN(3)]
	case SlowLink:
		s.Rate, s.Delay, s.Loss = 12.5e6, units.Duration(random.IntN(100))*units.Duration(time.Millisecond), 0.05*random.Float64()
	case Wave:
		s.Share = 0.3
	}
}

// Chaos returns the experiment with faults of every kind added, about one to a
// lease, for as long as its workload would last without them.
func (e Experiment) Chaos() Experiment {
	const fewest = 5
	every := min(time.Duration(float64(e.Lease)*e.Speedup), e.Span()/fewest)
	every = max(every, 1)
	start := units.Duration(e.Tasks[0].Submit)
	e.Faults = append(e.Faults[:len(e.Faults):len(e.Faults)], Fault{Kind: Random, At: &start, Every: units.Duration(every), Count: int(e.Span() / every)})
	return e
}
