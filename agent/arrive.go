package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/drover-sched/drover/agent/guard"
	"github.com/drover-sched/drover/checkpoint/control"
	"github.com/drover-sched/drover/scheduler"
)

// These two steps bring up a run whose state comes from a move or a checkpoint.

// expect does what can be done while the state is still arriving: it starts a live
// task's worker, which maps memory and waits.
func (r *Run) expect(ctx context.Context, memory control.Memory) error {
	if r.order.Spec.Mode != scheduler.Live {
		return nil
	}
	if memory.File == nil {
		return errors.New("the state of a live task came without its memory")
	}
	if err := r.listen(); err != nil {
		return err
	}
	return r.spawnTentative(ctx, r.command(true, 0), func(ctx context.Context) error {
		return r.worker.Load(ctx, memory)
	})
}

// proceed lets the task run on its whole state, and returns when it first worked.
// After an error it has not run. Otherwise the caller goes on to confirm.
func (r *Run) proceed(ctx context.Context) (firstStep time.Time, err error) {
	if err := r.checkLease(); err != nil {
		return time.Time{}, err
	}
	switch r.order.Spec.Mode {
	case scheduler.Live:
		return r.worker.Resume(ctx)
	case scheduler.CRIU:
		err = r.restoreTree(ctx)
	default:
		if err = r.spawn(ctx, r.command(true, 0)); err == nil {
			err = r.failureToStart()
		}
	}
	return time.Now(), err
}

// confirm makes a run that has proceeded outlive this agent.
func (r *Run) confirm() {
	process := r.current()
	// These fail only if the agent is closing, and then the guard ends the task.
	_ = process.Confirm(r.agent.life)
	if r.order.Spec.Mode == scheduler.CRIU {
		_ = process.Release(r.agent.life) // a freeze during the dump is in the images
		_ = os.RemoveAll(r.imageDir())
	}
}

// spawnTentative starts a process, and calls ready with a context that ends if the
// process does.
func (r *Run) spawnTentative(ctx context.Context, task *guard.Task, ready func(context.Context) error) error {
	task.Tentative = true
	if err := r.spawn(ctx, task); err != nil {
		return err
	}
	if err := r.failureToStart(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		process := r.current()
		if r.await(ctx, process.Done()) == nil {
			end, _ := process.End()
			if end.Error == "" {
				end.Error = fmt.Sprintf("it exited with status %d", end.Code)
			}
			cancel(errors.New(end.Error))
		}
	}()
	return ready(ctx)
}

// failureToStart says why the process that was just spawned never ran, if it did not.
func (r *Run) failureToStart() error {
	process := r.current()
	if process.PID() != 0 {
		return nil
	}
	if err := r.await(r.agent.life, process.Done()); err != nil {
		return err
	}
	if end, _ := process.End(); end.Cause == guard.Natural && end.Error != "" {
		return fmt.Errorf("%w: %s", ErrUnfit, end.Error)
	}
	return nil
}
