package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/scheduler"
)

func init() { commands = append(commands, newDrain) }

func newDrain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain NODE [--undo]",
		Short: "Empty a node, or let it take tasks again",
		Long: `Keep new tasks off a node, move those that can move, and let the rest finish. The
command returns at once; drover nodes says "drained" when the node is empty.
--undo also brings back a node that was set aside.`,
		Example: "  drover drain lab2\n  drover drain lab2 --undo",
		GroupID: groupCluster,
		Args:    cobra.ExactArgs(1),
	}
	out, conn := newOutput(cmd), newConnection(cmd)
	undo := cmd.Flags().Bool("undo", false, "let the node take tasks again")
	cmd.ValidArgsFunction = conn.completeFirst(nodeChoices)
	conn.run(func(ctx context.Context, c *client.Client, args []string) error {
		node, err := c.Drain(ctx, scheduler.NodeID(args[0]), *undo)
		if err != nil {
			return err
		}
		return out.print(node, func(w io.Writer) {
			fmt.Fprintf(w, "%s is %s, with %s\n", printable(node.Name), node.State, english.Plural(len(node.Tasks), "task", ""))
		})
	})
	return cmd
}
