package cli

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"

	"github.com/drover-sched/drover/emulator/compare"
	"github.com/drover-sched/drover/emulator/report"
	"github.com/drover-sched/drover/emulator/rundir"
)

// runStudy simulates all that a study compares, and prints the table.
func runStudy(flags *simulationFlags, out *output, workload string, study compare.Study) error {
	if flags.out != "" {
		if err := compare.Directory.Check(flags.out); err != nil {
			return badInput(err)
		}
	}
	table, err := study.Run(flags.cmd.Context())
	if err == nil && flags.out != "" {
		err = table.Write(flags.out, filepath.Base(workload))
	}
	if err != nil {
		return err
	}
	return out.print(table, func(w io.Writer) {
		writeComparison(w, table)
		if flags.out != "" {
			fmt.Fprintf(w, "\ncharts\t%s\n", filepath.Join(flags.out, rundir.ReportFile))
		}
	})
}

func writeComparison(w io.Writer, table compare.Table) {
	for _, line := range table.Cells() {
		for i := range line {
			line[i] = printable(line[i])
		}
		fmt.Fprintln(w, strings.Join(line, "\t"))
	}
	chart := table.Chart(table.Metrics[0])
	fmt.Fprintf(w, "\n%s: %s\n", chart.Title, chart.Hint)
	for _, bar := range chart.Bars {
		fmt.Fprintf(w, "%s\t%s\n", barLabel(bar), drawBar(chart.Extent(bar)))
	}
	if table.Seeds > 1 {
		fmt.Fprintf(w, "\nMeans of %d seeds; ± and ░ give the 95%% confidence interval.\n", table.Seeds)
	}
	heading := "\nTasks that never ran, over all seeds:\n"
	for i, row := range table.Rows {
		if len(row.Undone) > 0 {
			fmt.Fprint(w, heading)
			heading = ""
			writeReasons(w, barLabel(chart.Bars[i]), row.Undone)
		}
	}
}

func barLabel(bar report.Bar) string {
	return printable(strings.TrimPrefix(bar.Group+", "+bar.Name, ", "))
}

func drawBar(low, _, high float64) string {
	const width = 50
	sure, possible := int(math.Round(low*width)), int(math.Round(high*width))
	return strings.Repeat("█", sure) + strings.Repeat("░", possible-sure)
}
