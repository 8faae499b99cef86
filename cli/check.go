package cli

import (
	"fmt"
	"io"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/emulator/rundir"
)

func init() { commands = append(commands, newCheck) }

func newCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check DIR",
		GroupID: groupExperiments,
		Short:   "Check that a run kept drover's promises",
		Long: "Check that a run kept drover's promises: no task is lost, none runs twice at once,\n" +
			"no checkpointed work is lost and no VM leaks. It reads the scheduler's history and,\n" +
			"where the run has them, the workers' own records. The exit status is 1 on a violation.",
		Example: "  drover emulate --chaos --out run\n  drover check run",
		Args:    cobra.ExactArgs(1),
	}
	out := newOutput(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		stored, err := rundir.Read(args[0])
		if err != nil {
			return badInput(err)
		}
		result := check.Run(stored.Evidence)
		if err := out.print(result, func(w io.Writer) { writeVerdict(w, result) }); err != nil {
			return err
		}
		if n := len(result.Violations); n > 0 {
			return fmt.Errorf("%s has %s", args[0], english.Plural(n, "violation", ""))
		}
		return nil
	}
	return cmd
}

func writeVerdict(w io.Writer, result check.Result) {
	const shown = 50
	for _, promise := range check.Promises {
		verdict := "held"
		if result.Breaches(promise) > 0 {
			verdict = "BROKEN"
		}
		fmt.Fprintf(w, "%s\t%s\n", verdict, promise.Text)
	}
	fmt.Fprintf(w, "\nChecked %s in %s of the scheduler and %d of the workers.\n",
		english.Plural(result.Tasks, "task", ""), english.Plural(result.Records, "record", ""), result.Stints)
	if result.Unfinished > 0 || len(result.HeldVMs) > 0 {
		fmt.Fprintf(w, "The history ends with %s unfinished and %s held.\n",
			english.Plural(result.Unfinished, "task", ""), english.Plural(len(result.HeldVMs), "VM", "VMs"))
	}
	for i, violation := range result.Violations {
		if i == shown {
			fmt.Fprintf(w, "and %d more, which --json lists\n", len(result.Violations)-shown)
			break
		}
		fmt.Fprintln(w, violation)
	}
}
