package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/scheduler"
)

func init() { commands = append(commands, newMove) }

func newMove() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "move ID --to NODE",
		Short: "Move a running task to another node",
		Long: `Move a running task to another node, and return when the move has ended. The task
needs a checkpoint mode. If the move fails, the task goes on where it was.`,
		Example: "  drover move 7 --to lab2",
		GroupID: groupTasks,
		Args:    cobra.ExactArgs(1),
	}
	out, conn := newOutput(cmd), newConnection(cmd)
	to := cmd.Flags().String("to", "", "the `NODE` to move it to")
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("to", conn.complete(nodeChoices)))
	conn.runOnTask(func(ctx context.Context, c *client.Client, id scheduler.TaskID) error {
		move, err := c.Move(ctx, id, scheduler.NodeID(*to))
		if err != nil {
			return err
		}
		var failure error
		if move.Outcome != api.MoveCommitted {
			failure = fmt.Errorf("task %d %s", id, moveText(move))
		}
		err = out.print(move, func(w io.Writer) {
			if failure == nil {
				fmt.Fprintf(w, "task %d %s\n", id, moveText(move))
			}
		})
		return cmp.Or(err, failure)
	})
	return cmd
}

func moveText(move api.Move) string {
	way := fmt.Sprintf("from %s to %s", printable(move.From), printable(move.To))
	switch {
	case move.Outcome == api.MoveOpen:
		return "is moving " + way
	case move.Outcome != api.MoveCommitted:
		return fmt.Sprintf("did not move %s: %s", way, printable(move.Failure))
	case move.Figures == nil:
		return "moved " + way
	}
	return fmt.Sprintf("moved %s: %s", way, figuresText(move.Figures))
}
