package actors

import (
	"time"

	"github.com/drover-sched/drover/agent"
	"github.com/drover-sched/drover/scheduler"
)

// measured carries what the host has measured beside the mailbox.
type measured struct{ *scheduler.Measures }

// gauge paces the measures that a policy asks for.
type gauge struct {
	busy bool
	last time.Time
}

// measure samples the host and its movable runs, twice as often as the scheduler
// looks, so that each of its looks finds news. Orders come several times a lease.
func (a *nodeActor) measure(every time.Duration) {
	if every == 0 || a.gauge.busy || time.Since(a.gauge.last) < every/2 {
		return
	}
	a.gauge = gauge{busy: true, last: time.Now()}
	var runs []*agent.Run
	for _, t := range a.tenants {
		if t.run.Order().Spec.CanMove() {
			runs = append(runs, t.run)
		}
	}
	go func() { a.self.send(measured{a.agent.Measure(runs)}) }()
}
