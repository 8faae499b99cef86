// Package assign shares a batch of tasks among machines of unlike speeds, so that
// the weighted sum of their completion times is low. Times are in seconds.
//
// A machine of one core runs its tasks one after another: a task of length l
// completes at b + l/v behind a backlog b at speed v. On a larger machine a task
// that finds no free cores waits for the backlog per core.
package assign

import (
	"cmp"
	"math"
	"slices"
)

// Task is work to be placed.
type Task struct {
	// Length is its runtime at speed 1.
	Length, Weight float64
	Cores          int
	// Machines lists, in rising order, those that can run it. It is not empty.
	Machines []int
}

// Machine is a node and what it has been given.
type Machine struct {
	Speed float64
	Cores int
	// Free is its cores less those of all its tasks, and Load their core-seconds.
	Free int
	Load float64
}

// Idle returns a machine that has no task.
func Idle(speed float64, cores int) Machine { return Machine{Speed: speed, Cores: cores, Free: cores} }

// Hold gives the machine a task that takes some cores for so long.
func (m *Machine) Hold(cores int, seconds float64) {
	m.Free, m.Load = m.Free-cores, m.Load+float64(cores)*seconds
}

func (m *Machine) backlog() float64 { return m.Load / float64(m.Cores) }

func (m *Machine) completion(t *Task) float64 {
	if m.Free >= t.Cores {
		return t.Length / m.Speed
	}
	return m.backlog() + t.Length/m.Speed
}

func (m *Machine) take(t *Task) (completion float64) {
	completion = m.completion(t)
	m.Hold(t.Cores, t.Length/m.Speed)
	return completion
}

// Batch is a problem to solve. Its tasks are in the order of their arrival.
type Batch struct {
	Tasks    []Task
	Machines []Machine
}

// Step puts a task behind those that a machine has.
type Step struct{ Task, Machine int }

// Method returns one step for each task of a batch.
type Method func(Batch) []Step

// Cost returns the weighted sum of the completion times.
func (b Batch) Cost(steps []Step) (sum float64) {
	machines := slices.Clone(b.Machines)
	for _, step := range steps {
		sum += b.Tasks[step.Task].Weight * machines[step.Machine].take(&b.Tasks[step.Task])
	}
	return sum
}

func soonest(t *Task, machines []Machine) (best int, completion float64) {
	best, completion = t.Machines[0], math.Inf(1)
	for _, m := range t.Machines {
		if c := machines[m].completion(t); c < completion {
			best, completion = m, c
		}
	}
	return best, completion
}

// Earliest puts each task in turn where it completes first.
func Earliest(b Batch) []Step { return b.earliest(b.inOrder()) }

// EarliestByRatio is Earliest for the tasks in rising order of length over weight.
func EarliestByRatio(b Batch) []Step {
	steps := b.inOrder()
	ratio := func(s Step) float64 { return b.Tasks[s.Task].Length / b.Tasks[s.Task].Weight }
	slices.SortStableFunc(steps, func(x, y Step) int { return cmp.Compare(ratio(x), ratio(y)) })
	return b.earliest(steps)
}

func (b Batch) inOrder() []Step {
	steps := make([]Step, len(b.Tasks))
	for i := range steps {
		steps[i].Task = i
	}
	return steps
}

func (b Batch) earliest(steps []Step) []Step {
	machines := slices.Clone(b.Machines)
	for i := range steps {
		t := &b.Tasks[steps[i].Task]
		steps[i].Machine, _ = soonest(t, machines)
		machines[steps[i].Machine].take(t)
	}
	return steps
}

// MinMin commits, again and again, the task and machine that complete first.
func MinMin(b Batch) []Step {
	machines, steps, completions := slices.Clone(b.Machines), make([]Step, 0, len(b.Tasks)), make([]float64, len(b.Tasks))
	open, changed := b.inOrder(), -1
	for len(open) > 0 {
		first := 0
		for i := range open {
			// A machine only gets later, so a task keeps its best until that one is taken.
			if step := &open[i]; changed < 0 || step.Machine == changed {
				step.Machine, completions[step.Task] = soonest(&b.Tasks[step.Task], machines)
			}
			if completions[open[i].Task] < completions[open[first].Task] {
				first = i
			}
		}
		step := open[first]
		machines[step.Machine].take(&b.Tasks[step.Task])
		steps, open, changed = append(steps, step), slices.Delete(open, first, first+1), step.Machine
	}
	return steps
}
