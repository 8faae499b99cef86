package assign

import (
	"math"
	"math/rand/v2"
	"slices"
)

// The settings of Hu, Xie, Zhao and Zhang, but for the episodes and the tolerance.
const (
	centres     = 15
	sigma       = 0.5
	discount    = 0.95
	temperature = 0.9
	iterations  = 100
	episodes    = 20
	tolerance   = 0.001
)

// Paper is policy iteration as it was published: with Gaussian features of every
// machine's backlog, and learned from random placements of the very batch that it then places.
type Paper struct {
	Random *rand.Rand
}

// situation is a task that is about to be placed.
type situation struct {
	task *Task
	// state is the task's length, its priority and the backlogs.
	state []float64
	// taken is an index of the task's machines.
	taken  int
	reward float64
	last   bool
	// options has the features for each of the task's machines.
	options [][]float64
}

// Assign is a Method.
func (p Paper) Assign(b Batch) []Step {
	var samples []situation
	for range episodes {
		samples = append(samples, b.walk(func(s *situation) int { return p.Random.IntN(len(s.task.Machines)) })...)
	}
	basis := gaussians{last: float64(max(len(b.Machines)-1, 1))}
	for _, i := range p.Random.Perm(len(samples))[:centres] {
		basis.centres = append(basis.centres, &samples[i])
	}
	for i := range samples {
		samples[i].options = basis.describe(&samples[i])
	}
	weights := iterate(samples)

	steps := b.inOrder()
	for i, s := range b.walk(func(s *situation) int {
		values := valuesOf(basis.describe(s), weights)
		return slices.Index(values, slices.Max(values))
	}) {
		steps[i].Machine = s.task.Machines[s.taken]
	}
	return steps
}

// walk places every task as choose says.
func (b Batch) walk(choose func(*situation) int) []situation {
	work, _, power := b.totals()
	horizon, longest := work/power, 0.0
	for _, t := range b.Tasks {
		longest = max(longest, t.Length)
	}
	machines, walked := slices.Clone(b.Machines), make([]situation, len(b.Tasks))
	for i := range walked {
		t, s := &b.Tasks[i], &walked[i]
		s.task, s.last, s.state = t, i+1 == len(walked), []float64{t.Length / longest, t.Weight - 1}
		for _, m := range machines {
			s.state = append(s.state, m.backlog()/horizon)
		}
		s.taken = choose(s)
		s.reward = -t.Weight * machines[t.Machines[s.taken]].take(t) / horizon
	}
	return walked
}

type gaussians struct {
	centres []*situation
	last    float64 // the highest index of a machine
}

func (g gaussians) describe(s *situation) [][]float64 {
	options := make([][]float64, len(s.task.Machines))
	for _, centre := range g.centres {
		squares := 0.0
		for i, x := range s.state {
			squares += (x - centre.state[i]) * (x - centre.state[i])
		}
		for i, machine := range s.task.Machines {
			apart := float64(machine-centre.task.Machines[centre.taken]) / g.last
			options[i] = append(options[i], math.Exp(-(squares+apart*apart)/(2*sigma*sigma)))
		}
	}
	return options
}

func valuesOf(options [][]float64, weights []float64) []float64 {
	values := make([]float64, len(options))
	for i, option := range options {
		values[i] = dot(option, weights)
	}
	return values
}

// iterate evaluates one policy after another, from the uniform one on.
func iterate(samples []situation) []float64 {
	weights, next := make([]float64, centres), make([]float64, centres)
	for range iterations {
		sums := newEvaluation(centres, discount)
		for i, s := range samples {
			if clear(next); !s.last {
				expect(next, samples[i+1].options, weights)
			}
			sums.add(s.options[s.taken], s.reward, next)
		}
		improved := sums.solve()
		if improved == nil {
			break
		}
		settled := slices.EqualFunc(weights, improved, func(a, b float64) bool { return math.Abs(a-b) < tolerance })
		if weights = improved; settled {
			break
		}
	}
	return weights
}

// expect adds the mean of the options, each as likely as the exponential of its value.
func expect(mean []float64, options [][]float64, weights []float64) {
	odds := valuesOf(options, weights)
	highest, total := slices.Max(odds), 0.0
	for i, value := range odds {
		odds[i] = math.Exp((value - highest) / temperature)
		total += odds[i]
	}
	for i, option := range options {
		addScaled(mean, odds[i]/total, option)
	}
}
