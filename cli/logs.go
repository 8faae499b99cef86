package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/scheduler"
)

func init() { commands = append(commands, newLogs) }

type taskLog struct {
	ID  scheduler.TaskID `json:"id"`
	Log string           `json:"log"`
}

func newLogs() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs [-f] ID",
		Short: "Print what a task has written",
		Long: `Print a task's standard output and error, whole and in order across its moves.
For an array, print the log of each task in turn under a heading. With --json,
print a list of {id, log}, in which bytes that are not UTF-8 are replaced.`,
		Example: "  drover logs 7\n  drover logs -f 7",
		GroupID: groupTasks,
		Args:    cobra.ExactArgs(1),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on until the task has ended")
	out := newOutput(cmd)
	newConnection(cmd).runOnTask(func(ctx context.Context, c *client.Client, id scheduler.TaskID) error {
		task, err := c.Status(ctx, id)
		if err != nil {
			return err
		}
		write, w := c.Log, cmd.OutOrStdout()
		if *follow {
			write = c.FollowLog
		}
		if out.json {
			logs := []taskLog{}
			for _, t := range task.Members() {
				var log strings.Builder
				if err := write(ctx, t.ID, &log); err != nil {
					return err
				}
				logs = append(logs, taskLog{t.ID, log.String()})
			}
			return out.print(logs, nil)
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
