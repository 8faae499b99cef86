package report

import (
	"io"
	"slices"
)

// Comparison sets policies side by side.
type Comparison struct {
	Workload string
	Seeds    int
	// Cells is the table with its head first. It has names in its first Names columns.
	Cells  [][]string
	Names  int
	Charts []Bars
}

// Bars is a chart of one metric.
type Bars struct {
	Title, Hint string
	Bars        []Bar
}

// Bar is a mean and the half-width of its confidence interval.
type Bar struct {
	// Bars of one Group stand together, and those of one Name share a colour.
	Group, Name  string
	Mean, Margin float64
	Text         string
}

// Extent returns where a bar's interval begins, its mean lies and its interval
// ends, as parts of the chart's width.
func (c Bars) Extent(b Bar) (low, mean, high float64) {
	most := 0.0
	for _, bar := range c.Bars {
		most = max(most, bar.Mean+bar.Margin)
	}
	if most == 0 {
		return 0, 0, 0
	}
	return max(b.Mean-b.Margin, 0) / most, max(b.Mean, 0) / most, max(b.Mean+b.Margin, 0) / most
}

type barView struct {
	Bar
	// Opens says that it is the first of a group that has a name.
	Opens              bool
	Colour             int
	Width, Low, Spread float64 // in percent
}

type barsView struct {
	Title, Hint string
	Bars        []barView
}

// WriteComparison writes the page of a comparison.
func WriteComparison(w io.Writer, c Comparison) error {
	view := struct {
		Kind, Title, Lede string
		Figures           []figure
		Table             *table
		Charts            []barsView
	}{Kind: "Comparison", Title: c.Workload, Table: &table{Names: c.Names, Head: c.Cells[0], Rows: c.Cells[1:]}}
	view.Lede = "Each figure comes from one simulation, so there are no confidence intervals."
	if c.Seeds > 1 {
		view.Lede = "Means of " + plural(c.Seeds, "seed") + ", with their 95% confidence intervals."
	}
	var names []string
	for _, chart := range c.Charts {
		drawn, group := barsView{Title: chart.Title, Hint: chart.Hint}, ""
		for _, bar := range chart.Bars {
			if !slices.Contains(names, bar.Name) {
				names = append(names, bar.Name)
			}
			low, mean, high := chart.Extent(bar)
			drawn.Bars = append(drawn.Bars, barView{bar, bar.Group != group, slices.Index(names, bar.Name) % 6, 100 * mean, 100 * low, 100 * (high - low)})
			group = bar.Group
		}
		view.Charts = append(view.Charts, drawn)
	}
	return render(w, "comparison.html", view)
}
