package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/drover-sched/drover/emulator/account"
)

// Plan is the outcome of a sweep. Only Runs is needed: each other list adds a chart.
type Plan struct {
	Workload string
	// Currency is the symbol to put before amounts, if it is known.
	Currency string
	// Delay is how long a move took in Runs and Holds, or 0 if that varied.
	Delay time.Duration
	// Runs has a summary for each policy and number of private nodes. Savings are
	// counted against the cheapest of fcfs, or else of the first policy.
	Runs []account.Summary
	// Holds has the cheapest run for each policy and hold budget.
	Holds []account.Summary
	// Delays has the cheapest run for each policy that moves and each delay of a move.
	Delays []Delayed
	// BreakEven has, by policy, the delay in seconds at which moving stops paying.
	// Without it the page names the two of Delays that it lies between.
	BreakEven map[string]float64
}

// Delayed is a run in which every move took Delay.
type Delayed struct {
	Delay time.Duration
	account.Summary
}

// chart is what drover.lines in charts.js draws.
type chart struct {
	X      axis     `json:"x"`
	Y      axis     `json:"y"`
	Series []series `json:"series"`
}

type axis struct {
	Label string `json:"label"`
	// Scale is "duration" or "log-duration" for seconds, "count" for whole numbers, or empty.
	Scale  string `json:"scale"`
	Prefix string `json:"prefix"`
}

type series struct {
	Name   string  `json:"name"`
	Colour int     `json:"colour"`
	Dashed bool    `json:"dashed"`
	Points []point `json:"points"`
}

type point struct {
	X   float64 `json:"x"`
	Y   float64 `json:"y"`
	Tip string  `json:"tip"`
	// Mark is written beside the point.
	Mark string `json:"mark,omitempty"`
}

type planView struct {
	Kind, Title, Lede, Accounting string
	Figures                       []figure
	Best                          *table
	Charts                        map[string]*chart
	BreakEven                     []string

	money    currency
	policies []string // in the order of their colours
}

// WritePlan writes the page of a plan.
func WritePlan(w io.Writer, plan Plan) error {
	if len(plan.Runs) == 0 {
		return errors.New("the plan has no runs to report")
	}
	v := &planView{Kind: "Plan", Accounting: plan.Runs[0].Accounting.Describe(), Charts: map[string]*chart{}, money: currency(plan.Currency)}
	optima := cheapestOfEach(plan.Runs)
	baseline := optima[max(slices.IndexFunc(optima, func(s account.Summary) bool { return s.Policy == "fcfs" }), 0)]
	v.addHeadline(plan, optima, baseline)
	v.addSizes(plan.Runs, optima)
	v.addHolds(plan.Holds)
	v.addDelays(plan, baseline)
	return render(w, "plan.html", v)
}

// byCost puts a run that leaves tasks undone last, however cheap it is.
func byCost(a, b account.Summary) int {
	return cmp.Or(cmp.Compare(b.Completed, a.Completed), cmp.Compare(a.Cost, b.Cost))
}

func cheapestOfEach(runs []account.Summary) (optima []account.Summary) {
	for _, run := range runs {
		i := slices.IndexFunc(optima, func(s account.Summary) bool { return s.Policy == run.Policy && s.Hold == run.Hold })
		if i < 0 {
			optima = append(optima, run)
		} else if byCost(run, optima[i]) < 0 {
			optima[i] = run
		}
	}
	return optima
}

func (v *planView) addHeadline(plan Plan, optima []account.Summary, baseline account.Summary) {
	best := slices.MinFunc(optima, byCost)
	v.Title = fmt.Sprintf("Own %s and run %s", plural(best.PrivateNodes, "node"), policyLabel(best))
	v.Lede = fmt.Sprintf("The cheapest of %s of %s (%s over %s).", plural(len(plan.Runs), "simulation"),
		cmp.Or(plan.Workload, "the workload"), plural(best.Tasks, "task"), duration(best.Makespan))
	if plan.Delay > 0 {
		v.Lede += " A move takes " + duration(plan.Delay.Seconds()) + "."
	}
	if !slices.ContainsFunc(plan.Runs, func(s account.Summary) bool { return s.PrivateNodes > best.PrivateNodes }) {
		v.Lede += " No larger size was tried, and one may be cheaper."
	} else if best.PrivateNodes > 0 && !slices.ContainsFunc(plan.Runs, func(s account.Summary) bool { return s.PrivateNodes < best.PrivateNodes }) {
		v.Lede += " No smaller size was tried, and one may be cheaper."
	}
	v.Figures = []figure{
		{Label: "Private nodes", Value: count(best.PrivateNodes), Note: "and up to " + count(best.PublicNodes) + " rented"},
		{Label: "Cost", Value: v.money.format(best.Cost), Note: "of which " + v.money.format(rent(best)) + " is rent"},
	}
	if saved := baseline.Cost - best.Cost; saved > 0 {
		note := fmt.Sprintf("%s less than its best, at %s", percent(saved, baseline.Cost), plural(baseline.PrivateNodes, "node"))
		v.Figures = append(v.Figures, figure{"Saved against " + baseline.Policy, v.money.format(saved), note, "good"})
	}
	v.Figures = append(v.Figures, figure{Label: "Mean wait", Value: duration(best.MeanWait), Note: "at most " + duration(best.MaxWait)})
	v.Best = &table{Names: 1, Head: []string{"Policy", "Private nodes", "Cost", "Saving", "Rented hours", "Moves", "Mean wait"}}
	for _, s := range optima {
		v.Best.add(policyLabel(s), count(s.PrivateNodes), v.money.format(s.Cost), v.money.formatBeside(baseline.Cost-s.Cost, s.Cost),
			number(s.PublicHours), count(s.Moves), duration(s.MeanWait))
	}
}

func (v *planView) costAxis() axis { return axis{Label: "Cost", Prefix: string(v.money)} }

// plot adds a point to the named line. A policy has one colour in all charts.
func (v *planView) plot(c *chart, name, policy string, p point) *series {
	if !slices.Contains(v.policies, policy) {
		v.policies = append(v.policies, policy)
	}
	i := slices.IndexFunc(c.Series, func(s series) bool { return s.Name == name })
	if i < 0 {
		i, c.Series = len(c.Series), append(c.Series, series{Name: name, Colour: slices.Index(v.policies, policy)})
	}
	line := &c.Series[i]
	at, _ := slices.BinarySearchFunc(line.Points, p.X, func(q point, x float64) int { return cmp.Compare(q.X, x) })
	line.Points = slices.Insert(line.Points, at, p)
	return line
}

func (v *planView) describe(s account.Summary) string {
	return fmt.Sprintf("%s, %s\n%s, %s rented hours, mean wait %s", policyLabel(s), plural(s.PrivateNodes, "node"),
		v.money.format(s.Cost), number(s.PublicHours), duration(s.MeanWait))
}

func (v *planView) addSizes(runs, optima []account.Summary) {
	nodes := axis{Label: "Private nodes", Scale: "count"}
	costs, hours := &chart{X: nodes, Y: v.costAxis()}, &chart{X: nodes, Y: axis{Label: "Rented hours"}}
	for _, s := range runs {
		p := point{X: float64(s.PrivateNodes), Y: s.PublicHours, Tip: v.describe(s)}
		v.plot(hours, policyLabel(s), s.Policy, p)
		if p.Y = s.Cost; slices.Contains(optima, s) {
			p.Mark = plural(s.PrivateNodes, "node") + ", " + v.money.format(s.Cost)
		}
		v.plot(costs, policyLabel(s), s.Policy, p)
	}
	v.Charts["cost"], v.Charts["hours"] = costs, hours
}

func (v *planView) addHolds(holds []account.Summary) {
	if len(holds) == 0 {
		return
	}
	c := &chart{X: axis{Label: "Mean wait", Scale: "duration"}, Y: v.costAxis()}
	for _, s := range holds {
		p := point{X: s.MeanWait, Y: s.Cost, Tip: v.describe(s)}
		if s.Hold > 0 {
			p.Mark = "hold " + duration(s.Hold)
		}
		v.plot(c, s.Policy, s.Policy, p)
	}
	v.Charts["waiting"] = c
}

func (v *planView) addDelays(plan Plan, baseline account.Summary) {
	if len(plan.Delays) == 0 {
		return
	}
	c := &chart{X: axis{Label: "Delay of a move", Scale: "log-duration"}, Y: v.costAxis()}
	found := map[string]float64{}
	for _, d := range plan.Delays {
		if d.Policy != baseline.Policy {
			found[policyLabel(d.Summary)] = plan.BreakEven[d.Policy]
			v.plot(c, policyLabel(d.Summary), d.Policy, point{X: d.Delay.Seconds(), Y: d.Cost, Tip: v.describe(d.Summary) + "\nwhen a move takes " + duration(d.Delay.Seconds())})
		}
	}
	for _, line := range c.Series {
		v.BreakEven = append(v.BreakEven, breakEven(line, found[line.Name], baseline))
	}
	for _, d := range plan.Delays {
		v.plot(c, policyLabel(baseline), baseline.Policy, point{X: d.Delay.Seconds(), Y: baseline.Cost, Tip: v.describe(baseline)}).Dashed = true
	}
	v.Charts["delay"] = c
}

// breakEven says where a line of costs by delay first reaches the baseline's cost.
func breakEven(line series, found float64, baseline account.Summary) string {
	i := slices.IndexFunc(line.Points, func(p point) bool { return p.Y >= baseline.Cost })
	switch i {
	case -1:
		return fmt.Sprintf("%s is cheaper than %s at every delay tried, up to %s.", line.Name, baseline.Policy, duration(line.Points[len(line.Points)-1].X))
	case 0:
		return fmt.Sprintf("%s is no cheaper than %s even at %s.", line.Name, baseline.Policy, duration(line.Points[0].X))
	}
	if found > 0 {
		return fmt.Sprintf("%s stops paying when a move takes about %s.", line.Name, duration(found))
	}
	return fmt.Sprintf("%s stops paying between %s and %s.", line.Name, duration(line.Points[i-1].X), duration(line.Points[i].X))
}
