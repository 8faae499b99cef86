package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/drover-sched/drover/emulator/trace"
	"github.com/drover-sched/drover/scheduler"
)

// Limits on a workload.
const (
	maxGenerated = 10_000_000
	maxTime      = 50 * 365 * 24 * time.Hour
	maxState     = 1 << 50
)

// Task is one task to replay.
type Task struct {
	trace.Task
	// StateBytes is 0 if the scenario does not say.
	StateBytes int64
	// Span says that it is wider than a node.
	Span bool
	// Member is nil unless it belongs to a gang.
	Member *Membership
	// Window is nil for a task that may run at any time.
	Window *Window
	// Parents is nil for a task outside a workflow.
	Parents *Parents
	*Profile
}

// Profile is what the tasks of a trace or group have in common.
type Profile struct {
	// HotBytes and DirtyRate, in bytes per second, are 0 if the scenario does not say.
	HotBytes, DirtyRate int64
	Mode                scheduler.Mode
	Priority            int
	Labels              map[string]string
	Pools               []scheduler.PoolID
	Cluster             string
	Reward              float64
	ReportsProgress     bool
	Recovery
	Script

	// entry is the number of their group, from 1, or 0 for a trace.
	entry int
}

// Spec returns the task as it is submitted at a speed-up. It has no command.
func (t *Task) Spec(speedup float64) *scheduler.Spec {
	spec := &scheduler.Spec{
		Name: t.Name, Needs: t.Needs(), Span: t.Span, Labels: t.Labels, Pools: t.Pools, Priority: t.Priority,
		Estimate: faster(t.Estimate, speedup), StateBytes: t.StateBytes, Mode: t.Mode, Reward: t.Reward,
	}
	t.applyRecovery(spec, speedup)
	t.Window.apply(spec, speedup)
	t.Parents.apply(spec, speedup)
	if t.Member != nil {
		spec.Gang = t.Member.GangSpec
	}
	spec.SetDefaults()
	return spec
}

// Needs returns the room that the task takes.
func (t *Task) Needs() scheduler.Resources {
	return scheduler.Resources{Cores: t.Cores, Memory: t.Memory, GPUs: t.GPUs}
}

func faster[T ~int64](d T, speedup float64) T { return T(math.Round(float64(d) / speedup)) }

func (w Workload) validate() error {
	switch {
	case w.Trace == "" && len(w.Tasks) == 0:
		return errors.New("the workload is empty; give it a trace or tasks")
	case w.First < 0:
		return fmt.Errorf("cannot take the first %d tasks; use 1 or more", w.First)
	case !(w.Speedup >= 0.001 && w.Speedup <= 1e9):
		return fmt.Errorf("a speed-up of %g is out of range; use 0.001 to 1e9", w.Speedup)
	}
	count := 0
	for i, group := range w.Tasks {
		if err := group.validate(); err != nil {
			return fmt.Errorf("entry %d of the workload's tasks: %w", i+1, err)
		}
		if count += min(group.Count, maxGenerated+1); count > maxGenerated {
			return fmt.Errorf("the workload lists more than %d tasks; lower its counts", maxGenerated)
		}
	}
	return w.Footprint.validate()
}

func (f Footprint) validate() error {
	if f.State.most() > maxState {
		return fmt.Errorf("a state of %s is beyond the limit of 1 PiB; check its unit", f.State.High)
	}
	return nil
}

func (g Group) validate() error {
	switch {
	case len(g.Mix) > 0:
		return g.validateMix()
	case g.RuntimeFactor.Low > 0 && (g.Estimate.Low == 0 || g.Runtime.High > 0 || g.EstimateFactor.Low > 0):
		return errors.New("runtime_factor makes the runtime from the estimate; give an estimate, and no runtime or estimate_factor")
	case g.EstimateFactor.Low > 0 && g.Estimate.High > 0:
		return errors.New("estimate_factor makes the estimate from the runtime; leave the estimate out")
	case g.Runtime.Low == 0 && g.RuntimeFactor.Low == 0 && g.Job == nil:
		return errors.New("it needs a runtime above 0, such as 10m or 1m..2h")
	case g.Count < 0 || g.GPUs < 0:
		return errors.New("its count and GPUs cannot be negative")
	case !(g.Reward >= 0 && g.Reward <= 1e12):
		return errors.New("its reward must be from 0 to 1e12")
	case g.Cores.most() > scheduler.MaxCores:
		return fmt.Errorf("it asks for up to %d cores; use 1 to %d", g.Cores.most(), scheduler.MaxCores)
	case g.Submit.Std().Hours()+float64(g.Count)*g.Gap.Std().Hours()+max(g.Runtime.most(), g.Estimate.most()).Std().Hours() > maxTime.Hours():
		return errors.New("it would last for more than 50 years; check its units")
	}
	return cmp.Or(g.Footprint.validate(), g.validateScript(), g.validateGang(), g.Booking.validate(g))
}

// load fills in the experiment's tasks.
func (w Workload) load(e *Experiment) error {
	e.Dropped = map[string]int{}
	if w.Trace != "" {
		loaded, err := trace.Load(w.Trace)
		if err != nil {
			return err
		}
		e.Rows, e.Dropped, e.Notes = loaded.Rows, loaded.Dropped, loaded.Notes
		w.adopt(e, loaded.Tasks)
	}
	for i, group := range w.Tasks {
		group.Name = cmp.Or(group.Name, "task"+strconv.Itoa(i+1))
		group.Recovery, group.entry = group.or(w.Recovery), i+1
		before := len(e.Tasks)
		// Each group has a stream of its own, so that editing one leaves the others alone.
		e.Tasks = group.generate(e.Tasks, w.Footprint, rand.New(rand.NewPCG(e.Seed, uint64(i+1))))
		e.Rows += len(e.Tasks) - before
	}
	if len(w.Tasks) > 0 {
		trace.SortBySubmit(e.Tasks, func(t *Task) time.Duration { return t.Submit })
	}
	for w.First < len(e.Tasks) && e.Tasks[w.First].Member.Follows() {
		w.First++ // a gang is kept whole
	}
	if w.First > 0 && w.First < len(e.Tasks) {
		e.Dropped[fmt.Sprintf("after the first %d", w.First)] = len(e.Tasks) - w.First
		e.Tasks = e.Tasks[:w.First]
	}
	if len(e.Tasks) == 0 {
		return fmt.Errorf("%s has no job within the limits of %d cores and 50 years; check its units", w.Trace, scheduler.MaxCores)
	}
	return w.link(e)
}

func (w Workload) adopt(e *Experiment, jobs []trace.Task) {
	profile := &Profile{HotBytes: int64(w.Hot), DirtyRate: int64(w.DirtyRate), Mode: scheduler.Live, Recovery: w.Recovery}
	byClass := map[string]*Profile{}
	for class, priority := range w.Priorities {
		byClass[class] = new(*profile)
		byClass[class].Priority = priority
	}
	random := rand.New(rand.NewPCG(e.Seed, 0))
	e.Tasks = make([]Task, 0, len(jobs))
	for _, job := range jobs {
		switch {
		case job.Cores > scheduler.MaxCores:
			e.Dropped[fmt.Sprintf("more than %d cores", scheduler.MaxCores)]++
		case job.Runtime > maxTime-job.Submit:
			e.Dropped["ends after 50 years"]++
		default:
			if w.EstimateFactor.Low > 0 {
				job.Estimate = stretch(job.Runtime, w.EstimateFactor.draw(random))
			}
			e.Tasks = append(e.Tasks, Task{Task: job, StateBytes: int64(w.State.draw(random)), Profile: cmp.Or(byClass[job.QoS], profile)})
		}
	}
}

func (g Group) generate(tasks []Task, common Footprint, random *rand.Rand) []Task {
	kinds := g.kinds()
	profiles, pick := make([]*Profile, len(kinds)), picker(kinds, random)
	for i, kind := range kinds {
		kinds[i].Group = kind.withJob()
		profiles[i] = kinds[i].profile(common)
		profiles[i].entry = g.entry
	}
	submit := g.Submit.Std()
	tasks = slices.Grow(tasks, g.Count)
	for i := range max(g.Count, 1) {
		kind := pick()
		task := kinds[kind].draw(common, random)
		task.Submit, task.Profile = submit, profiles[kind]
		if g.Count > 1 {
			task.Name += "-" + strconv.Itoa(i+1)
		}
		tasks = kinds[kind].enlist(tasks, task, random)
		submit += time.Duration(random.ExpFloat64() * float64(g.Gap))
	}
	return tasks
}

func (g *Group) profile(common Footprint) *Profile {
	return &Profile{
		HotBytes: int64(cmp.Or(g.Hot, common.Hot)), DirtyRate: int64(cmp.Or(g.DirtyRate, common.DirtyRate)),
		Mode: g.mode(), Script: g.Script, Priority: g.Priority, Labels: g.Labels, Pools: g.Pools, Cluster: g.Cluster, Recovery: g.Recovery, Reward: g.Reward,
		ReportsProgress: g.ReportsProgress,
	}
}

// draw returns a task that lacks only its arrival and profile.
func (g *Group) draw(common Footprint, random *rand.Rand) Task {
	job := trace.Task{
		Name: g.Name, Runtime: g.Runtime.draw(random).Std(), Estimate: g.Estimate.draw(random).Std(),
		Cores: max(int(g.Cores.draw(random)), 1), Memory: int64(g.Memory.draw(random)), GPUs: g.GPUs,
	}
	switch {
	case g.EstimateFactor.Low > 0:
		job.Estimate = stretch(job.Runtime, g.EstimateFactor.draw(random))
	case g.RuntimeFactor.Low > 0:
		job.Runtime = stretch(job.Estimate, g.RuntimeFactor.draw(random))
	}
	return Task{Task: job, StateBytes: int64(cmp.Or(g.State, common.State).draw(random)), Window: g.window(job.Estimate, random)}
}

// stretch multiplies a time, and keeps it above 0 and within the limit.
func stretch(d time.Duration, by Factor) time.Duration {
	if by == billion {
		return d // a float would round a long time
	}
	return max(time.Duration(math.Round(min(float64(d)*by.Float(), float64(maxTime)))), 1)
}
