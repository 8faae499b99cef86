package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/client"
)

func init() { commands = append(commands, newMetrics) }

func newMetrics() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "metrics",
		Short:   "Print the cluster's metrics for Prometheus",
		Example: "  drover metrics > drover.tmp && mv drover.tmp drover.prom",
		GroupID: groupCluster,
		Args:    cobra.NoArgs,
	}
	newConnection(cmd).run(func(ctx context.Context, c *client.Client, _ []string) error {
		text, err := c.Metrics(ctx)
		if err == nil {
			_, err = cmd.OutOrStdout().Write(text)
		}
		return err
	})
	return cmd
}
