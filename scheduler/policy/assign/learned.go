package assign

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// features describes a placement: its own weighted completion, and the weight still
// to be placed times the mean backlog, the work to come, the spread of the
// backlogs and the batch's ideal length. All are scaled to be alike for any batch.
type features [5]float64

// Model places tasks by a value that least-squares policy iteration has learned.
type Model struct {
	weights features
}

// Assign is a Method. It takes for each task in turn the machine of the highest value.
func (m Model) Assign(b Batch) []Step {
	steps := b.inOrder()
	e := newEpisode(b)
	for i := range steps {
		steps[i].Machine = e.greedy(&b.Tasks[i], m)
		e.place(&b.Tasks[i], steps[i].Machine)
	}
	return steps
}

// Training is how a model is learned.
type Training struct {
	// Each iteration plays so many batches, with a share of random placements.
	Iterations, Batches int
	Exploration         float64
}

// UsualTraining is how the built-in model was learned.
var UsualTraining = Training{Iterations: 10, Batches: 20, Exploration: 0.1}

// Train begins with the weights that make Earliest, and improves them on fresh batches.
func (t Training) Train(fresh func() (Batch, error), random *rand.Rand) (Model, error) {
	model := Model{features{-1}}
	for range t.Iterations {
		sums := newEvaluation(len(model.weights), 1)
		for range t.Batches {
			b, err := fresh()
			if err != nil {
				return Model{}, err
			}
			t.play(b, model, sums, random)
		}
		weights := sums.solve()
		if weights == nil {
			return Model{}, errors.New("the samples determine no model; train on more varied tasks")
		}
		model.weights = features(weights)
	}
	return model, nil
}

func (t Training) play(b Batch, model Model, sums *evaluation, random *rand.Rand) {
	e := newEpisode(b)
	machine := e.greedy(&b.Tasks[0], model)
	for i := range b.Tasks {
		if random.Float64() < t.Exploration {
			machine = anyOf(b.Tasks[i].Machines, random)
		}
		taken, next := e.describe(&b.Tasks[i], machine), features{}
		e.place(&b.Tasks[i], machine)
		if i+1 < len(b.Tasks) {
			machine = e.greedy(&b.Tasks[i+1], model)
			next = e.describe(&b.Tasks[i+1], machine)
		}
		sums.add(taken[:], -taken[0], next[:])
	}
}

// episode is a batch that is being placed.
type episode struct {
	machines []Machine
	// horizon is how long the batch would take if it were spread perfectly, and scale that times its weight.
	power, horizon, scale float64
	work, weight          float64 // still to be placed
	// sum and squares are of the backlogs, each weighted by its machine's power.
	sum, squares float64
}

func newEpisode(b Batch) *episode {
	e := &episode{machines: slices.Clone(b.Machines)}
	e.work, e.weight, e.power = b.totals()
	e.horizon = e.work / e.power
	e.scale = e.horizon * e.weight
	for _, m := range b.Machines {
		e.sum, e.squares = e.sum+m.power()*m.backlog(), e.squares+m.power()*m.backlog()*m.backlog()
	}
	return e
}

// advance moves the sums on as if a machine took a task, and returns that machine as it would then be.
func (e *episode) advance(t *Task, machine int) (after Machine, completion float64) {
	after = e.machines[machine]
	was := after.backlog()
	completion = after.take(t)
	is := after.backlog()
	e.sum, e.squares = e.sum+after.power()*(is-was), e.squares+after.power()*(is*is-was*was)
	e.work, e.weight = e.work-t.work(), e.weight-t.Weight
	return after, completion
}

func (e *episode) place(t *Task, machine int) { e.machines[machine], _ = e.advance(t, machine) }

func (e *episode) describe(t *Task, machine int) features {
	after := *e
	_, completion := after.advance(t, machine)
	waiting, mean := after.weight/e.scale, after.sum/e.power
	spread := math.Sqrt(max(after.squares/e.power-mean*mean, 0))
	return features{t.Weight * completion / e.scale, waiting * mean, waiting * after.work / e.power, waiting * spread, waiting * e.horizon}
}

func (e *episode) greedy(t *Task, model Model) int {
	best, highest := t.Machines[0], math.Inf(-1)
	for _, machine := range t.Machines {
		described := e.describe(t, machine)
		if value := dot(described[:], model.weights[:]); value > highest {
			best, highest = machine, value
		}
	}
	return best
}

const (
	modelFormat  = "drover-lspi"
	modelVersion = 1
)

type modelFile struct {
	Format  string    `json:"format"`
	Version int       `json:"version"`
	Weights []float64 `json:"weights"`
}

// MarshalJSON writes a model file.
func (m Model) MarshalJSON() ([]byte, error) {
	return json.Marshal(modelFile{modelFormat, modelVersion, m.weights[:]})
}

// ParseModel reads a model file.
func ParseModel(data []byte) (Model, error) {
	var file modelFile
	switch err := json.Unmarshal(data, &file); {
	case file.Format != modelFormat:
		return Model{}, errors.New("it is no model; make one with `drover train`")
	case file.Version != modelVersion:
		return Model{}, fmt.Errorf("it is a model of version %d, and this drover knows version %d; train it again", file.Version, modelVersion)
	case err != nil || len(file.Weights) != len(features{}) || slices.ContainsFunc(file.Weights, func(w float64) bool { return math.Abs(w) > 1e100 }):
		return Model{}, errors.New("its weights are damaged; train it again")
	}
	return Model{features(file.Weights)}, nil
}

// Builtin is the file of the model that serves when none is named. It comes from
//
//	drover train examples/experiments/placement.yaml --out scheduler/policy/assign/builtin.json
//
//go:embed builtin.json
var Builtin []byte
