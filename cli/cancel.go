package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/scheduler"
)

func init() { commands = append(commands, newCancel) }

func newCancel() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel ID...",
		Short: "Cancel tasks or arrays",
		Long: `Cancel tasks or arrays. A running task gets its stop signal and is killed after
its grace. It reads "stopping" until its last process is gone, which drover wait
waits for. A task that has ended keeps its outcome.`,
		Example: "  drover cancel 7 12",
		GroupID: groupTasks,
		Args:    cobra.MinimumNArgs(1),
	}
	out := newOutput(cmd)
	newConnection(cmd).runOnTasks(func(ctx context.Context, c *client.Client, ids []scheduler.TaskID) error {
		if err := checkKnown(ctx, c, ids[1:]); err != nil {
			return err
		}
		var tasks []api.Task
		for _, id := range ids {
			task, err := c.Cancel(ctx, id, briefUnless(out.json)...)
			if err != nil {
				return err
			}
			tasks = append(tasks, task)
		}
		return out.print(tasks, func(w io.Writer) { writeTaskTable(w, tasks) })
	})
	return cmd
}
