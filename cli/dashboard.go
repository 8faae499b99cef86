package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/emulator/dashboard"
)

func init() { commands = append(commands, newDashboard) }

const anyLoopbackPort = "127.0.0.1:0"

func newDashboard() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Watch and steer the cluster in a browser",
		Long: `Serve a live page of the cluster on this host's loopback, until Ctrl-C: nodes, the
queue, the schedule, spending, and each task with its log and moves. The address
holds a new token each time. Whoever has it can read logs, and move, drain and cancel.`,
		Example: `  drover dashboard
  drover dashboard --bind 127.0.0.1:8080    # then, elsewhere: ssh -L 8080:127.0.0.1:8080 HOST`,
		GroupID: groupCluster,
		Args:    cobra.NoArgs,
	}
	out := newOutput(cmd)
	bind := cmd.Flags().String("bind", anyLoopbackPort, "listen at a loopback `HOST:PORT`; port 0 takes any free one")
	newConnection(cmd).run(func(ctx context.Context, c *client.Client, _ []string) error {
		listener, err := dashboard.Listen(*bind)
		if err != nil {
			return badInput(err)
		}
		page, err := dashboard.Serve(ctx, listener, dashboard.Source{Client: c, Title: "Cluster"})
		if err != nil {
			return err
		}
		defer page.Close()
		if err := out.print(map[string]string{"url": page.URL}, func(w io.Writer) { fmt.Fprintln(w, page.URL) }); err != nil {
			return err
		}
		<-ctx.Done()
		return nil
	})
	return cmd
}
