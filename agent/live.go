package agent

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/drover-sched/drover/checkpoint/control"
	"github.com/drover-sched/drover/checkpoint/pages"
)

func (r *Run) socketPath() string { return filepath.Join(r.home, "control") }

// listen opens the socket for a live task's worker. It closes when the run ends,
// or the agent does.
func (r *Run) listen() (err error) {
	listening := &r.agent.listening
	listening.RLock()
	if err = context.Cause(r.agent.life); err == nil {
		r.worker, err = control.Listen(r.socketPath())
	}
	if err != nil {
		listening.RUnlock()
		return err
	}
	go func() {
		defer listening.RUnlock()
		_ = r.await(r.agent.life, r.done)
		r.turn <- struct{}{} // its holder may be reading the worker's memory
		defer r.yieldTurn()
		if r.saver != nil {
			r.saver.Close()
		}
		_ = r.worker.Close()
	}()
	return nil
}

// greetWorker lets the worker run when it connects, unless the run is paused. A new
// one needs its state, and an adopted one may have been left in the middle of
// being slowed.
func (r *Run) greetWorker() {
	if err := r.worker.Start(r.alive); err != nil {
		if r.alive.Err() == nil && !errors.Is(err, control.ErrExited) {
			r.agent.log.Warn("a worker got no state", "run", r.ID(), "error", err)
		}
		return
	}
	if r.takeTurn(r.alive) == nil {
		defer r.yieldTurn()
		if !r.Paused() {
			r.releaseWorker()
		}
	}
}

// releaseWorker lets a worker leave its safe point, without waiting for one that
// is frozen. One that has not connected yet is left to greetWorker.
func (r *Run) releaseWorker() {
	if r.worker != nil {
		now, cancel := context.WithCancel(context.Background())
		cancel()
		_, _ = r.worker.Resume(now)
	}
}

// trackedMemory returns a live task's state, and nil for any other task. The
// caller holds the turn.
func (r *Run) trackedMemory(ctx context.Context) (*pages.Source, error) {
	if r.worker == nil || r.memory != nil {
		return r.memory, nil
	}
	memory, err := r.worker.Memory(ctx)
	if err == nil {
		r.memory, err = pages.NewSource(memory, r.agent.config.Tracker)
	}
	return r.memory, err
}
