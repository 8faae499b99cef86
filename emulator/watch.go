package emulator

import (
	"context"

	"github.com/drover-sched/drover/emulator/dashboard"
	"github.com/drover-sched/drover/scheduler"
)

// A Watcher shows a replay from its first task on, until stop is called after its last.
type Watcher func(context.Context, dashboard.Source) (stop func(), err error)

// show hands the replay to the setting's watcher, if it has one.
func (r *replay) show(ctx context.Context) (stop func(), err error) {
	if r.cluster.watcher == nil {
		return func() {}, nil
	}
	return r.cluster.watcher(ctx, dashboard.Source{
		Client: r.cluster.Client, Title: "Emulation under " + r.Policy,
		Accounting: r.AccountOptions(scheduler.At(r.origin), r.Speedup), Faults: r.faults.List,
	})
}
