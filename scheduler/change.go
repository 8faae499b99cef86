package scheduler

import "time"

// Change is a fact about the cluster. The journal, the history and the API all
// carry these, always as pointers.
type Change interface {
	apply(s *State, at Time)
}

// Submitted adds a task, or an array whose tasks take the ids after Task.
type Submitted struct {
	Task  TaskID     `json:"task"`
	Spec  *Spec      `json:"spec"`
	Array *ArraySpec `json:"array,omitempty"`
}

// Assigned gives a waiting task a run.
type Assigned struct {
	RunID
	Place Placement `json:"place"`
	Why   string    `json:"why"`
}

// Started says that a run's process is running.
type Started struct {
	RunID
	// From is the checkpoint that it continues from, if any.
	From *GenerationID `json:"from,omitempty"`
	// Every is the time until its first checkpoint, or 0.
	Every time.Duration `json:"every_ns,omitempty"`
}

// Cause is why a run ended without an outcome for its task.
type Cause string

// The causes of an interruption.
const (
	// LeaseEnded leaves the run frozen on its node, where it may be reclaimed.
	LeaseEnded Cause = "lease-ended"
	// Died is a run whose process or node is known to be gone.
	Died Cause = "died"
	// Unfit is a run that its node cannot start. The task avoids that node.
	Unfit Cause = "unfit"
	// Retried is a run that failed and used up one of the task's retries.
	Retried Cause = "retried"
	// WasParked is a run that left a checkpoint.
	WasParked Cause = "parked"
	// RolledBack is a run that was stopped because its gang had lost a member.
	RolledBack Cause = "rolled-back"
)

// Interrupted ends a run and sends its task back to the queue.
type Interrupted struct {
	RunID
	Cause Cause  `json:"cause"`
	Why   string `json:"why"`
}

// Reclaimed gives a task back to the run that was frozen when its lease ended.
// Nobody else has run it since.
type Reclaimed struct {
	RunID
}

// ShareLost takes from a run that spans nodes its share of one that is gone.
type ShareLost struct {
	RunID
	Node NodeID `json:"node"`
}

// CancelRequested tells a task that has a run or a grant to stop for good.
type CancelRequested struct {
	Task TaskID `json:"task"`
	Why  string `json:"why"`
}

// Finished records a task's outcome. The epoch is 0 if it had no run.
type Finished struct {
	RunID
	Outcome Outcome `json:"outcome"`
	Node    NodeID  `json:"node,omitempty"`
	Exit    *Exit   `json:"exit,omitempty"`
	Why     string  `json:"why,omitempty"`
}

// Forgotten drops a finished task or array.
type Forgotten struct {
	Task TaskID `json:"task"`
	// Last is the highest id that it used.
	Last TaskID `json:"last"`
}

// MoveGranted lets a task pass from its present run to the run RunID.
type MoveGranted struct {
	RunID
	From NodeID    `json:"from"`
	To   Placement `json:"to"`
	// RoomSince is when the destination last gained room.
	RoomSince Time `json:"room_since_ns"`
	// SaveFirst says that the destination keeps all of the task's checkpoints, so
	// that its loss would take task and checkpoints at once. The move begins once
	// another node has one.
	SaveFirst bool `json:"save_first,omitempty"`
	// Asked says that a user chose the destination, so policies leave the task there for a while.
	Asked bool   `json:"asked,omitempty"`
	Why   string `json:"why"`
}

// MoveRecalled asks the destination of a grant to answer now.
type MoveRecalled struct {
	RunID
	Why string `json:"why"`
}

// MoveCommitted makes the destination the task's owner.
type MoveCommitted struct {
	RunID
}

// MoveWithdrawn closes a grant whose destination will never run the task.
type MoveWithdrawn struct {
	RunID
	Why string `json:"why"`
}

// Released frees the room of the run that a committed move left behind.
type Released struct {
	RunID
	Node NodeID `json:"node"`
	// Figures is nil if the source died before it could tell.
	Figures *MoveFigures `json:"figures,omitempty"`
}

// ParkOrdered tells a run to leave a checkpoint and give up its room.
type ParkOrdered struct {
	RunID
	// For is the task that waits for that room, or 0.
	For TaskID `json:"for,omitempty"`
	Why string `json:"why"`
}

// ParkAbandoned says that a run could not leave a checkpoint, and runs on.
type ParkAbandoned struct {
	RunID
	Why string `json:"why"`
}

// KeeperChosen names the node that takes a run's checkpoints.
type KeeperChosen struct {
	RunID
	Keeper NodeID `json:"keeper"`
}

// CheckpointStored adds a task's newest generation.
type CheckpointStored struct {
	Generation
	// Every is the time until the next, or 0.
	Every time.Duration `json:"every_ns,omitempty"`
}

// NodeJoined says that an agent has come, restarted or come back.
type NodeJoined struct {
	Node    NodeID `json:"node"`
	Pool    PoolID `json:"pool"`
	Boot    Boot   `json:"boot"`
	Host    Host   `json:"host"`
	Address string `json:"address,omitempty"`
}

// NodeLost says that a node's lease has ended.
type NodeLost struct {
	Node NodeID `json:"node"`
	Why  string `json:"why"`
}

// NodeSuspected records whether gossip thinks a node dead.
type NodeSuspected struct {
	Node    NodeID `json:"node"`
	Suspect bool   `json:"suspect"`
}

// NodeClosed keeps new tasks off a node.
type NodeClosed struct {
	Node NodeID `json:"node"`
	// Drain also takes away the tasks that can leave.
	Drain bool `json:"drain,omitempty"`
	// ThisBoot reopens the node when its agent next starts.
	ThisBoot bool `json:"this_boot,omitempty"`
	// Passing reopens it when it reports no trouble any more.
	Passing bool   `json:"passing,omitempty"`
	Why     string `json:"why"`
}

// NodeOpened undoes NodeClosed.
type NodeOpened struct {
	Node NodeID `json:"node"`
}

// PoolDefined adds a pool or replaces its description.
type PoolDefined struct {
	PoolSpec
}

// VMRequested is the intent to lease a VM. It is journalled before the provider
// is called, and billing starts with it.
type VMRequested struct {
	Node NodeID `json:"node"`
	Pool PoolID `json:"pool"`
	// Serial counts the pool's requests.
	Serial int    `json:"serial"`
	Why    string `json:"why"`
}

// VMDismissed is the intent to release a VM.
type VMDismissed struct {
	Node NodeID `json:"node"`
	// Failed says that it never joined, so that its pool backs off.
	Failed bool   `json:"failed,omitempty"`
	Why    string `json:"why"`
}

// VMReleased says that the provider no longer has the VM.
type VMReleased struct {
	Node NodeID `json:"node"`
	// Unbilled says that the provider never had it.
	Unbilled bool `json:"unbilled,omitempty"`
}

// LeaderElected begins a scheduler's term.
type LeaderElected struct {
	Term uint64 `json:"term"`
}

// LeasesExtended lets every node run on, unheard, for this long.
type LeasesExtended struct {
	For time.Duration `json:"for_ns"`
}
