package scheduler

// Core turns events into changes. It owns a working State, which runs ahead of
// the journal, and what a new leader can do without: indexes and lease timers.
type Core struct {
	state  *State
	policy Policy
	round  *Round
	now    Time
	out    []Record
	wake   Time

	queue       line
	queuedCores int
	// misfits holds the waiting tasks that no node or pool could run even if it
	// were empty. They block nobody, and are queued again when a node comes.
	misfits []*Task
	// shape counts the changes that can make a task fit or cease to fit.
	shape uint64
	// ended holds each task, and the first of each array, that has ended and is not forgotten.
	ended []*Task

	leases     map[*Node]Time // when each node's tasks may restart elsewhere
	nextExpiry Time
	draining   []*Node
	health     health

	neighbours []*Neighbour
	advertised bool // in this step
}

// NewCore returns a core that continues from a state, and takes it over.
func NewCore(state *State, policy Policy) *Core {
	c := &Core{
		state: state, policy: policy, shape: 1,
		queue:  newLine(),
		leases: map[*Node]Time{},
		health: newHealth(),
	}
	c.round = &Round{c}
	for _, t := range state.Tasks() {
		c.requeue(t)
		if t.End != nil && (t.Array == nil || t == t.Array.Tasks[0]) {
			c.noteEnded(t)
		}
	}
	for _, n := range state.Nodes() {
		if n.Closed != nil && n.Closed.Drain {
			c.draining = append(c.draining, n)
		}
	}
	return c
}

// State returns the working state.
func (c *Core) State() *State { return c.state }

// Step takes in the events of one instant, decides, and returns the changes to
// commit. The slice is valid until the next step. Time never goes back.
func (c *Core) Step(now Time, events ...Event) []Record {
	c.now, c.out, c.wake = max(c.now, now), c.out[:0], 0
	for _, event := range events {
		event.handle(c)
	}
	c.expireLeases()

	c.drainNodes()
	c.policy.Order.Dispatch(c.round)
	if c.policy.Rebalance != nil {
		c.policy.Rebalance.Rebalance(c.round)
	}
	if c.policy.Forward != nil {
		c.policy.Forward.Forward(c.round)
		c.advertised = false
	}
	for _, pool := range c.state.pools {
		c.tend(pool)
	}
	return c.out
}

// Wake returns when a policy or pool next wants a step although nothing has
// happened, or 0. A cluster with leases is stepped several times a lease as well.
func (c *Core) Wake() Time { return c.wake }

func (c *Core) wakeAt(t Time) {
	if t > c.now && (c.wake == 0 || t < c.wake) {
		c.wake = t
	}
}

// emit applies a change at once, so that no later decision promises the same room.
func (c *Core) emit(change Change) {
	record := Record{At: c.now, Change: change}
	c.state.Apply(record)
	c.out = append(c.out, record)
	for _, watch := range c.policy.Watchers {
		watch(record)
	}
}
