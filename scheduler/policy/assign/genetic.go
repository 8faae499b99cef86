package assign

import (
	"math/rand/v2"
	"slices"
)

// Genetic searches by evolution, with a gene for each task's machine. It has
// tournaments of two, one-point crossover and one elite.
type Genetic struct {
	Population, Generations int
	// Crossover is the chance for each child, and Mutation for each gene.
	Crossover, Mutation float64
	Random              *rand.Rand
}

type individual struct {
	genes []Step
	cost  float64
}

// Assign is a Method.
func (g Genetic) Assign(b Batch) []Step {
	if len(b.Tasks) == 1 {
		return Earliest(b) // which is the optimum
	}
	machines := slices.Clone(b.Machines)
	score := func(one *individual) {
		one.cost = 0
		for i, gene := range one.genes {
			one.cost += b.Tasks[i].Weight * machines[gene.Machine].take(&b.Tasks[i])
		}
		for _, gene := range one.genes {
			machines[gene.Machine] = b.Machines[gene.Machine]
		}
	}
	parents, children := make([]individual, g.Population), make([]individual, g.Population)
	for i := range parents {
		parents[i].genes, children[i].genes = b.inOrder(), b.inOrder()
		g.mutate(b, parents[i].genes, 1)
		score(&parents[i])
	}
	for range g.Generations {
		elite := fittest(parents)
		copy(children[0].genes, elite.genes)
		children[0].cost = elite.cost
		for i := 1; i < len(children); i++ {
			genes := children[i].genes
			copy(genes, g.tournament(parents))
			if g.Random.Float64() < g.Crossover {
				cut := 1 + g.Random.IntN(len(genes)-1)
				copy(genes[cut:], g.tournament(parents)[cut:])
			}
			g.mutate(b, genes, g.Mutation)
			score(&children[i])
		}
		parents, children = children, parents
	}
	return fittest(parents).genes
}

func (g Genetic) mutate(b Batch, genes []Step, chance float64) {
	for i := range genes {
		if g.Random.Float64() < chance {
			genes[i].Machine = anyOf(b.Tasks[i].Machines, g.Random)
		}
	}
}

func anyOf(machines []int, random *rand.Rand) int { return machines[random.IntN(len(machines))] }

func (g Genetic) tournament(among []individual) []Step {
	return fittest([]individual{among[g.Random.IntN(len(among))], among[g.Random.IntN(len(among))]}).genes
}

func fittest(among []individual) individual {
	best := among[0]
	for _, one := range among {
		if one.cost < best.cost {
			best = one
		}
	}
	return best
}
