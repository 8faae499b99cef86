package agent

import (
	"context"
	"os"

	"github.com/drover-sched/drover/checkpoint/criu"
)

var (
	checkCRIU = criu.Check
	dumpable  = criu.Command
	dumpTree  = criu.Dump
)

type treePrecopy = criu.Precopy

// precopyTree puts the memory of a running task among its images, for the next dump
// to build on. The caller holds the turn, and calls dropPrecopy before yielding it.
func (r *Run) precopyTree(ctx context.Context) {
	var err error
	if r.precopy, err = criu.NewPrecopy(ctx, r.PID(), r.imageDir()); err != nil && ctx.Err() == nil {
		r.agent.log.Warn("all of a task's memory will be sent in its pause", "run", r.ID(), "error", err)
	}
}

// dropPrecopy also removes the copy, unless a dump needs it.
func (r *Run) dropPrecopy() {
	r.precopy = nil
	if !r.Paused() {
		_ = os.RemoveAll(r.imageDir()) // or else the next dump replaces it
	}
}

// restoreTree gives the run the processes that are in its images.
func (r *Run) restoreTree(ctx context.Context) error {
	restore, err := criu.NewRestore(r.Dir(), r.imageDir())
	if err != nil {
		return err
	}
	defer restore.Close()
	task := r.command(true, 0)
	task.Argv = restore.Command
	return r.spawnTentative(ctx, task, restore.Wait)
}
