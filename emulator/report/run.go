package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/scheduler/cost"
)

// Run is what the report of a run is made from.
type Run struct {
	// Command is simulate, emulate, measure or export.
	Command string `json:"command"`
	// Workload names the trace or scenario.
	Workload string `json:"workload,omitempty"`
	check.Evidence
	// Account is that of the history, with its rows.
	Account *account.Account `json:"-"`
	// Baseline is the same workload under fcfs, and Predicted the simulator's
	// forecast of this run. Either may be nil.
	Baseline  *account.Summary `json:"baseline,omitempty"`
	Predicted *account.Summary `json:"predicted,omitempty"`
	// WrongResults counts the tasks whose result differs from an unmoved run's.
	WrongResults int `json:"wrong_results,omitempty"`
}

type runView struct {
	Kind, Title, Lede, Accounting string
	Figures                       []figure
	Schedule                      *Schedule
	Phases                        []Phase
	Moves, Faults                 *table
	Bill, Prediction, Violations  *table
	Promises                      []promise
	Checked                       string
}

type promise struct {
	Text string
	Held bool
}

var kindsOfRun = map[string]string{"simulate": "Simulated run", "emulate": "Emulated run", "measure": "Measured moves", "export": "Cluster history"}

// WriteRun writes the report of a run.
func WriteRun(w io.Writer, run Run) error {
	summary, options, moves := run.Account.Summary(), run.Account.Options(), run.Account.Moves()
	money := currency("")
	if options.Costs == cost.Study() && summary.Accounting == account.ByUse {
		money = "€"
	}
	faults := slices.SortedStableFunc(slices.Values(run.Faults), func(a, b check.Fault) int { return cmp.Compare(a.At, b.At) })
	view := runView{
		Kind:       cmp.Or(kindsOfRun[run.Command], "Run"),
		Title:      title(summary),
		Lede:       lede(run, summary, options),
		Accounting: summary.Accounting.Describe(),
		Figures:    runFigures(run, summary, moves, money),
		Schedule:   NewSchedule(run.Account, faults),
	}
	if run.Command != "simulate" {
		view.Phases, view.Moves = Phases(moves), moveTable(moves)
	}
	if run.Command != "measure" {
		view.Bill = billTable(summary, run.Baseline, money)
	}
	if run.Predicted != nil {
		view.Prediction = predictionTable(summary, *run.Predicted, money)
	}
	if len(faults) > 0 {
		view.Faults = faultTable(run.History, faults, options)
	}
	view.addVerdict(check.Run(run.Evidence))
	return render(w, "run.html", view)
}

func title(s account.Summary) string {
	text := plural(s.Tasks, "task") + " on " + plural(s.PrivateNodes, "private node")
	if s.PublicNodes > 0 {
		text += " and up to " + count(s.PublicNodes) + " rented"
	}
	return text
}

func lede(run Run, s account.Summary, options account.Options) (text string) {
	if run.Workload != "" {
		text += "Workload " + run.Workload + ". "
	}
	if s.Policy != "" {
		text += "Policy " + policyLabel(s) + ". "
	}
	text += "The run spans " + duration(s.Makespan)
	if options.Speedup != 1 {
		text += fmt.Sprintf(", replayed at %s times its speed. Moves and recoveries are timed in real time, all else in the workload's own", number(options.Speedup))
	}
	return text + "."
}

func policyLabel(s account.Summary) string {
	if s.Hold > 0 {
		return s.Policy + " (hold " + duration(s.Hold) + ")"
	}
	return s.Policy
}

func runFigures(run Run, s account.Summary, moves []account.Move, money currency) []figure {
	tasks := figure{Label: "Tasks completed", Value: count(s.Completed), Note: "of " + count(s.Tasks) + ", mean wait " + duration(s.MeanWait)}
	if s.Failed > 0 {
		tasks.Note = fmt.Sprintf("of %s; %s did not succeed", count(s.Tasks), count(s.Failed))
	}
	moved := figure{Label: "Moves", Value: count(s.Moves), Note: "of running tasks"}
	if s.Withdrawn > 0 {
		moved.Note = "and " + count(s.Withdrawn) + " withdrawn"
	}
	figures := []figure{tasks, moved}
	if run.WrongResults > 0 {
		figures = append(figures, figure{"Wrong results", count(run.WrongResults), "differ from an unmoved run", "bad"})
	}
	if down := account.PercentilesOf(moves, downtime); down.P99 > 0 {
		note := "median; 99% within " + milliseconds(down.P99)
		if run.Command == "simulate" {
			note = "median, as the simulator was told"
		}
		figures = append(figures, figure{Label: "Downtime per move", Value: milliseconds(down.P50), Note: note})
	}
	if run.Command != "measure" {
		figures = append(figures, rentFigure(s, run.Baseline, money))
	}
	if p := run.Predicted; p != nil && s.PublicHours > 0 {
		figures = append(figures, figure{Label: "Prediction off by", Value: percent(p.PublicHours-s.PublicHours, s.PublicHours),
			Note: fmt.Sprintf("in rented hours: %s against %s measured", number(p.PublicHours), number(s.PublicHours))})
	}
	return figures
}

func rent(s account.Summary) float64 { return s.Bill.Rent + s.Bill.Egress }

func rentFigure(s account.Summary, baseline *account.Summary, money currency) figure {
	if baseline == nil || baseline.Policy == s.Policy || rent(*baseline) == 0 {
		return figure{Label: "Rent", Value: money.format(rent(s)), Note: "for " + number(s.BilledHours) + " hours"}
	}
	saved := rent(*baseline) - rent(s)
	share := percent(saved, rent(*baseline))
	if saved < 0 {
		return figure{"Extra rent against " + baseline.Policy, money.format(-saved), share + " more than " + money.format(rent(*baseline)), "bad"}
	}
	return figure{"Rent saved against " + baseline.Policy, money.format(saved), share + " of " + money.format(rent(*baseline)), "good"}
}

func billTable(s account.Summary, baseline *account.Summary, money currency) *table {
	t := &table{Names: 1, Head: []string{"", "This run"}}
	compared := baseline != nil && baseline.Policy != s.Policy
	if compared {
		t.Head = append(t.Head, baseline.Policy, "Difference")
	}
	format := func(amount float64) string { return money.formatBeside(amount, s.Cost) }
	line := func(name string, of func(cost.Bill) float64) {
		switch {
		case compared && of(s.Bill)+of(baseline.Bill) > 0:
			t.add(name, format(of(s.Bill)), format(of(baseline.Bill)), format(of(s.Bill)-of(baseline.Bill)))
		case of(s.Bill) > 0:
			t.add(name, format(of(s.Bill)))
		}
	}
	line("Facility and staff", func(b cost.Bill) float64 { return b.Fixed })
	line("Private nodes", func(b cost.Bill) float64 { return b.Nodes })
	line("Power", func(b cost.Bill) float64 { return b.Power })
	line("Rent", func(b cost.Bill) float64 { return b.Rent })
	line("Egress", func(b cost.Bill) float64 { return b.Egress })
	line("Total", cost.Bill.Total)
	return t
}

func predictionTable(measured, predicted account.Summary, money currency) *table {
	t := &table{Names: 1, Head: []string{"", "Predicted", "Measured", "Off by"}}
	line := func(name string, format func(float64) string, p, m float64) {
		t.add(name, format(p), format(m), percent(p-m, m))
	}
	line("Moves", number, float64(predicted.Moves), float64(measured.Moves))
	line("Rented hours", number, predicted.PublicHours, measured.PublicHours)
	line("Private hours", number, predicted.PrivateHours, measured.PrivateHours)
	line("Makespan", duration, predicted.Makespan, measured.Makespan)
	line("Cost", money.format, predicted.Cost, measured.Cost)
	return t
}

func (v *runView) addVerdict(result check.Result) {
	for _, p := range check.Promises {
		v.Promises = append(v.Promises, promise{p.Text, result.Breaches(p) == 0})
	}
	v.Checked = plural(result.Records, "record") + " of the scheduler"
	if result.Stints > 0 {
		v.Checked += " and " + count(result.Stints) + " of the workers themselves"
	}
	if len(result.Violations) == 0 {
		return
	}
	v.Figures = append(v.Figures, figure{"Violations", count(len(result.Violations)), "of drover's promises; see below", "bad"})
	v.Violations = &table{Names: 2, Head: []string{"Violation", "What happened"}}
	for _, violation := range result.Violations {
		v.Violations.add(string(violation.Kind), violation.Detail)
	}
}
