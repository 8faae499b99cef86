package sim_test

import (
	"fmt"
	"testing"

	"github.com/drover-sched/drover/emulator/delay"
)

// BenchmarkLarge keeps 10,000 private nodes slightly overloaded, so that tasks rent and move.
func BenchmarkLarge(b *testing.B) {
	for _, policy := range []string{"fcfs", "fcfs-fr", "thrifty"} {
		for _, tasks := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", policy, tasks), func(b *testing.B) {
				e := parse(b, fmt.Sprintf("{policy: %s, hold: 5m, private: 10000, workload: {tasks: [{count: %d, gap: 80ms, runtime: 1m..1h}]}}", policy, tasks))
				b.ReportAllocs()
				for b.Loop() {
					b.ReportMetric(float64(simulate(b, e, delay.Fixed(delay.Study)).Moves), "moves")
				}
			})
		}
	}
}
