package cli

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
)

func init() { commands = append(commands, newStatus) }

func newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [ID]",
		Short: "Show every task, or one task or array",
		Long: `Show every task, or one task or array in detail. The table has one row for a
whole array; --json and --state list its tasks one by one.`,
		Example: "  drover status\n  drover status 7 --json\n  drover status 12 --state failed,timed-out",
		GroupID: groupTasks,
		Args:    cobra.MaximumNArgs(1),
	}
	out, conn := newOutput(cmd), newConnection(cmd)
	states := cmd.Flags().StringSlice("state", nil, "list only the tasks in these `STATES`")
	cmd.ValidArgsFunction = conn.completeFirst(taskChoices)
	conn.run(func(ctx context.Context, c *client.Client, args []string) error {
		ids, err := parseTaskIDs(args)
		if err != nil {
			return err
		}
		wanted, err := stateFilter(*states)
		if err != nil {
			return err
		}
		if ids == nil {
			tasks, err := c.Tasks(ctx, append(briefUnless(out.json || *states != nil), client.InStates(*states...))...)
			if err != nil {
				return err
			}
			return out.print(tasks, func(w io.Writer) { writeTaskTable(w, tasks) })
		}
		task, err := c.Status(ctx, ids[0])
		if err != nil {
			return err
		}
		task.Tasks = wanted(task.Tasks)
		return out.print(task, func(w io.Writer) {
			if writeTaskDetails(w, task); len(task.Tasks) > 0 {
				fmt.Fprintln(w)
				writeTaskTable(w, task.Tasks)
			}
		})
	})
	return cmd
}

var taskStates = []string{"pending", "starting", "running", "moving", "parked", "stopping", "forwarded", "succeeded", "failed", "timed-out", "cancelled", "rejected"}

// stateFilter returns a function that keeps the tasks in the given states, or all if there are none.
func stateFilter(states []string) (func([]api.Task) []api.Task, error) {
	for _, state := range states {
		if !slices.Contains(taskStates, state) {
			return nil, badInput(fmt.Errorf("no task is ever %.40q; use some of %s", state, taskStates))
		}
	}
	return func(tasks []api.Task) []api.Task {
		return slices.DeleteFunc(tasks, func(t api.Task) bool { return states != nil && !slices.Contains(states, t.State) })
	}, nil
}

// briefUnless spares a command the tasks of an array, which cost more than all else it does.
func briefUnless(needsAll bool) []client.Option {
	if needsAll {
		return nil
	}
	return []client.Option{client.Brief}
}
