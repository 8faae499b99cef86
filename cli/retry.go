package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
)

func init() { commands = append(commands, newRetry) }

func newRetry() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retry ID",
		Short: "Submit again the tasks that did not succeed, and print the new id",
		Long: `Submit again a task, or those tasks of an array, that failed, timed out or were
cancelled. They start from the beginning with the same inputs and indexes, so
fetching the new array into the same folder fills its gaps. A gang starts again whole.`,
		Example: "  drover retry 12\n  drover retry 12 --time 8h --memory 16GiB",
		GroupID: groupTasks,
		Args:    cobra.ExactArgs(1),
	}
	var limit units.Duration
	var memory units.Size
	cmd.Flags().Var(&limit, "time", "a new time limit")
	cmd.Flags().Var(&memory, "memory", "a new amount of memory")
	after := cmd.Flags().UintSlice("after", nil, "new tasks or arrays, `ID,...`, that must succeed first")
	queueAnyway := cmd.Flags().Bool("queue-anyway", false, "accept a task that none of today's nodes could run")
	out := newOutput(cmd)
	newConnection(cmd).runOnTask(func(ctx context.Context, c *client.Client, id scheduler.TaskID) error {
		task, err := c.Status(ctx, id)
		if err != nil {
			return err
		}
		again, err := resubmission(task)
		if err != nil {
			return err
		}
		spec := &again.Spec
		spec.TimeLimit, spec.Needs.Memory = cmp.Or(limit.Std(), spec.TimeLimit), cmp.Or(int64(memory), spec.Needs.Memory)
		if *after != nil {
			spec.After = nil
			for _, id := range *after {
				spec.After = append(spec.After, scheduler.TaskID(id))
			}
			if len(spec.Transfers) > 0 {
				spec.Transfers = slices.Repeat([]time.Duration{slices.Max(spec.Transfers)}, len(spec.After))
			}
		}
		again.QueueAnyway = *queueAnyway
		return submitAndPrint(ctx, c, again, out)
	})
	return cmd
}

// resubmission asks again for the tasks that have ended without success.
func resubmission(task api.Task) (api.Submission, error) {
	again := api.Submission{Spec: *task.Spec}
	again.Spec.Route = nil // or a task that a peer sent would be taken for that same handover
	bad := unsuccessful(task)
	if bad == nil {
		return again, fmt.Errorf("%d is %s, and has no failed, timed-out or cancelled task to run again", task.ID, task.State)
	}
	if bad[0].Member != nil && again.Spec.Gang == nil {
		again.Array = &scheduler.ArraySpec{MaxFailures: task.MaxFailures}
		for _, t := range bad {
			again.Array.Members = append(again.Array.Members, *t.Member)
		}
	}
	return again, nil
}

func unsuccessful(task api.Task) (bad []api.Task) {
	for _, t := range task.Members() {
		if t.EndedAt != 0 && !t.Succeeded() {
			bad = append(bad, t)
		}
	}
	return bad
}
