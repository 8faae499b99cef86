package scheduler

import "time"

// Policy is a choice for each role. Policies read the state and propose through
// a Round; none can oversubscribe a node or see a task's true runtime.
type Policy struct {
	Order QueuePolicy
	Place PlacePolicy
	// Rebalance is nil if running tasks are left where they are.
	Rebalance RebalancePolicy
	// Scale is nil if a VM is leased for the task that needs it.
	Scale      ScalePolicy
	Checkpoint CheckpointPolicy
	// Refuge, if set, places the tasks and gangs that have lost a node.
	Refuge PlacePolicy
	// Measure is how often nodes are to report load and progress; 0 is never.
	Measure time.Duration
	// Forward is nil if tasks stay in this cluster.
	Forward ForwardPolicy
	// Watchers hear of each change once it is applied, whichever role has caused it.
	Watchers []func(Record)
	// Books says that Order keeps a calendar, and so honours each task's Window.
	Books bool
}

// QueuePolicy decides which waiting task starts next, and whether it rents.
type QueuePolicy interface {
	// Rank orders the queue within a priority, lowest first and then by id. It
	// is asked once, when a task enters the queue.
	Rank(t *Task) int64
	// Dispatch starts what should start now.
	Dispatch(r *Round)
}

// PlacePolicy chooses nodes.
type PlacePolicy interface {
	// Pick returns room for the task among the pool's nodes, or nil. Gangs
	// take the first nodes that have room, without it.
	Pick(t *Task, pool *Pool) Placement
}

// RebalancePolicy moves running tasks. It is asked after the queue has been served.
type RebalancePolicy interface {
	Rebalance(r *Round)
}
