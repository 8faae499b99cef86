package scheduler

import "time"

// Report is everything that a node has to say. Each one also asks for a renewal
// of its lease. What it says of a run stays true, so reports may be lost,
// repeated or reordered.
type Report struct {
	Node NodeID `json:"node"`
	Pool PoolID `json:"pool"`
	Boot Boot   `json:"boot"`
	Host Host   `json:"host"`
	// Address is where the node takes transfers.
	Address string `json:"address,omitempty"`
	// Asked is the node's own clock, which the answer echoes.
	Asked Time `json:"asked_ns"`
	// Term is that of the scheduler that last renewed the lease.
	Term uint64 `json:"term"`
	// Unfit is why the node may not join, if its set-up has failed. A VM is then given up.
	Unfit string `json:"unfit,omitempty"`
	// Notice is why the node is about to go, if it is. It is then drained.
	Notice string      `json:"notice,omitempty"`
	Runs   []RunReport `json:"runs,omitempty"`
	// Trouble is why the node can start no task for now, if it cannot.
	Trouble string `json:"trouble,omitempty"`
	// Measures is nil unless the orders ask for them.
	Measures *Measures `json:"measures,omitempty"`
}

// RunState is what a node says of a run.
type RunState string

// The states that a node reports.
const (
	// RunPreparing has not got the task's state yet.
	RunPreparing RunState = "preparing"
	// RunRestoring has the state for good, and is not running yet.
	RunRestoring RunState = "restoring"
	// RunRunning has run, and may be paused or frozen now.
	RunRunning RunState = "running"
	// RunExited has ended by itself or by cancellation, and delivered its results.
	RunExited RunState = "exited"
	// RunParked has left the checkpoint Saved and ended.
	RunParked RunState = "parked"
	// RunReleased has moved away, and left nothing here.
	RunReleased RunState = "released"
	// RunDead has no process and never will have. From the destination of a
	// grant, this is the answer "no".
	RunDead RunState = "dead"
	// RunUnfit is RunDead for a reason that will not pass, such as a missing
	// shared directory.
	RunUnfit RunState = "unfit"
)

// RunReport is what a node says of one run.
type RunReport struct {
	RunID
	State RunState `json:"state"`
	// Why explains RunDead, RunUnfit, FailedMove or FailedPark.
	Why string `json:"why,omitempty"`
	// From is the checkpoint that the run continued from.
	From *GenerationID `json:"from,omitempty"`
	Exit *Exit         `json:"exit,omitempty"`
	// FailedMove is the epoch of a grant whose last frame will never be sent.
	FailedMove Epoch `json:"failed_move,omitempty"`
	// FailedPark is the number of a park order that it could not carry out.
	FailedPark int `json:"failed_park,omitempty"`
	// Figures describes the move that took the task away.
	Figures *MoveFigures `json:"figures,omitempty"`
	// WantsKeeper asks for a node to send checkpoints to.
	WantsKeeper bool `json:"wants_keeper,omitempty"`
	// FailedKeeper could not take its latest checkpoint.
	FailedKeeper NodeID `json:"failed_keeper,omitempty"`
	// Saved is its newest checkpoint.
	Saved *Generation `json:"saved,omitempty"`
}

// Limit names a limit that ended a task.
type Limit string

// The limits that a node enforces.
const (
	TimeLimit   Limit = "time"
	MemoryLimit Limit = "memory"
)

// Exit is how a task's process ended.
type Exit struct {
	// Code is the exit status, or 128 plus the signal that killed it.
	Code  int   `json:"code"`
	Limit Limit `json:"limit,omitempty"`
	// Error fails the task whatever its status: a command that could not start,
	// or an output that is missing.
	Error string `json:"error,omitempty"`
	// Ran is how long the run's process ran, by its node's clock.
	Ran time.Duration `json:"ran_ns"`
}
