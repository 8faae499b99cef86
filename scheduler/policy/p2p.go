package policy

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

func useP2P(s *Setup) {
	p := &p2p{
		hops:  s.Int("hops", scheduler.MaxHops, 0, scheduler.MaxHops, "how often one task may be forwarded"),
		drops: s.Choice("full", "what becomes of a task that has nowhere to go", "queue", "reject") == "reject",
	}
	if s.Choice("to", "the neighbour with the most room nearby, or any as a baseline", "best", "random") == "random" {
		p.random = rand.New(rand.NewPCG(s.Seed, 0))
	}
	s.Forward = p
}

// p2p sends a task that cannot start here to the neighbour behind which lies the most room.
type p2p struct {
	hops   int
	drops  bool
	random *rand.Rand // nil unless neighbours are drawn
}

// Forward looks at the whole queue only when a neighbour has had news.
func (p *p2p) Forward(r *scheduler.Round) {
	neighbours, news := r.Neighbours()
	if news || p.drops {
		for t := range r.Waiting() {
			p.offer(r, t, neighbours)
		}
		return
	}
	for _, record := range r.Changes() {
		switch record.Change.(type) {
		case *scheduler.Submitted, *scheduler.Returned:
			for _, t := range r.State().Named(record.Task()) {
				p.offer(r, t, neighbours)
			}
		}
	}
}

func (p *p2p) offer(r *scheduler.Round, t *scheduler.Task, neighbours []*scheduler.Neighbour) {
	var best *scheduler.Neighbour
	var highest float64
	for _, n := range neighbours {
		if len(t.Spec.Route) < p.hops && t.MayVisit(n.Cluster) {
			if score := p.score(t, n); score > highest {
				best, highest = n, score
			}
		}
	}
	switch {
	case best != nil:
		free := best.Free()
		r.Forward(t, best, fmt.Sprintf("it could not start here, and %s had %d free cores with %d more behind it", best.Name, free[0], free[1]+free[2]))
	case p.drops && t.LastEpoch == 0:
		r.Reject(t, "it could not start here, and no peer cluster could take it")
	}
}

// score halves the worth of room with each hop, and discounts it by the time that
// the inputs would travel. A task with no estimate is taken to run for an hour.
func (p *p2p) score(t *scheduler.Task, n *scheduler.Neighbour) float64 {
	if p.random != nil {
		return 1 - p.random.Float64()
	}
	free := n.Free()
	if free[0]+free[1]+free[2] < t.Spec.Needs.Cores {
		return 0
	}
	var transfer float64
	if n.LinkRate > 0 {
		transfer = float64(t.Spec.InputBytes) / n.LinkRate
	}
	runtime := declared(t, time.Hour)
	return (float64(free[0]) + float64(free[1])/2 + float64(free[2])/4) / (1 + transfer/runtime.Seconds())
}
