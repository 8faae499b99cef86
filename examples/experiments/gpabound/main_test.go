package main

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/drover-sched/drover/scheduler/policy/packing"
)

func TestASetupSolvedByHand(t *testing.T) {
	// Both give half of the servers to (1,1,0). GPA gives 3/8 to (0,2,0) and 1/8 to
	// (0,0,3); the optimum gives 1/4 each to (0,2,0) and (0,1,2).
	s := setup{
		packing.Vector{10}, []packing.Type{{Size: packing.Vector{6}, Reward: 7}, {Size: packing.Vector{4}, Reward: 4}, {Size: packing.Vector{3}, Reward: 2}},
		[]float64{0.5, 1.25, 1},
	}
	if greedy, optimum := s.greedy(), s.optimum(); math.Abs(greedy-9.25) > 1e-5 || math.Abs(optimum-9.5) > 1e-5 {
		t.Errorf("GPA earns %g of an optimum of %g, want 9.25 of 9.5", greedy, optimum)
	}
}

func TestGPAEarnsAtLeastHalfOfTheOptimum(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	for range 20 {
		s := drawSetup(random)
		if ratio := s.greedy() / s.optimum(); !(ratio >= 0.5 && ratio <= 1+1e-5) {
			t.Errorf("the ratio is %g for %+v", ratio, s)
		}
	}
}
