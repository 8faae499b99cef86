package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// exclusively calls f in the run's turn, with a context that also ends with life.
func (r *Run) exclusively(ctx, life context.Context, f func(context.Context) error) error {
	ctx, cancel := during(ctx, life)
	defer cancel()
	if err := r.takeTurn(ctx); err != nil {
		return err
	}
	defer r.yieldTurn()
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return f(ctx)
}

func (r *Run) setPaused(paused bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.paused = paused && r.end == nil
}

// pause brings the task's state to rest, and returns when it last worked. The
// guard hears of it first, so a later agent knows. The caller holds the turn.
func (r *Run) pause(ctx context.Context) (lastStep time.Time, err error) {
	process := r.current()
	if r.order.Spec.Mode == scheduler.Files {
		lastStep = time.Now()
		r.setPaused(true)
		// A request that ctx cut short might or might not have been carried out.
		if err := process.Pause(r.alive); err != nil {
			return lastStep, err
		}
		return lastStep, r.awaitCheckpoint(ctx)
	}

	if err = process.Hold(ctx); err == nil {
		if r.worker != nil {
			lastStep, err = r.worker.Pause(ctx)
		} else {
			lastStep, err = time.Now(), r.dump()
		}
	}
	if err == nil {
		r.setPaused(true)
	} else if !r.Paused() {
		_ = process.Release(r.alive) // fails only if the run or the agent has ended
	}
	return lastStep, err
}

// awaitCheckpoint waits for a files task to end after its stop signal. It fails
// unless the files that it left can be trusted.
func (r *Run) awaitCheckpoint(ctx context.Context) error {
	process := r.current()
	if err := r.await(ctx, process.Done()); err != nil {
		return err
	}
	r.settle(process)
	return context.Cause(r.alive)
}

// dump writes a criu task's images, and leaves it stopped.
func (r *Run) dump() error {
	if r.Paused() {
		return nil
	}
	if r.Frozen() {
		return fmt.Errorf("the task is frozen: %w", ErrNoLease)
	}
	return dumpTree(r.PID(), r.imageDir(), r.precopy)
}

// Resume continues a paused task on this node, or returns [ErrNoLease]. A files
// task gets its resume command, once its last process has ended. A frozen task
// stays frozen, and one that is not paused is left alone.
func (r *Run) Resume(ctx context.Context) error {
	if !r.Paused() {
		return nil
	}
	err := r.exclusively(ctx, r.alive, r.resume)
	if errors.Is(err, errEnded) {
		return nil // Done tells
	}
	return err
}

// resume is for the holder of the turn.
func (r *Run) resume(ctx context.Context) error {
	if !r.Paused() {
		return nil
	}
	if err := r.checkLease(); err != nil {
		return err
	}
	process := r.current()
	if r.order.Spec.Mode == scheduler.Files {
		if err := r.awaitCheckpoint(ctx); err != nil {
			return err
		}
		before, _ := process.End()
		if err := r.spawn(ctx, r.command(true, before.Ran)); err != nil {
			return err
		}
		r.follow()
		return nil
	}

	r.setPaused(false) // first, so that an exit right after counts as the task's own
	r.releaseWorker()
	err := process.Release(r.alive)
	if r.order.Spec.Mode == scheduler.CRIU {
		_ = os.RemoveAll(r.imageDir()) // or else the next dump replaces them
	}
	return err
}
