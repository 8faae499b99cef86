package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/scheduler"
)

func init() { commands = append(commands, newWait) }

func newWait() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait ID...",
		Short: "Wait for tasks to end, and bring back their outputs",
		Long: `Wait for tasks or arrays to end, also through a restart of the server. The exit
status is 0 only if every task succeeded.

--fetch copies the results as drover fetch does, into DIR/ID if several are named.`,
		Example: "  drover wait 7 12\n  drover wait --fetch results $(drover submit job.yaml)",
		GroupID: groupTasks,
		Args:    cobra.MinimumNArgs(1),
	}
	out := newOutput(cmd)
	dir := cmd.Flags().String("fetch", "", "then copy the results into this `DIR`")
	newConnection(cmd).runOnTasks(func(ctx context.Context, c *client.Client, ids []scheduler.TaskID) error {
		if err := checkKnown(ctx, c, ids[1:]); err != nil {
			return err
		}
		var tasks []api.Task
		for _, id := range ids {
			task, err := c.Wait(ctx, id, briefUnless(out.json || *dir != "")...)
			if err != nil {
				return err
			}
			tasks = append(tasks, task)
			if into := *dir; into != "" && task.Spec.Cwd == "" {
				if len(ids) > 1 {
					into = filepath.Join(into, fmt.Sprint(id))
				}
				if _, err := fetchResults(ctx, c, task, into); err != nil {
					return err
				}
			}
		}
		if err := out.print(tasks, func(w io.Writer) { writeTaskTable(w, tasks) }); err != nil {
			return err
		}
		return verdictOn(tasks)
	})
	return cmd
}

// checkKnown reports a mistyped id before anything is done or waited for.
func checkKnown(ctx context.Context, c *client.Client, ids []scheduler.TaskID) error {
	for _, id := range ids {
		if _, err := c.Status(ctx, id, client.Brief); err != nil {
			return err
		}
	}
	return nil
}

// verdictOn is nil if every task succeeded, and otherwise explains the first that did not.
func verdictOn(tasks []api.Task) error {
	var bad []api.Task
	total, failed := 0, 0
	for _, task := range tasks {
		bad = append(bad, unsuccessful(task)...)
		size := max(task.Size(), 1)
		if total += size; !task.Succeeded() {
			failed += size - task.Counts[string(scheduler.Succeeded)]
		}
	}
	if bad == nil {
		return nil
	}
	// In an array that reached its limit of failures, the cancelled tasks are only the effect.
	first := bad[max(0, slices.IndexFunc(bad, func(t api.Task) bool { return t.State != string(scheduler.Cancelled) }))]
	reason := fmt.Sprintf("task %d (%s): %s", first.ID, first.State, printable(first.Why))
	if total == 1 {
		return errors.New(reason)
	}
	return fmt.Errorf("%d of %d tasks did not succeed, such as %s", failed, total, reason)
}
