package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/scheduler"
)

func init() { commands = append(commands, newWhy) }

func newWhy() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "why ID",
		Short:   "Say why a task waits, moved or failed, and what would change it",
		Example: "  drover why 7",
		GroupID: groupTasks,
		Args:    cobra.ExactArgs(1),
	}
	out := newOutput(cmd)
	newConnection(cmd).runOnTask(func(ctx context.Context, c *client.Client, id scheduler.TaskID) error {
		why, err := c.Why(ctx, id)
		if err != nil {
			return err
		}
		return out.print(why, func(w io.Writer) {
			if why.Tasks == nil {
				writeExplanation(w, "task", why)
				return
			}
			kind := "array"
			if why.Gang {
				kind = "gang"
			}
			writeExplanation(w, kind, why)
			for _, task := range why.Tasks {
				writeExplanation(w, "  task", task)
			}
		})
	})
	return cmd
}

func writeExplanation(w io.Writer, kind string, why api.Explanation) {
	fmt.Fprintf(w, "%s %d (%s): %s\n", kind, why.ID, why.State, printable(why.Why))
	for _, move := range why.Moves {
		fmt.Fprintf(w, "  %s  %s\n    because %s\n", wallClock(move.GrantedAt), moveText(move), printable(move.Why))
	}
}
