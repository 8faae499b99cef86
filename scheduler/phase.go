package scheduler

import "strings"

// Phase is a point in a move or checkpoint at which a fault can be made to strike.
type Phase string

// The points of a move and of a checkpoint.
const (
	AtGrant    Phase = "move.grant"    // the source has its order, and has not connected
	AtPrepare  Phase = "move.prepare"  // the destination has made the task's directory
	AtPrecopy  Phase = "move.precopy"  // the two are connected, and the task runs
	AtPause    Phase = "move.pause"    // the destination is ready, and the task about to stop
	AtTransfer Phase = "move.transfer" // the task is paused, and the last frame has not left
	AtResume   Phase = "move.resume"   // the last frame has arrived, and the task does not run yet
	AtCommit   Phase = "move.commit"   // the task runs on the destination, which has not reported
	AtRelease  Phase = "move.release"  // the move is committed, and the source still has its copy

	AtCheckpoint Phase = "checkpoint.begin"   // nothing has been sent
	AtCapture    Phase = "checkpoint.capture" // the task is paused, and the keeper has a part
	AtStored     Phase = "checkpoint.stored"  // the keeper has it all, and the scheduler does not know
)

// Phases lists those of a move and then those of a checkpoint, in order.
var Phases = []Phase{AtGrant, AtPrepare, AtPrecopy, AtPause, AtTransfer, AtResume, AtCommit, AtRelease, AtCheckpoint, AtCapture, AtStored}

// OfMove tells the phases of a move from those of a checkpoint.
func (p Phase) OfMove() bool { return strings.HasPrefix(string(p), "move.") }
