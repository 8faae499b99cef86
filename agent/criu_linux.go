package agent

import (
	"context"

	"github.com/drover-sched/drover/checkpoint/criu"
)

var (
	checkCRIU = criu.Check
	dumpable  = criu.Command
	dumpTree  = criu.Dump
)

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
