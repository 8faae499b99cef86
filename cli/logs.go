package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/scheduler"
)

func init() { commands = append(commands, newLogs) }

func newLogs() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs [-f] ID",
		Short: "Print what a task has written",
		Long: `Print a task's standard output and error, whole and in order across its moves.
For an array, print the log of each task in turn under a heading.`,
		Example: "  drover logs 7\n  drover logs -f 7",
		GroupID: groupTasks,
		Args:    cobra.ExactArgs(1),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on until the task has ended")
	newConnection(cmd).runOnTask(func(ctx context.Context, c *client.Client, id scheduler.TaskID) error {
		task, err := c.Status(ctx, id)
		if err != nil {
			return err
		}
		write, w := c.Log, cmd.OutOrStdout()
		if *follow {
			write = c.FollowLog
		}
		for _, t := range task.Members() {
			if task.Tasks != nil {
				fmt.Fprintf(w, "==> task %d %s <==\n", t.ID, taskTitle(t))
			}
			if err := write(ctx, t.ID, w); err != nil {
				return err
			}
		}
		return nil
	})
	return cmd
}
