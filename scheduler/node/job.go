package node

import "github.com/drover-sched/drover/scheduler"

// Op is a kind of work on a run.
type Op string

// The kinds of work. A run has at most one job at a time.
const (
	none Op = ""
	// Start starts the process, from the order's newest good checkpoint if it lists any.
	Start Op = "start"
	// Receive takes the task from a move's source and runs it.
	Receive Op = "receive"
	// Send moves the task to the order's destination, and leaves it paused.
	Send Op = "send"
	// Resume continues a task that is paused, and Thaw one that is frozen. Both do
	// nothing to one that is not.
	Resume Op = "resume"
	Thaw   Op = "thaw"
	// Save stores a checkpoint and lets the task go on. Park leaves it paused.
	Save Op = "save"
	Park Op = "park"
	// Stop ends the task by its stop signal and grace.
	Stop Op = "stop"
	// Deliver gives the servers the log and results of a task that has exited.
	Deliver Op = "deliver"
	// Release gives the servers the rest of the log, and then discards.
	Release Op = "release"
	// Discard kills whatever is left and deletes the directory.
	Discard Op = "discard"
)

// Job is work for the host.
type Job struct {
	Op  Op
	Run scheduler.RunID
	// Order is the run's latest. A run that is to be discarded may never have had one.
	Order scheduler.Order
	// Generation names the checkpoint of Save and Park.
	Generation scheduler.GenerationID
	// Exit is what Deliver delivers the results of.
	Exit *scheduler.Exit
}

// Done is the outcome of a Job.
type Done struct {
	Run scheduler.RunID
	// Failure is empty if the job succeeded.
	Failure string
	// Unfit says that this node could never Start or Receive the run.
	Unfit bool
	// LastFrame says that the destination of a failed Send may run the task.
	LastFrame bool
	// Paused says that a Save has succeeded, and found no lease to go on with.
	Paused bool
	// InVain says that a Save stopped a files task that wrote nothing in answer.
	InVain bool

	// From is the checkpoint that Start continued from.
	From    *scheduler.GenerationID
	Figures *scheduler.MoveFigures
	Saved   *scheduler.Generation
	// Exit is the result of Stop and Deliver.
	Exit *scheduler.Exit
}

// Done takes in the outcome of a job.
func (m *Machine) Done(now scheduler.Time, done Done) {
	r := m.find(done.Run)
	op, aborted := r.job, r.aborted
	r.job, r.aborted = none, false
	ok := done.Failure == ""

	switch op {
	case Start, Receive:
		r.begun(now, done)
	case Send:
		r.paused, r.figures = true, done.Figures
		if ok || done.LastFrame {
			r.handed = r.tried
		} else {
			r.report.FailedMove, r.report.Why = r.tried, done.Failure
		}
	case Resume:
		r.paused = !ok
	case Thaw:
		r.frozen = r.frozen || !ok
	case Save, Park:
		r.saved(now, op, done, aborted)
	case Stop:
		r.end = &ending{exit: done.Exit, why: done.Failure}
	case Deliver:
		if ok {
			r.report.State, r.report.Exit = scheduler.RunExited, done.Exit
		}
	case Release, Discard:
		r.alive = !ok
	}
	if !ok && op != Send && op != Save && !aborted {
		r.retryAt = now.Add(longestRetry)
	}
}

// failMove promises never to send the last frame of the open grant.
func (r *run) failMove(why string) {
	r.tried, r.report.FailedMove, r.report.Why = r.order.To.Epoch, r.order.To.Epoch, why
}

// begun takes in the outcome of Start or Receive, which is final.
func (r *run) begun(now scheduler.Time, done Done) {
	switch {
	case done.Failure == "":
		r.alive, r.lastSave = true, now
		r.report.State, r.report.From = scheduler.RunRunning, done.From
	case done.Unfit:
		r.report.State, r.report.Why = scheduler.RunUnfit, done.Failure
	default:
		r.report.State, r.report.Why = scheduler.RunDead, done.Failure
	}
}

func (r *run) saved(now scheduler.Time, op Op, done Done, aborted bool) {
	r.lastSave = now
	if done.Failure == "" {
		r.report.Saved, r.report.FailedKeeper, r.parked = done.Saved, "", op == Park
		r.paused = r.paused || done.Paused
		r.backoff.note(r.order.Spec, done)
		return
	}
	if r.paused = true; aborted {
		r.secured = 0
		return // which says nothing against the keeper, the move or the parking
	}
	r.report.FailedKeeper = r.keeper
	if to := r.order.To; to != nil && to.Epoch == r.secured {
		r.failMove(done.Failure)
	}
	if op == Park && r.order.Goal == scheduler.GoalPark {
		r.report.FailedPark, r.report.Why = r.order.Park, done.Failure
	}
}
