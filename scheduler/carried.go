package scheduler

// Carried stands in a history for what has been pruned from it of one pool.
type Carried struct {
	Pool PoolID `json:"pool"`
	// Serial is that of the latest VM that was pruned.
	Serial int `json:"serial,omitempty"`
	// Spent is the cost of those VMs, and of the moves of forgotten tasks.
	Spent float64 `json:"spent,omitempty"`
}

func (c *Carried) apply(s *State, _ Time) {
	pool := s.Pool(c.Pool)
	assert(pool != nil, "the pool is not defined")
	pool.serial, pool.settled = max(pool.serial, c.Serial), pool.settled+c.Spent
}
