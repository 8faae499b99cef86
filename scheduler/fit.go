package scheduler

import (
	"iter"
	"slices"
)

// FirstFit places a task on the first of the nodes that has room for all of it.
// A task that may span takes the free cores of the first nodes, if no single
// one has enough, and a gang takes them in whole members. It returns nil if the task does not fit.
func FirstFit(t *Task, nodes iter.Seq[*Node]) Placement { return gather(t, nodes).whole() }

// FirstFit is [FirstFit] on the pool's nodes with room.
func (p *Pool) FirstFit(t *Task) Placement { return p.gather(t).whole() }

// gathering is a placement in the making, and what it still lacks.
type gathering struct {
	place Placement
	rest  Resources
}

func gather(t *Task, nodes iter.Seq[*Node]) gathering {
	g := gathering{rest: t.Needs()}
	nodes(func(n *Node) bool { return g.take(t, n) })
	return g
}

// gather runs for every start. It names its sequence, since an unknown one makes the loop allocate.
func (p *Pool) gather(t *Task) gathering {
	g := gathering{rest: t.Needs()}
	p.WithRoom()(func(n *Node) bool { return g.take(t, n) })
	return g
}

// take adds what a node can hold of the task, and reports whether to look further.
func (g *gathering) take(t *Task, n *Node) (more bool) {
	if !n.Suits(t) {
		return true
	}
	needs := t.Needs()
	if n.Free.Covers(needs) && t.Spec.Gang == nil {
		g.place, g.rest = Placement{{n.ID, needs}}, Resources{}
		return false
	}
	if part := t.Spec.part(g.rest, n.Free); part.Cores > 0 {
		g.place, g.rest = append(g.place, Share{n.ID, part}), g.rest.Minus(part)
	}
	// A later node may hold all of it, unless it is wider than they are.
	return g.rest.Cores > 0 || (needs.Cores <= n.Pool.widest && t.Spec.Gang == nil)
}

// whole returns the placement, or nil if it lacks something.
func (g gathering) whole() Placement {
	if g.rest.Cores > 0 {
		return nil
	}
	return g.place
}

// part returns how much of rest, the unplaced part of a task, fits in room. A
// task that spans spreads its memory evenly over its cores.
func (s *Spec) part(rest, room Resources) Resources {
	if s.Gang != nil {
		return s.Needs.Times(s.membersIn(rest, room))
	}
	if room.Covers(rest) {
		return rest
	}
	if !s.Span {
		return Resources{}
	}
	cores, perCore := min(room.Cores, rest.Cores-1), rest.Memory/int64(rest.Cores)
	if perCore > 0 {
		cores = int(min(int64(cores), room.Memory/perCore))
	}
	return Resources{Cores: cores, Memory: int64(cores) * perCore}
}

// CoresOn returns how many of a node's cores the run holds.
func (r *Run) CoresOn(n *Node) int {
	for _, share := range r.Place {
		if share.Node == n.ID {
			return share.Cores
		}
	}
	return 0
}

// WouldMakeRoom reports whether a task would fit in a run's pool if the run left.
func (s *State) WouldMakeRoom(r *Run, t *Task) bool {
	pool, rest := r.Node.Pool, t.Needs()
	if pool.FreeCores+r.Task.Spec.Needs.Cores < rest.Cores {
		return false
	}
	take := func(n *Node, room Resources) bool {
		if n.Open() && n.Suits(t) {
			rest = rest.Minus(t.Spec.part(rest, room))
		}
		return rest.Cores == 0
	}
	for _, share := range r.Place {
		if n := s.nodeOf(r, share); take(n, n.Free.Plus(share.Resources)) {
			return true
		}
	}
	for n := range pool.WithRoom() {
		if !slices.Contains(n.Runs, r) && take(n, n.Free) {
			return true
		}
	}
	return false
}

// vmsFor returns the shares of the new VMs that rest would need, or nil if the
// pool's VMs cannot hold it or limit of them are not enough.
func (p *Pool) vmsFor(spec *Spec, rest Resources, limit int) []Resources {
	if p.VMs == nil || p.VMs.Host.lacks(spec) != "" {
		return nil
	}
	var parts []Resources
	for rest.Cores > 0 {
		part := spec.part(rest, p.VMs.Host.Capacity)
		if part.Cores == 0 || len(parts) >= limit {
			return nil
		}
		parts, rest = append(parts, part), rest.Minus(part)
	}
	return parts
}

// couldRun reports whether some pool could run a task if nothing else ran.
func (s *State) couldRun(t *Task) bool {
	for _, pool := range s.pools {
		if t.Spec.Allows(pool.ID) && pool.couldRun(t) {
			return true
		}
	}
	return false
}

// worthWaiting is couldRun without the pools that have used up their spending
// cap. A task that only they could run must not hold up the queue.
func (s *State) worthWaiting(t *Task) bool {
	return slices.ContainsFunc(s.pools, func(pool *Pool) bool {
		return t.Spec.Allows(pool.ID) && pool.couldRun(t) && !pool.tooPoorFor(t)
	})
}

// tooPoorFor reports whether a pool has no node, and its cap rules out those that a task needs.
func (p *Pool) tooPoorFor(t *Task) bool {
	return p.VMs != nil && p.VMs.SpendingCap > 0 && p.filled.None() && p.cannotAfford(0, p.vmsLacking(t))
}

// vmsLacking returns how many VMs a task needs beside the pool's free room, and at least one.
func (p *Pool) vmsLacking(t *Task) int {
	return max(len(p.vmsFor(t.Spec, p.gather(t).rest, MaxCores)), 1)
}

func (p *Pool) couldRun(t *Task) bool {
	rest := t.Needs()
	for n := range p.Nodes() {
		if n.Open() && n.Suits(t) {
			if rest = rest.Minus(t.Spec.part(rest, n.Capacity)); rest.Cores == 0 {
				return true
			}
		}
	}
	// A task that one VM of a pool found itself unfit for would go through them all.
	return !t.shuns(p) && p.vmsFor(t.Spec, rest, p.headroom()) != nil
}
