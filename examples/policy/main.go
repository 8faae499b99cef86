// Command policy is drover with one more policy. Copied into a module of your own,
// it is a whole drover: server, agent, emulator and simulator all know the policy.
package main

import (
	"time"

	"github.com/drover-sched/drover/cli"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy"
)

func main() {
	policy.Register(policy.Entry{
		Name: "shortest", Role: policy.Order, Summary: "when short tasks should go first",
		Use: func(s *policy.Setup) {
			s.Order = shortest{s.Order, s.Duration("unknown", time.Hour, "the estimate of a task that has none")}
		},
	})
	cli.Main()
}

// shortest ranks the queue by estimate, and leaves starting tasks to the order that it replaces.
type shortest struct {
	scheduler.QueuePolicy
	unknown time.Duration
}

func (s shortest) Rank(t *scheduler.Task) int64 {
	if t.Spec.Estimate == 0 {
		return int64(s.unknown)
	}
	return int64(t.Spec.Estimate)
}
