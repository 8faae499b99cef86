package scheduler

import (
	"slices"
	"time"
)

// Outcome is how a task ended. Each task gets exactly one.
type Outcome string

// The outcomes.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	TimedOut  Outcome = "timed-out"
	Cancelled Outcome = "cancelled"
	// Rejected is a task that a policy turned away.
	Rejected Outcome = "rejected"
)

// Task is a submitted task. Like everything reached from a State, it is read-only.
type Task struct {
	ID   TaskID
	Spec *Spec
	// Array and Member are nil for a task that was submitted alone.
	Array  *Array
	Member *Member
	// Gang is nil unless its array is one.
	Gang *Gang

	SubmittedAt Time
	// QueuedAt is when the present or latest wait began, and Waited sums the
	// waits that have ended.
	QueuedAt Time
	Waited   time.Duration
	// Worked sums the running time of the runs that have ended.
	Worked time.Duration

	// Run owns the task. It is nil while the task waits and after it has ended.
	Run *Run
	// Move is the open grant. While there is one, the task starts nowhere else.
	Move      *Move
	LastEpoch Epoch
	// Booking is the latest that it was given, under a policy that books.
	Booking *Booking
	// Away is non-nil if a peer cluster has it, or had it when it ended.
	Away *Handover
	// Checkpoints holds the last two good generations, newest first.
	Checkpoints []Generation
	// Log lists the pieces of the task's log in order.
	Log []LogPart

	Moves, Parks, Failures int
	// LastMove is what was measured of its latest move, if it has had one.
	LastMove *MoveFigures
	// Why is the reason given for the latest decision about the task.
	Why        string
	Cancelling bool
	// End is nil until the task has its outcome.
	End     *Finished
	EndedAt Time

	interruption *Interrupted // why the last run ended, until the next is assigned
	stranded     *Run         // frozen on a lost node, and still the newest state
	avoid        []nodeLife   // found themselves unfit for it
	refusedBy    []ClusterID
	holdings     int // runs that hold room, which may outlast the outcome
	unmet        int // dependencies that have yet to succeed
	dependents   []*Task
	keepers      []*Node // have or may soon have one of its checkpoints
	heirOf       *Task   // the task that is being parked to make room for this one
	parkOrders   int
	cancelWhy    string
	queueing     queueing
	overstays    int  // runs that were killed at their first stop, for outliving the grace
	setbacks     int  // moves and parks in a row that failed
	settleUntil  Time // after a setback, it is not moved or parked sooner
	pinnedUntil  Time
	onePart      [1]LogPart // backs Log, since most tasks have one run
}

// LogPart is what one run wrote to a task's log.
type LogPart struct {
	Epoch Epoch
	// Cut says that only the first Bytes count, since the task went back to a
	// checkpoint and will write the rest again.
	Cut   bool
	Bytes int64
}

// Status returns the task's state as users see it: its outcome, or pending,
// parked, forwarded, starting, running, moving or stopping.
func (t *Task) Status() string {
	switch {
	case t.End != nil:
		return string(t.End.Outcome)
	case t.Move != nil:
		return "moving"
	case t.Away != nil:
		return "forwarded"
	case t.Run == nil && t.interruption != nil && t.interruption.Cause == WasParked:
		return "parked"
	case t.Run == nil:
		return "pending"
	case t.Cancelling || t.Run.Parking || t.Gang.stopping():
		return "stopping"
	case t.Run.Stage == Starting:
		return "starting"
	}
	return "running"
}

// Work returns how long the task has run so far, on all nodes.
func (t *Task) Work(now Time) time.Duration {
	if t.Run == nil || t.Run.Stage != Running {
		return t.Worked
	}
	return t.Worked + now.Sub(t.Run.StartedAt)
}

// Movable reports whether a policy may move or park the task now.
func (t *Task) Movable(now Time) bool {
	return t.canLeave(now) && now >= t.pinnedUntil
}

func (t *Task) canLeave(now Time) bool {
	return t.Spec.CanMove() && t.settled() && now >= t.settleUntil
}

// settled reports whether the task is running and nothing else is under way.
func (t *Task) settled() bool {
	return t.Run != nil && t.Run.Stage == Running && t.Move == nil && !t.Run.Parking && !t.Cancelling &&
		t.Run.exit == nil && !t.Gang.stopping()
}

// Queued reports whether the task lacks nothing but room.
func (t *Task) Queued() bool {
	return t.End == nil && t.Run == nil && t.Move == nil && !t.Cancelling && t.unmet == 0 && t.heirOf == nil && t.Away == nil &&
		(!t.Gang.United() || (t == t.Gang.Tasks[0] && t.Gang.waiting()))
}

func (t *Task) nextRun() RunID { return RunID{t.ID, t.LastEpoch + 1} }

// shuns reports whether a VM of the pool has found itself unfit for the task.
func (t *Task) shuns(p *Pool) bool {
	return slices.ContainsFunc(t.avoid, func(n nodeLife) bool { return n.Leased && n.Pool == p })
}

// Array is a set of tasks that were submitted as one. Their ids follow its own.
type Array struct {
	ID          TaskID
	Tasks       []*Task
	MaxFailures int
	// Ended counts the tasks that have an outcome, Succeeded and Failed those
	// with a good and a bad one. Cancelled tasks are neither.
	Ended, Succeeded, Failed int

	dependents []*Task
}

// Stage is how far a run has come.
type Stage uint8

// The stages of a run.
const (
	// Incoming is the destination of an open grant.
	Incoming Stage = iota
	// Starting owns the task, and is booting, starting or restoring.
	Starting
	// Running has been seen running.
	Running
	// Leaving is the source of a committed move. It holds its room until its
	// process is gone and its log is delivered.
	Leaving
	// Spare has no process. It holds room for a gang.
	Spare
)

// Run is one stay of a task on one node.
type Run struct {
	ID    RunID
	Task  *Task
	Place Placement
	// Node is the lead of Place.
	Node *Node
	// Devices are the numbers of the GPUs that it holds.
	Devices    []int
	Stage      Stage
	AssignedAt Time
	StartedAt  Time
	// Parking says that it was told to checkpoint and leave.
	Parking bool
	// Keeper takes its checkpoints, once it has asked for one.
	Keeper NodeID
	// Every is the computing time until its next checkpoint; 0 takes none.
	Every time.Duration
	// Progress is the latest that its node has measured, or nil.
	Progress *Progress

	timeLeft time.Duration
	restore  []Generation // what it may start from, newest first
	moved    bool         // its state comes from a move
	heir     *Task        // waits for this run's room
	exit     *Exit        // of a member that waits for the rest of its gang
	swapped  bool         // its room is to become a spare
}

// Move is a grant: the task may pass from its run to To.
type Move struct {
	To        *Run
	GrantedAt Time
	// Recalled says that the destination is to give up unless it already runs the task.
	Recalled bool

	saveFirst bool // it waits for a checkpoint on a third node
	why       string
}

// MovePhase names a step of a move on the nodes.
type MovePhase string

// The phases of a move, in order.
const (
	PhasePrepare  MovePhase = "prepare"
	PhasePrecopy  MovePhase = "precopy"
	PhasePause    MovePhase = "pause"
	PhaseTransfer MovePhase = "transfer"
	PhaseResume   MovePhase = "resume"
)

// MoveFigures is what the nodes measured of a move.
type MoveFigures struct {
	Tracker    string  `json:"tracker,omitempty"`
	StateBytes int64   `json:"state_bytes"`
	SentBytes  int64   `json:"sent_bytes"`
	DirtyRate  float64 `json:"dirty_bytes_per_s"`
	LinkRate   float64 `json:"link_bytes_per_s"`
	Rounds     int     `json:"rounds"`

	Prepare  time.Duration `json:"prepare_ns"`
	Precopy  time.Duration `json:"precopy_ns"`
	Pause    time.Duration `json:"pause_ns"`
	Transfer time.Duration `json:"transfer_ns"`
	Resume   time.Duration `json:"resume_ns"`
	// Downtime runs from the task's last step on the source to its first on the
	// destination. Between hosts with two clocks it is the source's upper bound.
	Downtime time.Duration `json:"downtime_ns"`
}
