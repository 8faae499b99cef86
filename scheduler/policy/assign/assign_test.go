package assign

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func genetic() Genetic {
	return Genetic{Population: 250, Generations: 100, Crossover: 0.2, Mutation: 0.005, Random: seeded(1)}
}

func TestWorkedExample(t *testing.T) {
	both := []int{0, 1}
	b := Batch{
		Tasks:    []Task{{40, 1, 1, both}, {10, 2, 1, both}, {20, 1, 1, both}},
		Machines: []Machine{Idle(2, 1), Idle(1, 1)},
	}
	for name, c := range map[string]struct {
		method Method
		steps  []Step
		cost   float64
	}{
		"eft":            {Earliest, []Step{{0, 0}, {1, 1}, {2, 0}}, 70},
		"min-min":        {MinMin, []Step{{1, 0}, {2, 0}, {0, 0}}, 60},
		"ga":             {genetic().Assign, []Step{{0, 1}, {1, 0}, {2, 0}}, 65},
		"untrained lspi": {Model{features{-1}}.Assign, []Step{{0, 0}, {1, 1}, {2, 0}}, 70},
	} {
		if steps := c.method(b); !slices.Equal(steps, c.steps) || b.Cost(steps) != c.cost {
			t.Errorf("%s gives %v at a cost of %g, want %v at %g", name, steps, b.Cost(steps), c.steps, c.cost)
		}
	}
}

func TestEvaluationOfTwoSamples(t *testing.T) {
	e := newEvaluation(2, 0.95)
	e.add([]float64{1, 0}, -1, []float64{0, 1})
	e.add([]float64{0, 1}, -2, []float64{0, 0})
	if got := e.solve(); math.Abs(got[0]+2.9) > 5e-4 || math.Abs(got[1]+2) > 5e-4 {
		t.Errorf("the weights are %v, want -2.900 and -2.000", got)
	}
}

func TestFreeCoresOfALargeMachineAreUsedAtOnce(t *testing.T) {
	both := []int{0, 1}
	b := Batch{Tasks: slices.Repeat([]Task{{12, 1, 1, both}}, 5), Machines: []Machine{Idle(1, 1), Idle(1.5, 4)}}
	if steps, want := Earliest(b), []Step{{0, 1}, {1, 1}, {2, 1}, {3, 1}, {4, 0}}; !slices.Equal(steps, want) {
		t.Errorf("got %v, want %v", steps, want)
	}
}

func randomBatch(random *rand.Rand) (b Batch) {
	for range 1 + random.IntN(5) {
		m := Idle(0.5+2*random.Float64(), 1+random.IntN(3))
		m.Hold(random.IntN(2), 30*random.Float64())
		b.Machines = append(b.Machines, m)
	}
	for range 1 + random.IntN(12) {
		machines := random.Perm(len(b.Machines))[:1+random.IntN(len(b.Machines))]
		slices.Sort(machines)
		b.Tasks = append(b.Tasks, Task{10 + 40*random.Float64(), float64(1 + random.IntN(2)), 1, machines})
	}
	return b
}

func TestEveryTaskGetsOneOfItsMachines(t *testing.T) {
	builtin, err := ParseModel(Builtin)
	if err != nil {
		t.Fatal(err)
	}
	random := seeded(2)
	for i, method := range []Method{Earliest, EarliestByRatio, MinMin, genetic().Assign, builtin.Assign, Paper{random}.Assign} {
		for range 20 {
			b := randomBatch(random)
			steps := method(b)
			slices.SortFunc(steps, func(a, b Step) int { return a.Task - b.Task })
			for task := range b.Tasks {
				if len(steps) != len(b.Tasks) || steps[task].Task != task || !slices.Contains(b.Tasks[task].Machines, steps[task].Machine) {
					t.Fatalf("method %d gives %v for %v", i, steps, b)
				}
			}
		}
	}
}

func TestMinMinAlwaysCommitsTheSoonestPair(t *testing.T) {
	random := seeded(3)
	for range 200 {
		b := randomBatch(random)
		steps, machines := MinMin(b), slices.Clone(b.Machines)
		for i, step := range steps {
			taken := machines[step.Machine].completion(&b.Tasks[step.Task])
			for _, later := range steps[i:] {
				if _, best := soonest(&b.Tasks[later.Task], machines); best < taken {
					t.Fatalf("step %d completes at %g, though task %d could at %g", i, taken, later.Task, best)
				}
			}
			machines[step.Machine].take(&b.Tasks[step.Task])
		}
	}
}

func TestModelFiles(t *testing.T) {
	random := seeded(4)
	for range 100 {
		var model Model
		for i := range model.weights {
			model.weights[i] = random.NormFloat64()
		}
		data, _ := json.Marshal(model)
		if again, err := ParseModel(data); err != nil || again != model {
			t.Fatalf("%s came back as %v, error %v", data, again, err)
		}
	}
	for text, want := range map[string]string{
		`policy: eft`:                                        "no model",
		`{"format":"drover-lspi","version":2}`:               "version 2",
		`{"format":"drover-lspi","version":1,"weights":[1]}`: "damaged",
	} {
		if _, err := ParseModel([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives the error %v, want one with %q", text, err, want)
		}
	}
}

func FuzzParseModel(f *testing.F) {
	f.Add(Builtin)
	b := randomBatch(seeded(5))
	f.Fuzz(func(t *testing.T, data []byte) {
		if model, err := ParseModel(data); err == nil && !(b.Cost(model.Assign(b)) > 0) {
			t.Errorf("%s places a batch at no cost", data)
		}
	})
}
