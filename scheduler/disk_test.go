package scheduler_test

import (
	"errors"
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy"
)

func TestReplacedDiskIsBelievedOnlyIfItKeepsReporting(t *testing.T) {
	rules, err := policy.New("fcfs", policy.Options{})
	if err != nil {
		t.Fatal(err)
	}
	core := scheduler.NewCore(scheduler.NewState(), rules)
	core.Step(0, &scheduler.DefinePool{PoolSpec: scheduler.PoolSpec{ID: scheduler.Private, Lease: time.Second}})
	// Each report finds the lease of the last one run out.
	var now scheduler.Time
	hear := func(disk string, asked time.Duration) error {
		now = now.Add(time.Minute)
		core.Step(now)
		heard := &scheduler.Heard{Report: &scheduler.Report{
			Node: "a", Pool: scheduler.Private, Boot: scheduler.Boot{Disk: disk, Life: 1}, Asked: scheduler.Time(asked),
			Host: scheduler.Host{Capacity: scheduler.Resources{Cores: 1}, Speed: 1},
		}}
		core.Step(now, heard)
		return heard.Err
	}
	for i, step := range []struct {
		disk  string
		asked time.Duration
		want  error
	}{
		{"old", 0, nil}, {"new", 0, nil},
		{"old", time.Second, scheduler.ErrStale}, {"old", 2 * time.Second, scheduler.ErrStale}, {"old", 5 * time.Second, nil},
	} {
		if err := hear(step.disk, step.asked); !errors.Is(err, step.want) {
			t.Errorf("report %d: got %v, want %v", i+1, err, step.want)
		}
	}
}
