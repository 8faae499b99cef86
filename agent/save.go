package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/drover-sched/drover/checkpoint/store"
	"github.com/drover-sched/drover/scheduler"
)

// ErrDamaged marks a checkpoint that its keeper can never deliver. Fall back to
// the one before.
var ErrDamaged = store.ErrDamaged

// Store returns the checkpoints that this node keeps.
func (a *Agent) Store() *store.Store { return a.store }

// StoreID returns a store's name for a generation.
func StoreID(id scheduler.GenerationID) store.ID {
	return store.ID{Task: uint64(id.Task), Epoch: uint64(id.Epoch), Number: id.Number}
}

// Save sends a checkpoint to the store at the other end of dial, and returns once
// it is synced there. The caller fills in the Keeper. No two calls may use one id.
//
// With stay the task runs on afterwards, and without it stays paused. A failure or
// a lapsed lease can leave it otherwise, so look at [Run.Paused].
//
// A files task is stopped for the checkpoint and started again, unless it names
// AtomicFiles and stays. It can also be saved after it has exited with one of its
// CheckpointCodes.
func (r *Run) Save(ctx context.Context, id scheduler.GenerationID, dial Dialer, stay bool) (scheduler.Generation, error) {
	if r.order.Spec.Mode == scheduler.None {
		return scheduler.Generation{}, errNotMovable
	}
	began := time.Now()
	r.stoppedInVain.Store(false)
	life := r.alive
	if r.checkpointed() {
		life = r.wanted
	}
	generation := scheduler.Generation{ID: id}
	err := r.exclusively(ctx, life, func(ctx context.Context) error {
		memory, err := r.trackedMemory(ctx)
		if err != nil {
			return err
		}
		if r.saver == nil {
			r.saver = store.NewSaver(store.Source{Dir: r.luggage(), Memory: memory})
		}
		conn, err := dial(ctx)
		if err != nil {
			return fmt.Errorf("connect to the checkpoint's keeper: %w", err)
		}
		saved, err := r.saver.Save(ctx, conn, StoreID(id), r.saveHooks(stay, &generation.LogBytes))
		generation.SentBytes, generation.Pause = saved.Bytes, saved.Paused
		return err
	})
	if err != nil {
		return scheduler.Generation{}, err
	}
	generation.Total = time.Since(began)
	return generation, nil
}

// checkpointed reports whether the task has exited to be run again.
func (r *Run) checkpointed() bool {
	end, _ := r.End()
	return end.Kind == Exited && end.Exit.Limit == "" && end.Exit.Error == "" &&
		slices.Contains(r.order.Spec.CheckpointCodes, end.Exit.Code)
}

// saveHooks returns how to hold the task still for a checkpoint. They measure the
// log at that moment.
func (r *Run) saveHooks(stay bool, logBytes *int64) store.Hooks {
	halt := func(ctx context.Context) error {
		_, err := r.pause(ctx)
		return err
	}
	proceed := func() error { return nil }
	switch process := r.current(); {
	case r.checkpointed():
		halt = func(context.Context) error { return nil }
	case !stay || r.Paused():
	case len(r.order.Spec.AtomicFiles) > 0:
		// The directory is copied as a crash would leave it. Were the task to run
		// during the last pass, its outputs could lag behind its checkpoint.
		halt = func(context.Context) error { return process.Suspend(r.alive) }
		proceed = func() error { return process.Release(r.alive) }
	default:
		if r.order.Spec.Mode == scheduler.Files {
			halt = r.stopForCheckpoint
		}
		proceed = func() error { return r.resume(r.alive) }
	}
	hooks := store.Hooks{Resume: func() {
		if err := proceed(); err != nil && r.alive.Err() == nil {
			r.agent.log.Warn("a task stays paused after its checkpoint", "run", r.ID(), "error", err)
		}
	}}
	hooks.Pause = func(ctx context.Context) ([]byte, error) {
		if err := halt(ctx); err != nil {
			return nil, err
		}
		size, err := r.logSize(ctx)
		if err != nil {
			hooks.Resume()
			return nil, err
		}
		*logBytes = size
		if r.OnCapture != nil {
			r.OnCapture()
		}
		return nil, nil
	}
	return hooks
}

// logSize returns the length of the log with all that the task has printed so far.
func (r *Run) logSize(ctx context.Context) (int64, error) {
	if err := r.current().Flush(ctx); err != nil {
		return 0, err
	}
	log, err := os.Stat(r.LogPath())
	if errors.Is(err, fs.ErrNotExist) { // it has printed nothing
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return log.Size(), nil
}

// Restore runs a task from a checkpoint in the store at the other end of dial.
// After an error nothing is left, so it can be called again with another id.
func (a *Agent) Restore(ctx context.Context, order scheduler.Order, id scheduler.GenerationID, dial Dialer) (*Run, error) {
	if order.Spec.Mode == scheduler.None {
		return nil, errNotMovable
	}
	return a.create(ctx, order, func(ctx context.Context, r *Run) error {
		conn, err := dial(ctx)
		if err != nil {
			return fmt.Errorf("connect to the checkpoint's keeper: %w", err)
		}
		dir := cmp.Or(r.luggage(), filepath.Join(r.home, "empty")) // Load needs one in any case
		loaded, err := store.Load(ctx, conn, StoreID(id), dir)
		if err != nil {
			return err
		}
		if loaded.Memory.File != nil {
			defer loaded.Memory.File.Close()
		}
		if order.Spec.Mode == scheduler.Files {
			// With no source to fall back on, a command that cannot start fails the task.
			return r.spawn(ctx, r.command(true, 0))
		}
		if err := r.expect(ctx, loaded.Memory); err != nil {
			return err
		}
		if _, err := r.proceed(ctx); err != nil {
			return err
		}
		r.confirm()
		return nil
	})
}
