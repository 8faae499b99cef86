package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/drover-sched/drover/emulator/sim"
)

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
