package compare

import (
	"fmt"
	"testing"

	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/scheduler"
)

func TestPoolMetricsOfOneFailure(t *testing.T) {
	for recovery, want := range map[string]string{"wait": "140 0.3571 140 10", "restart": "160 0.4375 80 10", "resume": "120 0.4167 60 10"} {
		variants, err := scenario.ParseVariants([]byte(`{policy: pool, private: 0, pools: [{name: public, cores: 10, max: 2, boot_time: 10s}],
			faults: [{kind: freeze, at: 50s, for: 30s}], checkpoints: {cost: 0s}, workload: {on_node_loss: ` + recovery + `, tasks: [{runtime: 100s}]}}`))
		if err != nil {
			t.Fatal(err)
		}
		run := &Run{}
		if run.Experiment, err = variants[0].Resolve(); err != nil {
			t.Fatal(err)
		}
		run.Result, err = sim.Run(t.Context(), run.Experiment, delay.Fixed(0), func(r scheduler.Record) { run.History = append(run.History, r) })
		if got := fmt.Sprintf("%g %.4f %g %g", run.Makespan, cscu(run), vmlt(run), mjwt(run)); err != nil || got != want {
			t.Errorf("%s: finish, CSCU, VMLT and MJWT are %s, want %s (%v)", recovery, got, want, err)
		}
	}
}
