package node

import (
	"cmp"
	"slices"

	"github.com/drover-sched/drover/scheduler"
)

// run is what the machine knows of one run.
type run struct {
	order  scheduler.Order
	listed bool // the latest orders name it

	report, reported scheduler.RunReport

	job     Op
	aborted bool
	retryAt scheduler.Time

	adopted bool // an earlier life left it, and no order has named it since
	alive   bool // it has a process or a directory
	paused  bool // or may be
	frozen  bool
	parked  bool
	end     *ending

	tried   scheduler.Epoch // the grant that it last tried to send for
	secured scheduler.Epoch // the grant that it last took a checkpoint for
	handed  scheduler.Epoch // the open grant whose last frame may have left
	figures *scheduler.MoveFigures

	saves    uint64
	keeper   scheduler.NodeID // of the latest attempt
	lastSave scheduler.Time
	backoff  backoff
}

// ending is how a process ended: with an exit status, or lost for a reason.
type ending struct {
	exit *scheduler.Exit
	why  string
}

func (r *run) obey(order scheduler.Order) {
	var grant scheduler.Epoch
	if order.To != nil {
		grant = order.To.Epoch
	}
	switch {
	case r.adopted && order.Goal == scheduler.GoalHold:
		// The scheduler recalls an earlier life's move, and how far that had come is unknown.
		r.tried, r.handed = grant, grant
	case r.handed != grant && order.Goal != scheduler.GoalRelease:
		r.handed = 0 // the grant was withdrawn
	}
	r.order, r.listed, r.adopted = order, true, false
}

// advance gives a run its next job, or ends one that its order no longer wants.
func (m *Machine) advance(r *run, now scheduler.Time) {
	if r.job != none {
		if !r.aborted && r.overtaken() {
			r.aborted = true
			m.out.Abort = append(m.out.Abort, r.report.RunID)
		}
		return
	}
	op := m.next(r, now)
	if op == none {
		return
	}
	if now < r.retryAt {
		m.wakeAt(r.retryAt)
		return
	}
	job := Job{Op: op, Run: r.report.RunID, Order: r.order}
	switch op {
	case Send:
		r.tried = r.order.To.Epoch
	case Thaw:
		r.frozen = false // before the job, since the lease can run out again meanwhile
	case Save, Park:
		r.saves++
		r.keeper = r.order.Keeper.Node
		job.Generation = scheduler.GenerationID{RunID: job.Run, Number: r.saves}
	case Deliver:
		job.Exit = r.end.exit
	}
	r.job = op
	m.out.Jobs = append(m.out.Jobs, job)
}

// overtaken reports whether the run's job is no longer what its order asks for.
func (r *run) overtaken() bool {
	goal := r.order.Goal
	switch {
	case r.job == Discard:
		return false
	case !r.listed:
		return true
	case r.frozen && slices.Contains([]Op{Send, Save, Park, Resume}, r.job):
		return true // it may wait for the task to act, and the thaw waits for it
	}
	switch r.job {
	case Start:
		return goal == scheduler.GoalStop
	case Receive:
		return goal == scheduler.GoalRefuse
	case Send:
		return goal != scheduler.GoalRelease && (goal != scheduler.GoalSend || r.order.To.Epoch != r.tried)
	case Save, Park:
		// A keeper that was replaced may be dead, and take long to time out.
		return goal == scheduler.GoalStop || (r.order.Keeper != nil && r.order.Keeper.Node != r.keeper)
	}
	return false
}

// next chooses the job of a run that has none, and settles what needs no job.
func (m *Machine) next(r *run, now scheduler.Time) Op {
	// Only a task that waits for its node can never have a second copy elsewhere.
	mayRun := now < m.lease.Deadline || (r.listed && r.order.Spec.OnNodeLoss == scheduler.Wait)
	switch {
	case !r.listed:
		return Discard
	case r.report.State == scheduler.RunPreparing:
		return r.begin(mayRun)
	case r.report.State != scheduler.RunRunning:
		return none
	case r.order.Goal == scheduler.GoalRelease:
		r.report.Figures = r.figures
		return r.leave(scheduler.RunReleased)
	case r.handed != 0:
		return none // the destination may run it, and only the scheduler can know
	case r.parked:
		return r.leave(scheduler.RunParked)
	case r.end != nil:
		return r.conclude()
	case r.order.Goal == scheduler.GoalHold && r.tried != r.order.To.Epoch:
		r.failMove("it was called off")
	}
	if !mayRun {
		return none
	}
	return m.steer(r, now)
}

// begin starts a run that has no process yet.
func (r *run) begin(mayRun bool) Op {
	switch goal := r.order.Goal; {
	case goal == scheduler.GoalRefuse || goal == scheduler.GoalStop:
		r.report.State, r.report.Why = scheduler.RunDead, "it was called off"
	case goal != scheduler.GoalStart && goal != scheduler.GoalReceive:
		r.report.State, r.report.Why = scheduler.RunDead, "its node no longer has it"
	case mayRun && goal == scheduler.GoalStart:
		return Start
	case mayRun:
		return Receive
	}
	return none
}

// leave reports a state once nothing of the run is left.
func (r *run) leave(state scheduler.RunState) Op {
	if r.alive {
		return Release
	}
	r.report.State = state
	return none
}

// conclude deals with a process that has ended.
func (r *run) conclude() Op {
	exit := r.end.exit
	switch {
	case exit == nil:
		if !r.alive {
			r.report.Why = r.end.why
		}
		return r.leave(scheduler.RunDead)
	case exit.Limit != "" || exit.Error != "" || r.order.Goal == scheduler.GoalStop || !slices.Contains(r.order.Spec.CheckpointCodes, exit.Code):
		return Deliver
	}
	if r.order.To != nil {
		r.failMove("the task ended first")
	}
	return r.checkpoint(Park)
}

// steer chooses the job of a run whose process is alive and may run.
func (m *Machine) steer(r *run, now scheduler.Time) Op {
	switch order := r.order; {
	case order.Goal == scheduler.GoalStop:
		return Stop
	case r.frozen:
		return Thaw
	case r.paused:
		return Resume
	case order.Goal == scheduler.GoalSend && r.tried != order.To.Epoch:
		return m.send(r, now)
	case order.Goal == scheduler.GoalPark && r.report.FailedPark != order.Park:
		return r.checkpoint(Park)
	case order.To != nil:
		return none
	}
	interval := cmp.Or(r.order.Spec.Every, r.order.Every)
	if interval == 0 {
		return none
	}
	if due := r.lastSave.Add(r.backoff.stretch(interval, r.order.Overstays)); now < due {
		m.wakeAt(due)
		return none
	}
	return r.checkpoint(Save)
}

// send begins a move, or the checkpoint that must come before it.
func (m *Machine) send(r *run, now scheduler.Time) Op {
	if !r.order.To.SaveFirst {
		return Send
	}
	// Orders that still ask for it a lease later mean that its keeper is gone.
	if r.secured == r.order.To.Epoch && now < r.lastSave.Add(m.lease.Length) {
		return none
	}
	op := r.checkpoint(Save)
	if op != none {
		r.secured = r.order.To.Epoch
	}
	return op
}

// checkpoint returns op once the run has a keeper. Short tasks never ask for one.
func (r *run) checkpoint(op Op) Op {
	r.report.WantsKeeper = true
	if r.order.Keeper == nil {
		return none
	}
	return op
}
