package simulation

import (
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// submitGang submits a gang or, now and then, a task that competes with them.
func (w *world) submitGang() {
	if w.IntN(4) == 0 {
		w.submit()
		return
	}
	spec := &scheduler.Spec{
		Needs: scheduler.Resources{Cores: 1}, Mode: scheduler.Live, Every: pick(w, 0, time.Second), Retries: w.IntN(2),
		OnNodeLoss: pick(w, scheduler.Resume, scheduler.Restart, scheduler.Wait),
		Gang:       &scheduler.GangSpec{Size: 1 + w.IntN(3), Coupling: pick(w, scheduler.Tight, scheduler.Movable, scheduler.Loose)},
	}
	spec.Gang.Spread = spec.Gang.Size < 3 && w.IntN(2) == 0
	event := &scheduler.Submit{Spec: spec}
	w.server.step(func() {
		for rank := range scheduler.TaskID(spec.Gang.Size) {
			w.work[event.ID+1+rank] = w.upTo(10 * time.Second)
		}
	}, event)
}

// checkAttempts requires that no process of a coupled gang runs beside one of another attempt.
func (w *world) checkAttempts(p *process) {
	if p.roster == nil || w.server.committed.Task(p.id.Task).Gang.Coupling == scheduler.Loose {
		return
	}
	for _, h := range w.hosts {
		for _, other := range h.processes {
			mixed := other.roster != nil && other.roster.Gang == p.roster.Gang && other.roster.Attempt != p.roster.Attempt
			w.require(!mixed || !other.executing(), "%s of attempt %d runs beside %s of another", p.id, p.roster.Attempt, other.id)
		}
	}
}

// checkGangs requires of a committed state that a gang is placed whole, and that
// a coupled one never succeeds in part unless a user has cancelled it.
func (s *server) checkGangs(records []scheduler.Record) {
	for _, record := range records {
		t := s.committed.Task(record.Task())
		if t == nil || !t.Gang.United() {
			continue
		}
		for _, member := range t.Gang.Tasks {
			switch c := record.Change.(type) {
			case *scheduler.Assigned:
				s.require(t.Run == nil || member.Run != nil, "task %d is placed without task %d", t.ID, member.ID)
			case *scheduler.Finished:
				whole := member.End != nil && member.End.Outcome == scheduler.Succeeded
				s.require(c.Outcome != scheduler.Succeeded || whole, "task %d succeeds without task %d", t.ID, member.ID)
			}
		}
	}
}

func TestGangsKeepTogetherThroughFaults(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	eachSeed(t, func(w *world) string {
		w.workload = w.submitGang
		if w.IntN(2) == 0 {
			w.server.usePolicy("swap:every=1s")
		}
		failure := w.run(12)
		for _, record := range w.server.history {
			seen[record.Kind()]++
			if c, ok := record.Change.(*scheduler.Interrupted); ok {
				seen[string(c.Cause)]++
			}
		}
		return failure
	})
	for _, kind := range []string{"gang-stopped", "rolled-back", "retried", "spare-held", "move-committed", "cancel-requested"} {
		if seen[kind] == 0 && *replay == 0 {
			t.Errorf("no seed led to a %s", kind)
		}
	}
}
