package packing

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// configurations returns all that fit, the lexicographically largest first.
func configurations(types []Type, room Vector) (all []Configuration) {
	if len(types) == 0 {
		return []Configuration{{}}
	}
	for count := types[0].Size.copies(room); count >= 0; count-- {
		rest := room
		for d := range rest {
			rest[d] -= int64(count) * types[0].Size[d]
		}
		for _, tail := range configurations(types[1:], rest) {
			all = append(all, append(Configuration{count}, tail...))
		}
	}
	return all
}

// served returns the reward of the demand that servers of some configurations can hold.
func served(types []Type, demand []int, servers ...Configuration) (reward float64) {
	for j, t := range types {
		slots := 0
		for _, c := range servers {
			slots += c[j]
		}
		reward += t.Reward * float64(min(slots, demand[j]))
	}
	return reward
}

func TestWorkedExample(t *testing.T) {
	types, demand := []Type{{Vector{6}, 7}, {Vector{4}, 4}, {Vector{3}, 2}}, []int{2, 5, 4}
	parts := New(Vector{10}, types).Partition(slices.Clone(demand), 4)
	if want := []Part{{Configuration{1, 1, 0}, 2}, {Configuration{0, 2, 0}, 2}}; !reflect.DeepEqual(parts, want) {
		t.Fatalf("got %v, want %v", parts, want)
	}
	a, b := parts[0].Configuration, parts[1].Configuration
	all, optimum := configurations(types, Vector{10}), 0.0
	for i := range len(all) * len(all) * len(all) * len(all) {
		n := len(all)
		optimum = max(optimum, served(types, demand, all[i%n], all[i/n%n], all[i/n/n%n], all[i/n/n/n]))
	}
	if got := served(types, demand, a, a, b, b); got != 34 || optimum != 38 {
		t.Errorf("it serves %g of an optimum of %g, want 34 of 38", got, optimum)
	}
}

func TestBestIsTheFirstOfThoseThatEarnMost(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		capacity, types := Vector{12, 16, 2}, make([]Type, 1+random.IntN(5))
		for j := range types {
			types[j] = Type{Vector{1 + random.Int64N(14), random.Int64N(9), random.Int64N(4) / 3}, float64(1 + random.IntN(6))}
		}
		p := New(capacity, types)
		var want Configuration
		for _, c := range configurations(types, capacity) {
			if p.Reward(c) > p.Reward(want) {
				want = c
			}
		}
		if got := p.Best(func(int) bool { return true }); !slices.Equal(got, want) {
			t.Fatalf("of %v the best is %v, got %v", types, want, got)
		}
	}
}
