package agent

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/drover-sched/drover/agent/guard"
	"github.com/drover-sched/drover/checkpoint/control"
	"github.com/drover-sched/drover/checkpoint/pages"
	"github.com/drover-sched/drover/checkpoint/store"
	"github.com/drover-sched/drover/scheduler"
)

// errStopping interrupts a move or checkpoint of a run that is being ended.
var errStopping = errors.New("the task is being stopped")

// A Run is one stay of a task on this node. It lasts until [Run.Discard].
type Run struct {
	// OnCapture, if set before a Save, is called when that has paused the task, and holds it up.
	OnCapture func()

	agent *Agent
	order scheduler.Order
	home  string
	done  chan struct{}

	// turn is held by whatever pauses, resumes or deletes the run.
	turn chan struct{}
	// wanted ends with the first Stop or Kill, and interrupts the holder of turn.
	wanted  context.Context
	dismiss context.CancelCauseFunc
	// alive also ends with the run.
	alive  context.Context
	expire context.CancelCauseFunc

	worker *control.Worker // of a live task
	// These are made on first use, by the holder of turn.
	memory *pages.Source
	saver  *store.Saver
	// precopy is set while the holder of turn moves a criu task.
	precopy *treePrecopy

	stoppedInVain atomic.Bool

	mu      sync.Mutex
	process *guard.Process // the newest: a files task gets another after each pause
	paused  bool
	end     *End
	peers   string // as last written

	// These belong to Agent.Measure, of which one runs at a time.
	cpu      cpuMeter
	reported *float64
}

func (a *Agent) newRun(order scheduler.Order) *Run {
	r := &Run{
		agent: a, order: order, home: filepath.Join(a.config.Dir, "runs", order.String()),
		done: make(chan struct{}), turn: make(chan struct{}, 1),
	}
	r.wanted, r.dismiss = context.WithCancelCause(a.life)
	r.alive, r.expire = context.WithCancelCause(r.wanted)
	return r
}

// ID names the run.
func (r *Run) ID() scheduler.RunID { return r.order.RunID }

// Order returns the order that created the run, without its tickets.
func (r *Run) Order() scheduler.Order { return r.order }

// Dir returns the task's working directory.
func (r *Run) Dir() string {
	switch {
	case !r.ownsDir():
		return r.order.Spec.Cwd
	case r.order.Spec.Mode == scheduler.CRIU:
		return filepath.Join(r.luggage(), "work")
	}
	return r.luggage()
}

// luggage returns the directory that moves with the task, or "" if none does.
func (r *Run) luggage() string {
	switch {
	case r.order.Spec.Mode == scheduler.CRIU:
		return filepath.Join(r.home, "dump") // the images, and beside them the task's directory
	case r.ownsDir():
		return filepath.Join(r.home, "work")
	}
	return ""
}

func (r *Run) imageDir() string { return filepath.Join(r.luggage(), "images") }

func (r *Run) ownsDir() bool { return r.order.Spec.Cwd == "" }

// LogPath returns the file to which this run's standard output and error are appended.
// It does not exist until the task has printed something.
func (r *Run) LogPath() string { return r.traces().LogPath() }

func (r *Run) current() *guard.Process {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.process
}

// PID returns the id of the task's first process, or 0 if it has none.
func (r *Run) PID() int { return r.current().PID() }

// Frozen reports whether the lease ran out and the task waits for [Run.Thaw].
func (r *Run) Frozen() bool { return r.current().Frozen() }

// Paused reports whether a move or checkpoint left the task waiting for [Run.Resume].
func (r *Run) Paused() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.paused
}

// Thaw lets a frozen task run again, or returns [ErrNoLease]. A paused task stays paused.
func (r *Run) Thaw(ctx context.Context) error {
	if err := r.checkLease(); err != nil {
		return err
	}
	return r.current().Thaw(ctx)
}

// Stop sends the stop signal, kills what is left after the grace, and returns when
// the run has ended. A frozen task is thawed for its grace only if there is a lease.
// The guard sees a stop through even if ctx ends.
func (r *Run) Stop(ctx context.Context) error {
	return r.terminate(ctx, func(process *guard.Process) error { return process.Stop(ctx) }, r.releaseWorker)
}

// Kill kills every process of the task, and returns when the run has ended. Its
// directory and log stay.
func (r *Run) Kill(ctx context.Context) error {
	return r.terminate(ctx, func(process *guard.Process) error { return process.Kill(ctx) }, func() {})
}

// terminate ends the run by signal. It calls then once nothing can pause it any more.
func (r *Run) terminate(ctx context.Context, signal func(*guard.Process) error, then func()) error {
	r.dismiss(errStopping)
	if r.current() == nil { // it was never brought up
		r.mu.Lock()
		defer r.mu.Unlock()
		r.finish(End{Kind: Stopped})
		return nil
	}
	if err := signal(r.current()); err != nil {
		return err
	}
	if err := r.takeTurn(ctx); err != nil {
		return err
	}
	then()
	r.yieldTurn()

	process := r.current() // the holder of the turn may have started another
	if err := signal(process); err != nil {
		return err
	}
	if err := r.await(ctx, process.Done()); err != nil {
		return err
	}
	r.settle(process)
	return nil
}

// Discard kills the task and deletes its log and directory, though never a Cwd.
func (r *Run) Discard(ctx context.Context) error {
	if err := r.Kill(ctx); err != nil {
		return err
	}
	if err := r.agent.life.Err(); err != nil { // the directory may be another agent's by now
		return ErrClosed
	}
	return r.agent.homes.remove(r.home)
}

func (r *Run) await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-r.agent.life.Done():
		return ErrClosed
	}
}

func (r *Run) takeTurn(ctx context.Context) error {
	select {
	case r.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *Run) yieldTurn() { <-r.turn }
