package scenario

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/scheduler"
)

// Speeds gives the nodes of owned pools unlike speeds. A pool's first node takes
// the first entry, and so on, round the list again if it is short.
type Speeds map[scheduler.PoolID][]Range[Factor]

func (s Speeds) validate(pools []config.Pool) error {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if !slices.ContainsFunc(pools, func(p config.Pool) bool { return p.Name == name && !p.Rented() }) {
			return fmt.Errorf("speeds are given for %q, which is no owned pool; name one such as private", name)
		}
	}
	return nil
}

// Hosts describes each node of an owned pool, in the order of their numbers.
func (e Experiment) Hosts(pool config.Pool) []scheduler.Host {
	hosts := slices.Repeat([]scheduler.Host{pool.VMs().Host}, pool.Min)
	if speeds := e.Speeds[pool.Name]; len(speeds) > 0 {
		place := slices.IndexFunc(e.Pools, func(p config.Pool) bool { return p.Name == pool.Name })
		random := rand.New(rand.NewPCG(e.Seed, 0x5eed<<32+uint64(place)))
		for i := range hosts {
			hosts[i].Speed = speeds[i%len(speeds)].draw(random).Float()
		}
	}
	return hosts
}
