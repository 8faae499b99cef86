package assign

import (
	"math"
	"slices"
)

// evaluation finds the weights θ of a policy's value Q = θ·φ from samples, by
// solving (εI + Σ φ(φ − γφ′)ᵀ) θ = Σ φr.
type evaluation struct {
	discount float64
	rows     [][]float64 // each with its right-hand side last
}

func newEvaluation(features int, discount float64) *evaluation {
	const ridge = 1e-6
	e := &evaluation{discount, make([][]float64, features)}
	for i := range e.rows {
		e.rows[i] = make([]float64, features+1)
		e.rows[i][i] = ridge
	}
	return e
}

// add takes in a step, whose next is all zeros at the end of an episode.
func (e *evaluation) add(features []float64, reward float64, next []float64) {
	for i, row := range e.rows {
		for j, feature := range features {
			row[j] += features[i] * (feature - e.discount*next[j])
		}
		row[len(features)] += features[i] * reward
	}
}

// solve eliminates with partial pivoting, and uses the evaluation up. It returns nil if there is no one solution.
func (e *evaluation) solve() []float64 {
	rows, n := e.rows, len(e.rows)
	for column := range n {
		for i := column + 1; i < n; i++ {
			if math.Abs(rows[i][column]) > math.Abs(rows[column][column]) {
				rows[i], rows[column] = rows[column], rows[i]
			}
		}
		for i, row := range rows {
			if factor := row[column] / rows[column][column]; i != column {
				addScaled(row, -factor, rows[column])
			}
		}
	}
	weights := make([]float64, n)
	for i, row := range rows {
		weights[i] = row[n] / row[i]
	}
	if slices.ContainsFunc(weights, func(w float64) bool { return math.IsNaN(w) || math.IsInf(w, 0) }) {
		return nil
	}
	return weights
}

func addScaled(to []float64, factor float64, from []float64) {
	for i, x := range from {
		to[i] += factor * x
	}
}

func dot(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

// totals returns the batch's work, its weight, and the work that its machines do in a second.
func (b Batch) totals() (work, weight, speed float64) {
	for _, t := range b.Tasks {
		work, weight = work+t.work(), weight+t.Weight
	}
	for _, m := range b.Machines {
		speed += m.power()
	}
	return work, weight, speed
}

func (t *Task) work() float64 { return t.Length * float64(t.Cores) }

func (m *Machine) power() float64 { return m.Speed * float64(m.Cores) }
