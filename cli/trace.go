package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/emulator/trace"
)

func init() { commands = append(commands, newTrace) }

func newTrace() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "trace FILE",
		GroupID: groupExperiments,
		Short:   "Show what drover reads from a job history, and which rows it drops",
		Long: "Show what drover reads from a job history, and which rows it drops.\n\n" +
			"FILE is an SWF log, the output of sacct --parsable2, a Batsim workload, a CSV file\n" +
			"with the columns submit and runtime, or a run directory. It may be gzipped.",
		Example: "  sacct --allusers --starttime 2024-01-01 --parsable2 \\\n" +
			"    --format=JobID,Submit,Elapsed,Timelimit,State,AllocCPUS,AllocTRES > jobs.txt\n" +
			"  drover trace jobs.txt",
		Args: cobra.ExactArgs(1),
	}
	out := newOutput(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		loaded, err := trace.Load(args[0])
		if err != nil {
			return badInput(err)
		}
		summary := loaded.Summary()
		return out.print(summary, func(w io.Writer) { writeTraceSummary(w, summary) })
	}
	return cmd
}

func writeTraceSummary(w io.Writer, s trace.Summary) {
	count := func(n int) string { return humanize.Comma(int64(n)) }
	hours := func(seconds float64) string { return humanize.FormatFloat("#,###.##", seconds/3600) + " h" }
	fmt.Fprintf(w, "format\t%s\nrows\t%s\ntasks\t%s\n", s.Format, count(s.Rows), count(s.Tasks))
	for _, reason := range slices.Sorted(maps.Keys(s.Dropped)) {
		fmt.Fprintf(w, "dropped\t%s (%s)\n", count(s.Dropped[reason]), reason)
	}
	fmt.Fprintf(w, "span\t%s\nruntime\t%s\ncore time\t%s\n", hours(s.Span), hours(s.Runtime), hours(s.CoreTime))
	fmt.Fprintf(w, "cores\t%s in the widest task, %s at the peak if no task waits\n", count(s.MaxCores), count(s.PeakCores))
	for _, note := range s.Notes {
		fmt.Fprintf(w, "note\t%s\n", note)
	}
}
