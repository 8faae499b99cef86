package timeline

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

func TestEarliestAgreesWithATableOfInstants(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		var line Timeline
		line.Add(0, 4)
		free := slices.Repeat([]int{4}, 300)
		for range 20 {
			from, length, cores := random.IntN(30), 1+random.IntN(9), 1+random.IntN(4)
			want := from
			for slices.Min(free[want:want+length]) < cores {
				want++
			}
			if got := line.Earliest(scheduler.Time(from), time.Duration(length), cores); got != scheduler.Time(want) {
				t.Fatalf("%d cores for %d from %d in %v: got %d, want %d", cores, length, from, free, got, want)
			}
			line.Take(scheduler.Time(want), time.Duration(length), cores)
			for i := range length {
				free[want+i] -= cores
			}
		}
		if line.Overdrawn() || line.Earliest(0, 1, 5) != Never {
			t.Fatal("it is overdrawn, or has more cores than it was given")
		}
		if line.Take(0, 300, 4); !line.Overdrawn() {
			t.Fatal("taking every core on top of the others does not overdraw it")
		}
	}
}

func TestSoonerAgreesWithGivingTheCoresBackFirst(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	for range 200 {
		var line Timeline
		line.Add(0, 4)
		for range 20 {
			length, cores := time.Duration(1+random.IntN(9)), 1+random.IntN(4)
			from := scheduler.Time(random.IntN(30))
			taken := line.Earliest(from+scheduler.Time(random.IntN(30)), length, cores)
			want := line.Earliest(from, length, cores)
			line.Take(taken, length, cores)
			if got := line.Sooner(from, taken, length, cores); got != want {
				t.Fatalf("%d cores for %d from %d, taken at %d in %v: got %d, want %d", cores, length, from, taken, line.steps, got, want)
			}
		}
	}
}
