package scenario

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/internal/yamlfile"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/cost"
	"github.com/drover-sched/drover/scheduler/policy"
)

// Public is the rented pool of a scenario that describes none.
const Public scheduler.PoolID = "public"

// MaxNodes is the most nodes that a pool may be told to hold.
const MaxNodes = 1_000_000

// Experiment is a scenario that has been checked and had its workload loaded.
// Copies share their tasks and pools, which are read-only.
type Experiment struct {
	Policy  string
	Hold    time.Duration
	Seed    uint64
	Speedup float64
	Link    units.Rate
	// Costs is the study's model, until the caller sets another.
	Costs cost.Model
	// Pools has "private" first. An owned pool has exactly Min nodes, which may be
	// none, and a rented one up to Max, where 0 sets no limit.
	Pools []config.Pool
	// Speeds is as the scenario has it; see [Experiment.Hosts].
	Speeds Speeds
	Peers  Peers

	// Lease is in real time.
	Lease   time.Duration
	Servers int
	Image   string
	// Faults is as the scenario has it; see [Experiment.Schedule].
	Faults []Fault
	Expect Expect

	Weather

	// Tasks is sorted by submit time.
	Tasks []Task
	// Rows is the number of tasks plus those that Dropped counts by reason.
	Rows    int
	Dropped map[string]int
	// Notes tells the user of what was taken otherwise than written.
	Notes []string
}

// Resolve checks the scenario and loads its workload. Every error is the user's to fix.
func (s Scenario) Resolve() (Experiment, error) {
	e := Experiment{Policy: s.Policy, Hold: s.Hold.Std(), Seed: s.Seed, Speedup: s.Workload.Speedup, Link: s.Link, Costs: cost.Study()}
	if err := s.validate(); err != nil {
		return Experiment{}, err
	}
	if err := s.Workload.load(&e); err != nil {
		return Experiment{}, err
	}
	e.Pools, e.Speeds, e.Weather = s.pools(), s.Speeds, s.Weather
	e.Image, e.Peers = s.Image, s.Peers
	e.offerCRIU()
	e.fitTasksToPools(len(s.Pools) > 0)
	switch {
	case s.Private != nil:
		e = e.WithPrivate(*s.Private)
	case !slices.ContainsFunc(e.Pools, func(p config.Pool) bool { return !p.Rented() && p.Min > 0 }):
		e = e.WithPrivate(min(int(math.Ceil(e.MeanLoad())), MaxNodes))
		e.Notes = append(e.Notes, fmt.Sprintf("%d private nodes carry the mean load; choose another number with --private", e.Pools[0].Min))
	}
	if err := e.loadTrial(s); err != nil {
		return Experiment{}, err
	}
	return e, cmp.Or(e.validateWeather(e.Pools), e.validateGangs(), e.validatePeers())
}

func (s Scenario) validate() error {
	if _, err := policy.New(s.Policy, policy.Options{ReadFile: yamlfile.Text}); err != nil {
		return err
	}
	if s.Hold.Std() > maxTime || (s.Delay != nil && s.Delay.Std() > maxTime) {
		return fmt.Errorf("a hold or delay cannot exceed %s; check its unit", maxTime)
	}
	for _, count := range []*int{s.Private, s.Public} {
		if count != nil && (*count < 0 || *count > MaxNodes) {
			return fmt.Errorf("cannot have %d nodes; use 0 to %d", *count, MaxNodes)
		}
	}
	if err := config.ValidatePools(s.Pools); err != nil {
		return err
	}
	for _, pool := range s.Pools {
		if max(pool.Min, pool.Spares) > MaxNodes || pool.Cores > scheduler.MaxCores {
			return fmt.Errorf("pool %q is too large; use at most %d nodes of %d cores", pool.Name, MaxNodes, scheduler.MaxCores)
		}
	}
	return cmp.Or(s.Speeds.validate(s.pools()), s.Workload.validate())
}

func (s Scenario) pools() []config.Pool {
	pools := []config.Pool{{Name: scheduler.Private}}
	for _, pool := range s.Pools {
		if pool.Name == scheduler.Private {
			pools[0] = pool
		} else {
			pools = append(pools, pool)
		}
	}
	if !slices.ContainsFunc(pools, func(p config.Pool) bool { return p.Rented() || p.Name == Public }) {
		pools = append(pools, config.Pool{Name: Public})
	}
	for i := range pools {
		switch pool := &pools[i]; {
		case !pool.Rented():
			pool.Max, pool.Spares = pool.Min, 0
		case s.Public != nil:
			pool.Max, pool.Min, pool.Spares = *s.Public, min(pool.Min, *s.Public), min(pool.Spares, *s.Public)
		}
	}
	if s.Public != nil && *s.Public == 0 {
		return slices.DeleteFunc(pools, config.Pool.Rented)
	}
	return pools
}

// fitTasksToPools lets the tasks that are wider than a node span, and drops the
// needs that the scenario's nodes say nothing about.
func (e *Experiment) fitTasksToPools(described bool) {
	widest := map[bool]int{}
	for _, pool := range e.Pools {
		widest[pool.Rented()] = max(widest[pool.Rented()], pool.Cores, 1)
	}
	node := min(widest[false], cmp.Or(widest[true], math.MaxInt))
	unsized := slices.IndexFunc(e.Pools, func(p config.Pool) bool { return p.Memory == 0 })
	var droppedMemory, droppedGPUs bool
	for i := range e.Tasks {
		t := &e.Tasks[i]
		if unsized >= 0 && t.Memory > 0 {
			t.Memory, droppedMemory = 0, true
		}
		if !described && t.GPUs > 0 {
			t.GPUs, droppedGPUs = 0, true
		}
		t.Span = t.Cores > node && t.Job == nil && t.GPUs == 0 && t.Member == nil
	}
	if droppedMemory {
		e.Notes = append(e.Notes, fmt.Sprintf("the tasks' memory is ignored, since the pool %s does not say how much its nodes have", e.Pools[unsized].Name))
	}
	if droppedGPUs {
		e.Notes = append(e.Notes, "the tasks' GPUs are ignored, since no pool is described")
	}
}

// WithPrivate returns the experiment with so many nodes in the pool "private".
func (e Experiment) WithPrivate(nodes int) Experiment {
	e.Pools = slices.Clone(e.Pools)
	e.Pools[0].Min, e.Pools[0].Max = nodes, nodes
	return e
}

// Span returns the time from the first submission to the latest submission plus runtime.
func (e Experiment) Span() time.Duration {
	var end time.Duration
	for i := range e.Tasks {
		end = max(end, e.Tasks[i].Submit+e.Tasks[i].Runtime)
	}
	return end - e.Tasks[0].Submit
}

// MeanLoad returns how many nodes like the private ones the tasks would keep busy on average.
func (e Experiment) MeanLoad() float64 {
	coreSeconds := 0.0
	for i := range e.Tasks {
		coreSeconds += float64(e.Tasks[i].Cores) * e.Tasks[i].Runtime.Seconds()
	}
	host := e.Pools[0].VMs().Host
	return coreSeconds / e.Span().Seconds() / float64(host.Capacity.Cores) / host.Speed
}

// RealTime returns how long a time of the trace takes at the speed-up.
func (e Experiment) RealTime(d time.Duration) time.Duration { return faster(d, e.Speedup) }

// RealPools returns the pools as a server must be given them at the speed-up.
// Times shrink by it, and so does money that does not accrue by the hour, so that
// an account at the same speed-up arrives at the bill in the trace's time.
func (e Experiment) RealPools() []config.Pool {
	pools := slices.Clone(e.Pools)
	for i := range pools {
		pool := &pools[i]
		pool.Linger, pool.BootTime = faster(pool.Linger, e.Speedup), faster(pool.BootTime, e.Speedup)
		pool.SpendingCap /= e.Speedup
		if price := pool.Price; price != nil {
			pool.Price = &config.Price{
				PerHour: price.PerHour, PerEgressGB: price.PerEgressGB / e.Speedup,
				Step: faster(price.Step, e.Speedup), Minimum: faster(price.Minimum, e.Speedup),
			}
		}
	}
	return pools
}

// AccountOptions returns how to account for a history of the experiment that ran
// at a speed-up, and in which the trace's time 0 fell at origin.
func (e Experiment) AccountOptions(origin scheduler.Time, speedup float64) account.Options {
	options := e.SummaryOptions()
	options.Origin, options.Speedup, options.SummaryOnly = origin, speedup, false
	options.Runtimes = make(map[string]time.Duration, len(e.Tasks))
	for i := range e.Tasks {
		t := &e.Tasks[i]
		if _, ambiguous := options.Runtimes[t.Name]; ambiguous {
			options.Runtimes[t.Name] = 0
		} else {
			options.Runtimes[t.Name] = t.Runtime
		}
	}
	return options
}

// SummaryOptions is AccountOptions for a history in the trace's time of which no rows are wanted.
func (e Experiment) SummaryOptions() account.Options {
	options := account.Options{Policy: e.Policy, Costs: e.Costs, Span: e.Span(), SummaryOnly: true}
	if policy.Holds(e.Policy) {
		options.Hold = e.Hold
	}
	return options
}
