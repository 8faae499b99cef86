package policy

import (
	"fmt"
	"slices"

	"github.com/drover-sched/drover/scheduler"
)

func useSwap(s *Setup) {
	s.Rebalance = &swapper{
		watcher: newWatcher(s, leadsMovableGang),
		spares:  s.Int("spares", 1, 1, scheduler.MaxGangSize, "how many spare places each movable gang holds"),
	}
}

func leadsMovableGang(t *scheduler.Task) bool {
	return t.Gang != nil && t.Gang.Coupling == scheduler.Movable && t == t.Gang.Tasks[0]
}

// swapper gives each movable gang spares, and exchanges its slowest members for them.
type swapper struct {
	watcher
	spares  int
	leaving []*scheduler.Run // were swapped out, and their room is not a spare yet
}

func (s *swapper) Rebalance(r *scheduler.Round) {
	for run := range r.Begun() {
		if t := run.Task; t.Gang != nil && t.Moves == 0 && leadsMovableGang(t.Gang.Tasks[0]) {
			s.holdSpares(r, lockstep(t, r.Now()))
		}
	}
	if !s.due(r) {
		return
	}
	s.leaving = slices.DeleteFunc(s.leaving, func(run *scheduler.Run) bool {
		return run.Node.Run(run.ID) == nil || (run.Stage != scheduler.Leaving && run.Task.Move == nil)
	})
	for t := range s.running.tasks() {
		if members := lockstep(t, r.Now()); members != nil {
			s.holdSpares(r, members)
			s.swap(r, members)
		}
	}
}

func (s *swapper) holdSpares(r *scheduler.Round, members []*scheduler.Task) {
	if members == nil {
		return
	}
	gang := members[0].Gang
	lacking := s.spares - len(gang.Spares)
	if lacking <= 0 || slices.ContainsFunc(s.leaving, func(run *scheduler.Run) bool { return run.Task.Gang == gang }) {
		return
	}
	for _, n := range fastestRoom(r, members, lacking) {
		r.HoldSpare(gang, n)
	}
}

// swap exchanges as many of the slowest members for the fastest spares as ends the gang soonest.
func (s *swapper) swap(r *scheduler.Round, members []*scheduler.Task) {
	spares := slices.SortedStableFunc(slices.Values(members[0].Gang.Spares), func(a, b *scheduler.Run) int { return fasterFirst(a.Node, b.Node) })
	slowest := slices.SortedStableFunc(slices.Values(members), func(a, b *scheduler.Task) int { return fasterFirst(b.Run.Node, a.Run.Node) })
	work := 0.0
	for _, t := range members {
		work = max(work, workLeft(t))
	}
	stay := work / slowest[0].Run.Node.ObservedSpeed()
	best, soonest, cost := 0, stay, 0.0
	for k := 1; k <= min(len(spares), len(slowest)); k++ {
		speed := spares[k-1].Node.ObservedSpeed()
		if k < len(slowest) {
			speed = min(speed, slowest[k].Run.Node.ObservedSpeed())
		}
		cost += s.moveCost(slowest[k-1])
		if ends := work/speed + cost; ends < soonest-1e-6 {
			best, soonest = k, ends
		}
	}
	for i, t := range slowest[:best] {
		why := fmt.Sprintf("its node held its gang back, which should end in %s after %d of its members have moved instead of %s", roughly(soonest), best, roughly(stay))
		if source := t.Run; r.Swap(t, spares[i], why) {
			s.leaving = append(s.leaving, source)
		}
	}
}
