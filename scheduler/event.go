package scheduler

import "time"

// Event is something that the scheduler has heard. Events are pointers, and the
// core writes its answer into those that are requests.
type Event interface {
	handle(c *Core)
}

// Lead begins a term. It is the first event of a core that has nodes with leases.
type Lead struct{}

// DefinePool adds a pool or replaces its description.
type DefinePool struct {
	PoolSpec
}

// Submit adds a task or an array. Its specs have passed Validate.
type Submit struct {
	Spec  *Spec
	Array *ArraySpec

	// ID or Err is the answer.
	ID  TaskID
	Err error
}

// Cancel ends a task or all tasks of an array.
type Cancel struct {
	ID TaskID

	Err error
}

// MoveTask moves a running task to a node that the user chose.
type MoveTask struct {
	Task TaskID
	To   NodeID

	// Epoch, that of the grant, or Err is the answer.
	Epoch Epoch
	Err   error
}

// Drain empties a node or, with Undo, lets it take tasks again.
type Drain struct {
	Node NodeID
	Undo bool

	Err error
}

// Heard is a node's report.
type Heard struct {
	*Report

	// Err is why the node is refused. Otherwise it is owed a renewal.
	Err error
}

// Gossip says whether one life of an agent seems dead.
type Gossip struct {
	Node NodeID
	Boot Boot
	Dead bool
}

// VMFailed says that a provider could not make a VM. It may exist all the same.
type VMFailed struct {
	Node NodeID
	Why  string
}

// VMGone says that a provider does not have a VM, which proves its tasks dead.
type VMGone struct {
	Node NodeID
	// NeverMade says that it never had it.
	NeverMade bool
}

// ExtendLeases precedes the clean stop of a lone server.
type ExtendLeases struct {
	For time.Duration
}

// Forget drops the tasks and arrays that ended before a time.
type Forget struct {
	Before Time

	// Kept is the answer: how many tasks that have ended it had to look at and keep.
	Kept int
}
