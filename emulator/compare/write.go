package compare

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/emulator/report"
	"github.com/drover-sched/drover/emulator/rundir"
)

// Directory is the kind of directory that a comparison is written to.
var Directory = rundir.Findings{Noun: "comparison", Version: 1}

// Write stores the figures and their page of charts in a directory that has passed [Directory]'s check.
func (t Table) Write(dir, workload string) error {
	page := report.Comparison{Workload: workload, Seeds: t.Seeds, Cells: t.Cells(), Names: len(t.Rows[0].Variant) + 1}
	for _, metric := range t.Metrics {
		page.Charts = append(page.Charts, t.Chart(metric))
	}
	return Directory.Write(dir, t, func(w io.Writer) error { return report.WriteComparison(w, page) })
}

// Cells returns the table as text, with its head first.
func (t Table) Cells() [][]string {
	var head []string
	for _, choice := range t.Rows[0].Variant {
		head = append(head, choice.Variable)
	}
	head = append(head, "policy")
	for _, metric := range t.Metrics {
		head = append(head, metric.Name)
	}
	if t.Baseline != "" {
		head = append(head, t.Metrics[0].Name+" / "+t.Baseline, "seeds below")
	}
	cells := [][]string{head}
	for _, row := range t.Rows {
		var line []string
		for _, choice := range row.Variant {
			line = append(line, choice.Name)
		}
		line = append(line, row.Policy)
		for _, metric := range t.Metrics {
			line = append(line, row.Figures[metric.Name].String())
		}
		if t.Baseline != "" {
			relative := "-"
			if row.Relative != nil {
				relative = row.Relative.String()
			}
			line = append(line, relative, fmt.Sprintf("%d of %d", row.Below, t.Seeds))
		}
		cells = append(cells, line)
	}
	return cells
}

// Chart returns a bar for each row.
func (t Table) Chart(metric Metric) report.Bars {
	chart := report.Bars{Title: metric.Name, Hint: metric.Summary}
	for _, row := range t.Rows {
		var variant []string
		for _, choice := range row.Variant {
			variant = append(variant, choice.Variable+" "+choice.Name)
		}
		figure := row.Figures[metric.Name]
		chart.Bars = append(chart.Bars, report.Bar{
			Group: strings.Join(variant, ", "), Name: row.Policy, Mean: figure.Mean, Margin: figure.Margin, Text: figure.String(),
		})
	}
	return chart
}

// String gives the mean four significant digits, and the margin as many decimals.
func (e Estimate) String() string {
	decimals := 0
	if e.Margin != 0 || e.Mean != math.Round(e.Mean) {
		decimals = min(max(3-int(math.Floor(math.Log10(max(math.Abs(e.Mean), e.Margin)))), 0), 9)
	}
	text := strconv.FormatFloat(e.Mean, 'f', decimals, 64)
	if len(e.Values) > 1 {
		text += " ± " + strconv.FormatFloat(e.Margin, 'f', decimals, 64)
	}
	return text
}
