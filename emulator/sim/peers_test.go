package sim_test

import (
	"testing"

	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/scenario"
)

func TestTasksTravelThroughAFullClusterToOneWithRoom(t *testing.T) {
	variants, err := scenario.ParseVariants([]byte(`
policy: p2p
private: 1
public: 0
peers: {a: [b], b: [a, c], c: [b]}
workload:
  tasks:
    - {cluster: b, runtime: 1h}
    - {cluster: a, runtime: 1h}
    - {cluster: a, submit: 100s, runtime: 10m}
`))
	if err != nil {
		t.Fatal(err)
	}
	got := simulate(t, resolve(t, variants[0].Scenario), delay.Fixed(0))
	if got.Tasks != 3 || got.Completed != 3 || got.Unfinished != 0 || got.Forwards != 2 || got.MaxWait != 0 || got.PrivateNodes != 3 || got.Makespan != 3600 {
		t.Errorf("%+v", got)
	}
}
