package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
)

func init() { commands = append(commands, newServers) }

func newServers() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "servers [--remove ID]",
		Short: "List the servers, or remove one that is gone for good",
		Long: `List the cluster's servers, and whether each leads, follows or does not answer.
A server that is gone counts against the majority until it is removed, which takes
the server.key.`,
		Example: "  drover servers\n  drover servers --remove K3XJ7Q2M --key ~/drover-server/server.key",
		GroupID: groupCluster,
		Args:    cobra.NoArgs,
	}
	out := newOutput(cmd)
	remove := cmd.Flags().String("remove", "", "stop counting the server with this `ID`")
	newConnection(cmd).run(func(ctx context.Context, c *client.Client, _ []string) error {
		if *remove != "" {
			if err := c.RemoveServer(ctx, *remove); err != nil {
				return err
			}
		}
		servers, err := c.ServerStates(ctx)
		if err != nil {
			return err
		}
		return out.print(servers, func(w io.Writer) { writeServerTable(w, servers) })
	})
	return cmd
}

func writeServerTable(w io.Writer, servers []api.ServerState) {
	tableRow(w, "ID", "ADDRESS", "STATE")
	for _, s := range servers {
		tableRow(w, s.ID, s.API, s.State)
	}
}
