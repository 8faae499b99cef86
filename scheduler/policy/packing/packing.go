// Package packing shares identical servers among types of job by the Greedy
// Placement Algorithm of Psychas and Ghaderi, so that they earn much.
package packing

import (
	"math"
	"slices"

	"github.com/drover-sched/drover/scheduler"
)

// Vector is an amount of cores, memory and GPUs.
type Vector [3]int64

// VectorOf converts resources.
func VectorOf(r scheduler.Resources) Vector { return Vector{int64(r.Cores), r.Memory, int64(r.GPUs)} }

// Share returns the largest part that v takes of any resource of a server.
func (v Vector) Share(capacity Vector) (share float64) {
	for i, amount := range v {
		if amount > 0 {
			share = max(share, float64(amount)/float64(capacity[i]))
		}
	}
	return share
}

// copies returns how many times v fits in room.
func (v Vector) copies(room Vector) int {
	most := int64(math.MaxInt32)
	for i, amount := range v {
		if amount > 0 {
			most = min(most, room[i]/amount)
		}
	}
	return int(most)
}

// Type is a kind of job. It needs something, and earns Reward in each second.
type Type struct {
	Size   Vector
	Reward float64
}

// Configuration counts by type the jobs that one server is to hold. It is read-only.
type Configuration []int

// Part is so many servers of one configuration.
type Part struct {
	Configuration Configuration
	Servers       int
}

// Packer remembers the best configuration for each set of types.
type Packer struct {
	capacity Vector
	types    []Type
	best     map[string]Configuration
	set      []byte
}

// maxCached bounds a packer's memory.
const maxCached = 1 << 14

// New returns a packer. Among configurations that earn alike, it prefers more of the earlier types.
func New(capacity Vector, types []Type) *Packer {
	return &Packer{capacity: capacity, types: types, best: map[string]Configuration{}, set: make([]byte, len(types))}
}

// Partition gives the servers to the best configuration until the demand for one of its
// types is met, then to the best of the other types, and so on. It uses demand up.
func (p *Packer) Partition(demand []int, servers int) (parts []Part) {
	for servers > 0 {
		best, n := p.Best(func(j int) bool { return demand[j] > 0 }), servers
		if best == nil {
			break
		}
		for j, count := range best {
			if count > 0 {
				n = min(n, (demand[j]+count-1)/count)
			}
		}
		for j, count := range best {
			demand[j] -= n * count
		}
		parts, servers = append(parts, Part{best, n}), servers-n
	}
	return parts
}

// Best returns the configuration of the wanted types that earns most, or nil if none of them fits.
func (p *Packer) Best(wanted func(j int) bool) Configuration {
	for j := range p.set {
		if p.set[j] = 0; wanted(j) {
			p.set[j] = 1
		}
	}
	best, known := p.best[string(p.set)]
	if !known {
		if len(p.best) == maxCached {
			clear(p.best)
		}
		best = p.search()
		p.best[string(p.set)] = best
	}
	return best
}

// Reward returns what a server of a configuration earns when it is full.
func (p *Packer) Reward(c Configuration) (sum float64) {
	for j, count := range c {
		sum += float64(count) * p.types[j].Reward
	}
	return sum
}

// maxVisits ends the search of a knapsack with very many types, with the best found so far.
const maxVisits = 20_000

// knapsack is a search by branch and bound.
type knapsack struct {
	*Packer
	open []int // the wanted types that fit
	// densities holds, for each tail of open, the most that a unit of each resource earns.
	densities    [][3]float64
	trying, best Configuration
	earned       float64
	visits       int
}

func (p *Packer) search() Configuration {
	k := knapsack{Packer: p, trying: make(Configuration, len(p.types))}
	for j, t := range p.types {
		if p.set[j] == 1 && t.Size.copies(p.capacity) > 0 {
			k.open = append(k.open, j)
		}
	}
	k.densities = make([][3]float64, len(k.open)+1)
	for i, j := range slices.Backward(k.open) {
		for d, amount := range p.types[j].Size {
			k.densities[i][d] = max(k.densities[i+1][d], p.types[j].Reward/float64(amount))
		}
	}
	k.visit(0, p.capacity, 0)
	return k.best
}

func (k *knapsack) visit(i int, room Vector, earned float64) {
	const better = 1 + 1e-9 // so that rounding breaks no tie
	if k.visits++; earned > k.earned*better {
		k.earned, k.best = earned, append(k.best[:0], k.trying...)
	}
	if i == len(k.open) {
		return
	}
	for d, density := range k.densities[i] {
		if earned+density*float64(room[d]) <= k.earned*better {
			return
		}
	}
	j := k.open[i]
	t := k.types[j]
	for count := t.Size.copies(room); count >= 0 && k.visits < maxVisits; count-- {
		rest := room
		for d, amount := range t.Size {
			rest[d] -= int64(count) * amount
		}
		k.trying[j] = count
		k.visit(i+1, rest, earned+float64(count)*t.Reward)
	}
	k.trying[j] = 0
}
