package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy/assign"
)

func useEFT(s *Setup) {
	if s.Choice("sort", "take a batch's tasks by arrival, or by the ratio of estimate to weight", "arrival", "ratio") == "ratio" {
		s.useBatches(assign.EarliestByRatio)
	} else {
		s.useBatches(assign.Earliest)
	}
}

func useMinMin(s *Setup) { s.useBatches(assign.MinMin) }

func useGA(s *Setup) {
	s.useBatches(assign.Genetic{
		Population:  s.Int("population", 250, 1, 10_000, "placements in a generation"),
		Generations: s.Int("generations", 100, 0, 10_000, "generations for each batch"),
		Crossover:   s.Float("crossover", 0.2, 0, 1, "the chance that a child has two parents"),
		Mutation:    s.Float("mutation", 0.005, 0, 1, "the chance that a task's node is drawn anew"),
		Random:      s.random(),
	}.Assign)
}

func useLSPIPaper(s *Setup) { s.useBatches(assign.Paper{Random: s.random()}.Assign) }

func useLSPI(s *Setup) {
	path := s.Text("model", "", "a file from `drover train`, in place of the built-in model")
	data, err := assign.Builtin, error(nil)
	switch {
	case path != "" && s.ReadFile == nil:
		err = errors.New("no file can be read here")
	case path != "":
		data, err = s.ReadFile(path)
	}
	var model assign.Model
	if err == nil {
		model, err = assign.ParseModel(data)
	}
	if err != nil {
		s.Fail(fmt.Errorf("model %s: %w", path, err))
	}
	s.useBatches(model.Assign)
}

var modelPath = regexp.MustCompile(`:model=[^:+]+`)

// WithPaths returns a policy's name with each file that it names rewritten.
func WithPaths(name string, rewrite func(path string) string) string {
	return modelPath.ReplaceAllStringFunc(name, func(parameter string) string {
		key, path, _ := strings.Cut(parameter, "=")
		return key + "=" + rewrite(path)
	})
}

func (s *Setup) random() *rand.Rand { return rand.New(rand.NewPCG(s.Seed, 0xa551)) }

// Weight is how much a task's completion time counts, to the policies that place batches.
func Weight(priority int) float64 {
	if priority > 0 {
		return 2
	}
	return 1
}

// batches plans the tasks of the queue a batch at a time, behind those that are planned already.
type batches struct {
	method assign.Method
	size   int
}

func (s *Setup) useBatches(method assign.Method) {
	s.useLanes(batches{method, s.Int("batch", 100, 1, 10_000, "the most tasks that are placed together")})
}

func (batches) changed(scheduler.TaskID, *scheduler.Task) {}

func (batches) mayStart(*scheduler.Round, *lanes, *scheduler.Task, *scheduler.Node) bool { return true }

// lookahead is how many tasks are planned at once, beside a few for each host.
const lookahead = 1000

func (b batches) plan(r *scheduler.Round, l *lanes) (unplanned bool) {
	for len(l.planned) < lookahead+4*len(l.hosts) {
		tasks, all := b.gather(r, l)
		if len(tasks) > 0 {
			for _, step := range b.method(l.describe(tasks, r.Now())) {
				l.add(tasks[step.Task], step.Machine)
			}
		}
		if len(tasks) < b.size {
			return !all
		}
	}
	return true
}

// gather returns the next batch, and whether the queue has no more. It stops at a task that can have no lane.
func (b batches) gather(r *scheduler.Round, l *lanes) (tasks []*scheduler.Task, all bool) {
	all = true
	for t := range r.Queue() {
		if l.planned[t.ID] != nil {
			continue
		}
		if all = len(tasks) < b.size && l.couldHold(t); !all {
			break
		}
		tasks = append(tasks, t)
	}
	// Within a batch a priority is a weight, and no place in the order.
	slices.SortFunc(tasks, func(a, b *scheduler.Task) int {
		return cmp.Or(cmp.Compare(a.Rank(), b.Rank()), cmp.Compare(a.ID, b.ID))
	})
	return tasks, all
}

func (l *lanes) describe(tasks []*scheduler.Task, now scheduler.Time) assign.Batch {
	b := assign.Batch{Machines: make([]assign.Machine, len(l.hosts))}
	for i, n := range l.hosts {
		m := assign.Idle(n.Speed, n.Capacity.Cores)
		for _, run := range n.Runs {
			m.Hold(run.CoresOn(n), l.end(run, now).Sub(now).Seconds())
		}
		for _, t := range l.byHost[i].tasks {
			m.Hold(t.Spec.Needs.Cores, l.left(t, n.Speed, t.Worked).Seconds())
		}
		b.Machines[i] = m
	}
	for _, t := range tasks {
		task := assign.Task{Length: l.left(t, 1, t.Worked).Seconds(), Weight: Weight(t.Spec.Priority), Cores: t.Spec.Needs.Cores}
		for i, n := range l.hosts {
			if canHold(n, t) {
				task.Machines = append(task.Machines, i)
			}
		}
		b.Tasks = append(b.Tasks, task)
	}
	return b
}
