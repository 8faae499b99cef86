package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/scheduler"
)

func init() { commands = append(commands, newSpending) }

// spending is in the currency of the pools' prices.
type spending struct {
	Pools []api.Pool `json:"pools"`
	Spent float64    `json:"spent"`
	// Hindsight covers the tasks that the cluster still remembers.
	sim.Hindsight
}

func newSpending() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "spending",
		Short: "Show what each pool has cost, and what moves have saved",
		Long: `Show what each pool's VMs and moves have cost at its configured prices, if all
were released now. To estimate what moving and waiting have saved, replay the
tasks that the cluster remembers in the simulator, under the policy fcfs.`,
		Example: "  drover spending",
		GroupID: groupCluster,
		Args:    cobra.NoArgs,
	}
	out := newOutput(cmd)
	newConnection(cmd).run(func(ctx context.Context, c *client.Client, _ []string) error {
		pools, err := c.Pools(ctx)
		if err != nil {
			return err
		}
		history, _, err := c.History(ctx, 0)
		if err != nil {
			return err
		}
		hindsight, err := sim.LookBack(ctx, history, scheduler.Time(time.Now().UnixNano()))
		if err != nil {
			return err
		}
		total := spending{Pools: pools, Hindsight: hindsight}
		for _, pool := range pools {
			total.Spent += pool.Spent
		}
		return out.print(total, total.write)
	})
	return cmd
}

func (s spending) write(w io.Writer) {
	tableRow(w, "POOL", "NODES", "VMS", "PER HOUR", "SPENT", "CAP")
	for _, pool := range s.Pools {
		var price, spent, limit string
		if pool.Price != nil {
			price, spent = fmt.Sprint(pool.Price.PerHour), fmt.Sprintf("%.2f", pool.Spent)
		}
		if pool.VMs != nil && pool.VMs.SpendingCap > 0 {
			limit = fmt.Sprintf("%.2f", pool.VMs.SpendingCap)
		}
		tableRow(w, pool.ID, pool.Nodes, pool.Leased, price, spent, limit)
	}
	verdict := fmt.Sprintf("about %.2f is saved", max(s.Saved, 0))
	if s.Saved <= -0.005 {
		verdict = fmt.Sprintf("about %.2f is lost", -s.Saved)
	}
	fmt.Fprintf(w, "\nspent %.2f; with %s, %s against fcfs\n", s.Spent, english.Plural(s.Moves, "move", ""), verdict)
	for _, pool := range s.Pools {
		if pool.Failure != "" {
			fmt.Fprintf(w, "the latest VM of %s never came: %s\n", pool.ID, printable(pool.Failure))
		}
	}
}
