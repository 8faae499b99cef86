package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/emulator/rundir"
)

func init() { commands = append(commands, newExport) }

func newExport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export DIR",
		Short: "Write the cluster's history as a run directory",
		Long: `Write all that the cluster retains of its history as a run directory, for
drover check, drover simulate --delays, and its own report.html. The history holds
every task's command and the variables that --env gave it.`,
		Example: "  drover export last-month && drover simulate trace.swf --delays last-month",
		GroupID: groupCluster,
		Args:    cobra.ExactArgs(1),
	}
	out := newOutput(cmd)
	newConnection(cmd).run(func(ctx context.Context, c *client.Client, args []string) error {
		dir := args[0]
		if err := rundir.Check(dir); err != nil {
			return badInput(err)
		}
		history, _, err := c.History(ctx, 0)
		if err != nil {
			return err
		}
		run := rundir.Run{Command: "export", Evidence: check.Evidence{History: history}, Account: account.Of(history, account.Options{})}
		summary := run.Account.Summary()
		if err := rundir.Write(dir, run, summary); err != nil {
			return err
		}
		return out.print(summary, func(w io.Writer) {
			fmt.Fprintf(w, "tasks\t%d, of which %d completed\nmoves\t%d\nreport\t%s\n", summary.Tasks, summary.Completed, summary.Moves, filepath.Join(dir, rundir.ReportFile))
		})
	})
	return cmd
}
