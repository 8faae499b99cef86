package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/drover-sched/drover/emulator"
	"github.com/drover-sched/drover/emulator/chaos"
	"github.com/drover-sched/drover/emulator/sim"
)

func writeEmulation(w io.Writer, r *emulator.Result) {
	fmt.Fprintf(w, "cluster\t%d private nodes and up to %d rented, in the %s fleet, under %s\n", r.PrivateNodes, r.PublicNodes, r.Fleet, r.Policy)
	fmt.Fprintf(w, "tasks\t%d of %d completed in %s of the workload's time\n", r.Completed, r.Tasks, traceTime(r.Makespan))
	fmt.Fprintf(w, "checks\t%d wrong results, %d violations\n", r.WrongResults, r.Violations)
	if r.Faults > 0 {
		fmt.Fprintf(w, "faults\t%d struck\n", r.Faults)
	}
	writeExpectations(w, r.Expectations)
	fmt.Fprintf(w, "moves\t%d", r.Moves)
	if r.Withdrawn > 0 {
		fmt.Fprintf(w, ", and %d withdrawn", r.Withdrawn)
	}
	if r.Moves > 0 {
		fmt.Fprintf(w, "\ndowntime\t%s in the median, %s at the 99th percentile; a whole move takes %s",
			realTime(r.Downtime.P50), realTime(r.Downtime.P99), realTime(r.Total.P50))
	}
	fmt.Fprintln(w)
	if r.Completed == 0 || r.ScriptedMoves > 0 {
		return
	}
	fmt.Fprintf(w, "rent\t%.2f for %.1f hours; fcfs would rent %.1f hours, so %.2f is saved\n", r.Bill.Rent+r.Bill.Egress, r.BilledHours, r.Baseline.BilledHours, r.RentSaved)
	miss := func(p sim.Result) string {
		return fmt.Sprintf("%d moves%s and %.1f rented hours%s", p.Moves, deviation(float64(p.Moves), float64(r.Moves)), p.BilledHours, deviation(p.BilledHours, r.BilledHours))
	}
	fmt.Fprintf(w, "predicted\t%s with the measured delays\n\t%s if moves were instant\n", miss(r.Predicted), miss(r.Instant))
}

func deviation(predicted, measured float64) string {
	if measured == 0 {
		return ""
	}
	return fmt.Sprintf(" (%+.1f%%)", 100*(predicted/measured-1))
}

// writeExpectations leaves out what the line of checks has said.
func writeExpectations(w io.Writer, expectations chaos.Expectations) {
	for _, e := range expectations {
		switch {
		case !e.Held:
			fmt.Fprintf(w, "FAILED\t%s: %s\n", e.Name, e.Headline())
		case strings.HasPrefix(e.Name, "min_") || strings.HasPrefix(e.Name, "max_"):
			fmt.Fprintf(w, "held\t%s: %s\n", e.Name, e.Headline())
		}
	}
}
