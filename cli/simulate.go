package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/compare"
	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/rundir"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/scheduler"
)

func init() { commands = append(commands, newSimulate) }

func newSimulate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate TRACE|SCENARIO.yaml",
		Short: "Replay a workload on a virtual clock, and say what it costs",
		Long: `Replay a job history or a scenario through the real scheduler on a virtual
clock. A node has one core unless a scenario says otherwise, and a wider task
spans nodes. Flags override the scenario.

With several policies or seeds, or a scenario that has a sweep, print one table
of means with their 95% confidence intervals.`,
		Example: `  drover simulate jobs.swf --private 20 --policy fcfs-fr
  drover simulate jobs.swf --private 20 --policy thrifty --hold 30m --delays runs/measured
  drover simulate lab.yaml --out runs/lab
  drover simulate lab.yaml --policy fcfs,easy,sjnf --seeds 10`,
		GroupID: groupExperiments,
		Args:    cobra.ExactArgs(1),
	}
	flags, out := newSimulationFlags(cmd), newOutput(cmd)
	private := cmd.Flags().Int("private", 0, "own `N` nodes (default enough for the mean load)")
	policies := cmd.Flags().StringSlice("policy", nil, "schedule by policy `P`, or compare P,Q; \"drover policies\" lists them (default fcfs-fr)")
	seeds := cmd.Flags().Int("seeds", 1, "compare over `N` seeds, counting up from --seed")
	metrics := cmd.Flags().StringSlice("metrics", nil, "compare these `METRICS`, such as mean_wait_s,cost")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		variants, err := flags.variants(args[0])
		if err != nil {
			return err
		}
		for i := range variants {
			s, given := &variants[i].Scenario, cmd.Flags().Changed
			if given("private") {
				s.Private = private
			}
			if len(*policies) > 0 {
				s.Policies = *policies
				if !slices.Contains(s.Policies, s.Baseline) {
					s.Baseline = ""
				}
			}
			if given("seeds") {
				s.Seeds = *seeds
			}
			if given("metrics") {
				s.Metrics = *metrics
			}
		}
		study := compare.Study{Variants: variants, Prepare: func(s scenario.Scenario) (scenario.Experiment, *delay.Model, error) {
			return flags.prepare(s, s.Compared()...)
		}}
		if err := study.Validate(); err != nil {
			return badInput(err)
		}
		if !study.IsSingle() {
			return runStudy(flags, out, args[0], study)
		}
		s := variants[0].Scenario
		s.Policy = s.Compared()[0]
		e, delays, err := flags.prepare(s, s.Policy)
		if err != nil {
			return err
		}
		var result sim.Result
		if flags.out == "" {
			result, err = sim.Run(cmd.Context(), e, delays, nil)
		} else {
			result, err = simulateInto(cmd.Context(), flags.out, args[0], e, delays)
		}
		if err != nil {
			return err
		}
		return out.print(result, func(w io.Writer) {
			writeSimulation(w, result)
			if flags.out != "" {
				fmt.Fprintf(w, "report\t%s\n", filepath.Join(flags.out, rundir.ReportFile))
			}
		})
	}
	return cmd
}

// simulateInto writes the simulation as a run directory, with fcfs to compare it with.
func simulateInto(ctx context.Context, dir, workload string, e scenario.Experiment, delays *delay.Model) (sim.Result, error) {
	if err := rundir.Check(dir); err != nil {
		return sim.Result{}, badInput(err)
	}
	run := rundir.Run{Command: "simulate", Workload: filepath.Base(workload)}
	result, err := sim.Run(ctx, e, delays, func(record scheduler.Record) { run.History = append(run.History, record) })
	if err != nil {
		return result, err
	}
	run.Account = account.Of(run.History, e.AccountOptions(0, 1))
	if e.Policy != "fcfs" {
		e.Policy = "fcfs"
		baseline, err := sim.Run(ctx, e, delays, nil)
		if err != nil {
			return result, err
		}
		run.Baseline = &baseline.Summary
	}
	return result, rundir.Write(dir, run, result)
}
