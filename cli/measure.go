package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/emulator"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
)

func init() { commands = append(commands, newMeasure) }

func newMeasure() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "measure",
		Short: "Time moves, on this host or between two nodes of a cluster",
		Long: `Move a worker back and forth between two nodes, verify its result, and report
downtime, total time and stall. A flag that is given a list is swept. The run
directory is what "drover simulate --delays" takes.`,
		Example: `  drover measure --state 1GiB --hot 1MiB --baseline
  drover measure --state 64MiB,256MiB --link 1Gbit --rtt 20ms --tracker kernel,hash
  drover measure --from lab1 --to cloud-3 --key user.key`,
		GroupID: groupExperiments,
		Args:    cobra.NoArgs,
	}
	sweep, stage, conn, flags := newSweepFlags(cmd), newStage(cmd), newConnection(cmd), cmd.Flags()
	baseline := flags.Bool("baseline", false, "also time a bare copy of the state over two TLS streams")
	from := flags.String("from", "", "move between this `NODE` of a running cluster and --to")
	to := flags.String("to", "", "the other `NODE`")
	program := flags.String("program", "drover", "the `PATH` of drover on that cluster's nodes")
	cmd.MarkFlagsRequiredTogether("from", "to")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		conditions, err := sweep.conditions()
		if err == nil {
			err = checkVenue(cmd, *from, *to, conditions)
		}
		if err != nil {
			return badInput(err)
		}
		setting, err := stage.open()
		if err != nil {
			return err
		}
		var m *emulator.Measurement
		if flags.Changed("from") {
			err = conn.use(func(ctx context.Context, c *client.Client) (err error) {
				between := [2]scheduler.NodeID{scheduler.NodeID(*from), scheduler.NodeID(*to)}
				if m, err = emulator.MeasureCluster(ctx, c, *program, between, conditions, setting.Progress); errors.Is(err, scheduler.ErrNotFound) {
					return badInput(err)
				}
				return err
			})
		} else {
			m, err = emulator.Measure(cmd.Context(), setting, conditions, *baseline)
		}
		stage.progress.end()
		if err != nil {
			return err
		}
		return cmp.Or(stage.publish(m.Run, m, func(w io.Writer) { writeMeasurement(w, m) }), m.Err())
	}
	return cmd
}

// checkVenue refuses what has no meaning, or no room, where the moves take place.
func checkVenue(cmd *cobra.Command, from, to string, conditions []emulator.Condition) error {
	given := cmd.Flags().Changed
	if !given("from") {
		if given("key") || given("program") {
			return errors.New("--key and --program are for a running cluster; name two of its nodes with --from and --to")
		}
		return emulator.CheckConditions(conditions)
	}
	for _, name := range []string{"fleet", "link", "rtt", "tracker", "baseline"} {
		if given(name) {
			return fmt.Errorf("--%s is for nodes that measure starts itself; drop it, or --from and --to", name)
		}
	}
	if from == to {
		return errors.New("--from and --to are the same node; name two")
	}
	return nil
}

func writeMeasurement(w io.Writer, m *emulator.Measurement) {
	header := []any{"MODE", "STATE", "HOT", "DIRTY/S", "LINK", "RTT", "TRACKER", "MOVES", "DOWNTIME", "P99", "TOTAL", "P99", "STALL", "P99"}
	if m.Points[0].Baseline != nil {
		header = append(header, "BARE COPY", "DOWNTIME/COPY", "TOTAL/COPY")
	}
	tableRow(w, header...)
	for _, p := range m.Points {
		row := []any{
			p.Mode, units.Size(p.StateBytes), units.Size(p.HotBytes), unlessZero(units.Size(p.DirtyRate)), unlessZero(units.Rate(p.LinkRate)), unlessZero(p.RTT),
			p.Timings.Tracker, p.Timings.Moves, realTime(p.Downtime.P50), realTime(p.Downtime.P99),
			realTime(p.Total.P50), realTime(p.Total.P99), realTime(p.Stall.P50), realTime(p.Stall.P99),
		}
		if b := p.Baseline; b != nil {
			row = append(row, realTime(b.Copy), fmt.Sprintf("1/%.1f", b.CopyOverDowntime), fmt.Sprintf("%.2f", b.TotalOverCopy))
		}
		tableRow(w, row...)
	}
	fmt.Fprintf(w, "\nchecks\t%d wrong results, %d violations\n", m.WrongResults, m.Violations)
}

func unlessZero[T comparable](value T) any {
	if value == *new(T) {
		return ""
	}
	return value
}
