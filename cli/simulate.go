package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"time"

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

func writeSimulation(w io.Writer, r sim.Result) {
	fmt.Fprintf(w, "policy\t%s\n", policyWithHold(r))
	fmt.Fprintf(w, "nodes\t%d private, up to %d rented at once\n", r.PrivateNodes, r.PublicNodes)
	fmt.Fprintf(w, "tasks\t%d of %d completed in %s\n", r.Completed, r.Tasks, traceTime(r.Makespan))
	writeReasons(w, "rejected", r.Rejected)
	writeReasons(w, "unplaceable", r.Unplaceable)
	writeReasons(w, "faults left out", r.Unmodelled)
	writeReasons(w, "rows dropped", r.Dropped)
	fmt.Fprintf(w, "waits\t%s on average, %s at most; tasks end %s late on average\n", traceTime(r.MeanWait), traceTime(r.MaxWait), traceTime(r.MeanLate))
	fmt.Fprintf(w, "moves\t%d", r.Moves)
	if r.Withdrawn > 0 {
		fmt.Fprintf(w, ", and %d withdrawn", r.Withdrawn)
	}
	if r.Parks > 0 {
		fmt.Fprintf(w, "; %d parks", r.Parks)
	}
	fmt.Fprintf(w, "\nhours\t%.1f private, %.1f rented, %.1f billed\n", r.PrivateHours, r.PublicHours, r.BilledHours)
	fmt.Fprintf(w, "cost\t%.2f = %.2f fixed + %.2f nodes + %.2f power + %.2f rent + %.2f egress\n",
		r.Cost, r.Bill.Fixed, r.Bill.Nodes, r.Bill.Power, r.Bill.Rent, r.Bill.Egress)
	writeAssumptions(w, r)
}

// writeAssumptions says what a simulation's figures rest on.
func writeAssumptions(w io.Writer, r sim.Result) {
	fmt.Fprintf(w, "billing\t%s\n", r.Accounting.Describe())
	label := "delays"
	for _, line := range r.Delays.Lines() {
		fmt.Fprintf(w, "%s\t%s\n", label, line)
		label = ""
	}
}

// writeReasons lists the commonest reasons, and counts the rest.
func writeReasons(w io.Writer, label string, counts map[string]int) {
	const shown = 5
	reasons := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	rest := 0
	for i, reason := range reasons {
		if i >= shown {
			rest += counts[reason]
			continue
		}
		fmt.Fprintf(w, "%s\t%d: %s\n", label, counts[reason], printable(reason))
		label = ""
	}
	if rest > 0 {
		fmt.Fprintf(w, "\t%d for other reasons, which --json lists\n", rest)
	}
}

func policyWithHold(r sim.Result) string {
	if r.Hold == 0 {
		return r.Policy
	}
	return fmt.Sprintf("%s, hold %s", r.Policy, traceTime(r.Hold))
}

// traceTime writes seconds in the unit that suits their size.
func traceTime(seconds float64) string {
	switch d := time.Duration(seconds * float64(time.Second)).Abs(); {
	case d >= 72*time.Hour:
		return fmt.Sprintf("%.1f days", seconds/86400)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%.1f h", seconds/3600)
	case d >= 2*time.Minute:
		return fmt.Sprintf("%.3g min", seconds/60)
	}
	return fmt.Sprintf("%.3g s", seconds)
}
