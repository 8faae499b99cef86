package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/emulator/account"
)

func init() { commands = append(commands, newSpending) }

// spending is in the currency of the pools' prices.
type spending struct {
	Pools []api.Pool `json:"pools"`
	Spent float64    `json:"spent"`
	// Moves and RentAvoided cover the tasks that the cluster still remembers.
	Moves       int     `json:"moves"`
	RentAvoided float64 `json:"rent_avoided"`
}

func newSpending() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "spending",
		Short: "Show what each pool has cost, and what moves have saved",
		Long: `Show what each pool's VMs and moves have cost at its configured prices, if all
were released now, and the rent that tasks would have gone on to cost had they not
moved home. That is an upper bound: without moves, others would have had their room.`,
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
		summary := account.Of(history, account.Options{SummaryOnly: true}).Summary()
		total := spending{Pools: pools, Moves: summary.Moves, RentAvoided: summary.RentAvoided}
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
	fmt.Fprintf(w, "\nspent %.2f; %s saved up to %.2f\n", s.Spent, english.Plural(s.Moves, "move", ""), s.RentAvoided)
	for _, pool := range s.Pools {
		if pool.Failure != "" {
			fmt.Fprintf(w, "the latest VM of %s never came: %s\n", pool.ID, printable(pool.Failure))
		}
	}
}
