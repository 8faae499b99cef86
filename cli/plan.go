package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/emulator/plan"
	"github.com/drover-sched/drover/emulator/rundir"
	"github.com/drover-sched/drover/internal/yamlfile"
	"github.com/drover-sched/drover/scheduler/policy"
)

func init() { commands = append(commands, newPlan) }

func newPlan() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan TRACE|SCENARIO.yaml",
		Short: "Find how many nodes to own, and what each policy saves",
		Long: `Simulate a workload for every number of private nodes under every policy, and
print the cheapest. With --curves or --out, also find what waiting saves and the
delay at which moving stops paying.`,
		Example: `  drover plan jobs.swf --private 10..45 --policy fcfs,fcfs-fr
  drover plan jobs.swf --policy fcfs,hold-only,thrifty --hold 30m --delays runs/measured --out runs/plan`,
		GroupID: groupExperiments,
		Args:    cobra.ExactArgs(1),
	}
	flags, out := newSimulationFlags(cmd), newOutput(cmd)
	sizes := cmd.Flags().String("private", "", "try these `SIZES`: 10..45, 100..400:25 or 8,16,32 (default up to three times the mean load)")
	policies := cmd.Flags().StringSlice("policy", []string{"fcfs", "fcfs-fr", "thrifty"}, "try these `POLICIES`")
	curves := cmd.Flags().Bool("curves", false, "vary the hold and the delay of a move as well")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		sweep, err := prepareSweep(flags, args[0], *sizes, *policies)
		if err != nil {
			return err
		}
		if flags.out != "" {
			if err := plan.Directory.Check(flags.out); err != nil {
				return badInput(err)
			}
		}
		found, err := sweep.Run(cmd.Context())
		if err == nil && (*curves || flags.out != "") {
			found.Curves, err = sweep.Curves(cmd.Context(), found)
		}
		if err == nil && flags.out != "" {
			err = sweep.Write(flags.out, filepath.Base(args[0]), found)
		}
		if err != nil {
			return err
		}
		return out.print(found, func(w io.Writer) {
			writePlan(w, sweep, found)
			if flags.out != "" {
				fmt.Fprintf(w, "charts\t%s\n", filepath.Join(flags.out, rundir.ReportFile))
			}
		})
	}
	return cmd
}

func prepareSweep(flags *simulationFlags, path, sizes string, policies []string) (sweep plan.Sweep, err error) {
	for _, name := range policies {
		if _, err := policy.New(name, policy.Options{ReadFile: yamlfile.Text}); err != nil {
			return sweep, badInput(err)
		}
		if !slices.Contains(sweep.Policies, name) {
			sweep.Policies = append(sweep.Policies, name)
		}
	}
	if len(policies) == 0 {
		return sweep, badInput(errors.New("--policy names no policy; write a list like fcfs,thrifty"))
	}
	if sizes != "" {
		if sweep.Sizes, err = plan.ParseSizes(sizes); err != nil {
			return sweep, badInput(err)
		}
	}
	s, err := flags.scenario(path)
	if err != nil {
		return sweep, err
	}
	s.Private = new(0) // the sweep sets it
	if sweep.Experiment, sweep.Delays, err = flags.prepare(s, policies...); err == nil && sizes == "" {
		sweep.Sizes = plan.SizesAround(sweep.Experiment)
	}
	return sweep, err
}

func writePlan(w io.Writer, sweep plan.Sweep, p plan.Plan) {
	baseline, cheapest := p.Best[p.Baseline], p.Best[p.Cheapest]
	fmt.Fprintln(w, "POLICY\tOWN\tCOST\tSAVING\tRENTED HOURS\tMOVES\tMEAN WAIT\tMEAN LATE")
	for _, name := range sweep.Policies {
		r := p.Best[name]
		fmt.Fprintf(w, "%s\t%d\t%.2f\t%.2f\t%.1f\t%d\t%s\t%s\n", policyWithHold(r), r.PrivateNodes, r.Cost, baseline.Cost-r.Cost,
			r.PublicHours, r.Moves, traceTime(r.MeanWait), traceTime(r.MeanLate))
	}
	fmt.Fprintf(w, "\nThe cheapest is %s on %d private nodes", p.Cheapest, cheapest.PrivateNodes)
	if p.Cheapest != p.Baseline {
		fmt.Fprintf(w, ", which saves %.2f (%.1f%%) against %s on %d", p.Saving, 100*p.Saving/baseline.Cost, p.Baseline, baseline.PrivateNodes)
	}
	fmt.Fprintln(w, ".")
	if edge := sweep.AtEdge(p); len(edge) > 0 {
		fmt.Fprintf(w, "The best size for %s is at an end of the range; widen --private.\n", strings.Join(edge, " and "))
	}
	if p.Curves != nil {
		writeCurves(w, sweep.Policies, p.Curves)
	}
	fmt.Fprintf(w, "\ntasks\t%d of %d completed\n", cheapest.Completed, cheapest.Tasks)
	writeReasons(w, "unplaceable", cheapest.Unplaceable)
	writeReasons(w, "rows dropped", cheapest.Dropped)
	writeAssumptions(w, cheapest)
}

func writeCurves(w io.Writer, policies []string, curves *plan.Curves) {
	for _, name := range policies {
		if at, ok := curves.BreakEven[name]; ok {
			fmt.Fprintf(w, "%s stops paying when a move takes about %s.\n", name, traceTime(at))
		}
	}
	if len(curves.ByHold) > 0 {
		fmt.Fprintln(w, "\nPOLICY\tHOLD\tOWN\tCOST\tMEAN LATE")
	}
	for _, r := range curves.ByHold {
		fmt.Fprintf(w, "%s\t%s\t%d\t%.2f\t%s\n", r.Policy, traceTime(r.Hold), r.PrivateNodes, r.Cost, traceTime(r.MeanLate))
	}
}
