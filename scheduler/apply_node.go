package scheduler

import (
	"cmp"
	"slices"
)

func (c *NodeJoined) apply(s *State, at Time) {
	n, pool := s.nodes[c.Node], s.Pool(c.Pool)
	switch {
	case n == nil:
		n = &Node{ID: c.Node, Since: at}
		s.nodes[c.Node] = n
		pool.add(n)
	case n.Pool != pool:
		n.Pool.remove(n)
		pool.add(n)
	}
	if n.State == Booting {
		pool.failures, pool.Failure, pool.RetryAt = 0, "", 0
	}
	if n.State == Down {
		n.downtime += at.Sub(n.lostAt)
	}
	if n.Boot.Disk != c.Boot.Disk {
		s.dropKept(n)
		if n.Boot.Disk != "" {
			n.replaced, n.doubted = append(n.replaced, n.Boot), doubt{}
		}
	}
	s.alter(n, func() {
		if n.Closed != nil && n.Closed.ThisBoot && n.Boot != c.Boot {
			n.Closed = nil
		}
		n.Free, n.FreedAt = n.Free.Plus(c.Host.Capacity).Minus(n.Capacity), at
		n.Host, n.Boot, n.Address, n.State, n.Suspect = c.Host, c.Boot, c.Address, Ready, false
	})
	s.reorder(n)
	for _, t := range n.kept {
		s.touch(t) // its address may be new
	}
	for _, run := range n.Runs {
		if run.Task.Gang != nil {
			s.placed(run.Task)
		}
	}
}

func (c *NodeLost) apply(s *State, at Time) {
	n := s.nodes[c.Node]
	s.alter(n, func() { n.State = Down })
	n.Losses, n.Faults, n.lostAt = n.Losses+1, min(n.Faults+1, MaxFaults), at
}

func (c *NodeSuspected) apply(s *State, _ Time) {
	n := s.nodes[c.Node]
	s.alter(n, func() { n.Suspect = c.Suspect })
}

func (c *NodeClosed) apply(s *State, _ Time) {
	n := s.nodes[c.Node]
	s.alter(n, func() { n.Closed = c })
}

func (c *NodeOpened) apply(s *State, at Time) {
	n := s.nodes[c.Node]
	s.alter(n, func() { n.Closed, n.FreedAt = nil, at })
}

func (c *PoolDefined) apply(s *State, _ Time) {
	pool := s.Pool(c.ID)
	if pool == nil {
		pool = &Pool{}
		s.pools = append(s.pools, pool)
	}
	pool.PoolSpec = c.PoolSpec
	slices.SortStableFunc(s.pools, func(a, b *Pool) int { return cmp.Compare(a.dearness(), b.dearness()) })
}

// dearness orders pools by what an hour of work costs in them.
func (p *Pool) dearness() float64 {
	switch {
	case !p.Rented:
		return -1
	case p.Price == nil || p.VMs == nil:
		return 0
	}
	return p.Price.PerHour / (float64(p.VMs.Host.Capacity.Cores) * p.VMs.Host.Speed)
}

func (c *VMRequested) apply(s *State, at Time) {
	assert(s.nodes[c.Node] == nil, "the name is taken")
	pool := s.Pool(c.Pool)
	host := pool.VMs.Host
	n := &Node{ID: c.Node, Host: host, Free: host.Capacity, State: Booting, Leased: true, Since: at, FreedAt: at}
	s.nodes[c.Node] = n
	pool.add(n)
	pool.Leased++
	pool.serial = c.Serial
}

func (c *VMDismissed) apply(s *State, at Time) {
	n := s.nodes[c.Node]
	s.alter(n, func() { n.State = Releasing })
	s.dropKept(n)
	// VMs that were asked for together and fail together count as one failure.
	if pool := n.Pool; c.Failed && at >= pool.RetryAt {
		pool.failures++
		pool.Failure, pool.RetryAt = c.Why, at.Add(backoff(pool.failures))
	}
}

func (c *VMReleased) apply(s *State, at Time) {
	n := s.nodes[c.Node]
	assert(n.State == Releasing && len(n.Runs) == 0, "the VM is still in use")
	if !c.Unbilled {
		n.Pool.settled += n.Pool.rent(n, at)
	}
	n.Pool.Leased--
	n.Pool.remove(n)
	delete(s.nodes, c.Node)
	s.latest = nil
}

func (c *LeaderElected) apply(s *State, _ Time) { s.Term = c.Term }

func (c *LeasesExtended) apply(s *State, at Time) {
	s.leasesUntil, s.leasesTerm = at.Add(c.For), s.Term
}
