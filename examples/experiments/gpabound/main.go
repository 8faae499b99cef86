// Command gpabound compares the reward of GPA with the optimum of the linear
// programme, on the fifty random setups that Psychas and Ghaderi describe.
//
//	go run ./examples/experiments/gpabound
package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/drover-sched/drover/scheduler/policy/packing"
)

// setup is types of job, and how many of each want to run on a server.
type setup struct {
	server packing.Vector
	types  []packing.Type
	demand []float64
}

func main() {
	const setups = 50
	random := rand.New(rand.NewPCG(1, 0))
	worst, sum, optimal := 1.0, 0.0, 0
	for range setups {
		s := drawSetup(random)
		ratio := s.greedy() / s.optimum()
		if worst, sum = min(worst, ratio), sum+ratio; ratio > 0.9999 {
			optimal++
		}
	}
	fmt.Printf("GPA over the optimum: %.3f at worst, %.3f on average, 1 in %d of %d setups\n", worst, sum/setups, optimal, setups)
}

func drawSetup(random *rand.Rand) setup {
	oneOf := func(values ...int64) int64 { return values[random.IntN(len(values))] }
	s, perCore := setup{server: packing.Vector{80, 640}}, []int64{oneOf(8, 16), 4, oneOf(1, 2)}
	for _, cores := range []int64{oneOf(32, 64), oneOf(2, 4, 8)} {
		for _, gigabytes := range perCore {
			s.types = append(s.types, packing.Type{Size: packing.Vector{cores, cores * gigabytes}, Reward: float64(cores * (8 + gigabytes))})
			s.demand = append(s.demand, 0.2+1.8*random.Float64())
		}
	}
	return s
}

// greedy returns GPA's reward for each server, among so many that rounding does not count.
func (s setup) greedy() (reward float64) {
	const servers = 10_000_000
	unmet := make([]int, len(s.types))
	for j, demand := range s.demand {
		unmet[j] = int(demand * servers)
	}
	packing.New(s.server, s.types).Partition(unmet, servers)
	for j, t := range s.types {
		reward += t.Reward * (s.demand[j] - float64(max(unmet[j], 0))/servers)
	}
	return reward
}

const tiny = 1e-7

// optimum maximises the reward of the jobs served, y, over the shares x of the servers
// that each configuration k gets: y ≤ demand, y ≤ Σ x·k and Σ x ≤ 1. It is the
// revised simplex method, with a knapsack to find the configuration that enters.
func (s setup) optimum() float64 {
	n := len(s.types)
	// Each row is one of the inverse of the basis, and then its variable's value. The last has the prices and the reward.
	rows := make([][]float64, 2*n+2)
	for i := range rows {
		rows[i] = make([]float64, 2*n+2)
		rows[i][i] = 1
	}
	for j, demand := range s.demand {
		rows[j][2*n+1] = demand
	}
	prices := rows[2*n+1]
	rows[2*n][2*n+1], prices[2*n+1] = 1, 0
	for {
		column, gain := s.entering(prices)
		if gain < tiny {
			return prices[2*n+1]
		}
		pivot(rows, column, gain)
	}
}

// entering returns the column that gains most at the prices.
func (s setup) entering(prices []float64) (best []float64, most float64) {
	n := len(s.types)
	consider := func(reward float64, fill func(column []float64)) {
		column := make([]float64, 2*n+1)
		fill(column)
		if gain := reward - dot(column, prices); gain > most {
			best, most = column, gain
		}
	}
	priced := make([]packing.Type, n)
	for j, t := range s.types {
		consider(t.Reward, func(column []float64) { column[j], column[n+j] = 1, 1 })
		priced[j] = packing.Type{Size: t.Size, Reward: prices[n+j]}
	}
	for slack := range 2*n + 1 {
		consider(0, func(column []float64) { column[slack] = 1 })
	}
	consider(0, func(column []float64) {
		for j, count := range packing.New(s.server, priced).Best(func(j int) bool { return priced[j].Reward > tiny }) {
			column[n+j] = -float64(count)
		}
		column[2*n] = 1
	})
	return best, most
}

func pivot(rows [][]float64, column []float64, gain float64) {
	last := len(rows) - 1
	direction, leaving, step := make([]float64, len(rows)), -1, math.Inf(1)
	for i, row := range rows[:last] {
		if direction[i] = dot(column, row); direction[i] > tiny && row[last]/direction[i] < step {
			leaving, step = i, row[last]/direction[i]
		}
	}
	direction[last] = -gain
	for c := range rows[leaving] {
		rows[leaving][c] /= direction[leaving]
		for i, row := range rows {
			if i != leaving {
				row[c] -= direction[i] * rows[leaving][c]
			}
		}
	}
}

func dot(column, row []float64) (sum float64) {
	for i, x := range column {
		sum += x * row[i]
	}
	return sum
}
