package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/internal/units"
)

func init() { commands = append(commands, newNodes) }

func newNodes() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "nodes",
		Short:   "List the nodes, and how much of each is in use",
		Example: "  drover nodes\n  drover nodes --json",
		GroupID: groupCluster,
		Args:    cobra.NoArgs,
	}
	out := newOutput(cmd)
	newConnection(cmd).run(func(ctx context.Context, c *client.Client, _ []string) error {
		nodes, err := c.Nodes(ctx)
		if err != nil {
			return err
		}
		pools, err := c.Pools(ctx)
		if err != nil {
			return err
		}
		return out.print(nodes, func(w io.Writer) {
			writeNodeTable(w, nodes)
			for _, pool := range pools {
				switch {
				case pool.Failure != "":
					fmt.Fprintf(w, "the pool %s could not get a VM: %s\n", printable(pool.ID), printable(pool.Failure))
				case pool.Nodes == 0:
					fmt.Fprintf(w, "the pool %s has no node now\n", printable(pool.ID))
				}
			}
		})
	})
	return cmd
}

func writeNodeTable(w io.Writer, nodes []api.Node) {
	tableRow(w, "NAME", "POOL", "STATE", "TASKS", "CORES", "MEMORY", "GPUS", "LOAD", "CRIU", "LABELS")
	for _, n := range nodes {
		has, free := n.Capacity, n.Free
		var gpus, load, criu string
		if has.GPUs > 0 {
			gpus = fmt.Sprintf("%d/%d", has.GPUs-free.GPUs, has.GPUs)
		}
		if n.Load != nil {
			load = fmt.Sprintf("%.2f", *n.Load)
		}
		if n.CRIU {
			criu = "yes"
		}
		tableRow(w, n.Name, n.Pool, n.State, len(n.Tasks), fmt.Sprintf("%d/%d", has.Cores-free.Cores, has.Cores),
			fmt.Sprintf("%s/%s", units.Size(has.Memory-free.Memory), units.Size(has.Memory)), gpus, load, criu, pairsText(n.Labels))
	}
	for _, n := range nodes {
		if n.Why != "" {
			fmt.Fprintf(w, "%s is %s: %s\n", printable(n.Name), n.State, printable(n.Why))
		}
	}
}
