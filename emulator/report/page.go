// Package report writes a run or a plan as one HTML file that opens offline.
//
// Figures and tables are plain HTML. The charts are drawn in the browser, on
// canvases, by the script in Assets.
package report

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
)

//go:embed assets pages
var files embed.FS

// Assets holds charts.js, schedule.js and style.css, for other pages that draw these charts.
var Assets, _ = fs.Sub(files, "assets")

var pages = sync.OnceValue(func() *template.Template {
	asset := func(name string) (string, error) {
		content, err := fs.ReadFile(Assets, name)
		return string(content), err
	}
	return template.Must(template.New("").Funcs(template.FuncMap{
		"script": func(name string) (template.JS, error) { s, err := asset(name); return template.JS(s), err },
		"style":  func(name string) (template.CSS, error) { s, err := asset(name); return template.CSS(s), err },
	}).ParseFS(files, "pages/*.html"))
})

func render(w io.Writer, page string, view any) error { return pages().ExecuteTemplate(w, page, view) }

// figure is a headline number.
type figure struct {
	Label, Value, Note string
	// Tone is "good", "bad" or empty.
	Tone string
}

// table has names in its first Names columns and numbers in the others.
type table struct {
	Names int
	Head  []string
	Rows  [][]string
	// More counts the rows that were left out.
	More int
}

// maxRows keeps a page short. The CSV files beside it have every row.
const maxRows = 40

func (t *table) add(cells ...string) {
	if len(t.Rows) == maxRows {
		t.More++
		return
	}
	t.Rows = append(t.Rows, cells)
}

func count(n int) string { return humanize.Comma(int64(n)) }

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}

// number writes three significant digits, and every digit before the point.
func number(x float64) string {
	if size := math.Abs(x); size >= 100 || size == 0 {
		return humanize.Comma(int64(math.Round(x)))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// duration writes seconds in the unit that suits them.
func duration(seconds float64) string {
	switch size := math.Abs(seconds); {
	case size == 0:
		return "0 s"
	case size < 1e-3:
		return number(seconds*1e6) + " µs"
	case size < 1:
		return number(seconds*1e3) + " ms"
	case size < 120:
		return number(seconds) + " s"
	case size < 3600:
		return number(seconds/60) + " min"
	case size < 72*3600:
		return number(seconds/3600) + " h"
	}
	return number(seconds/86400) + " days"
}

func milliseconds(ms float64) string { return duration(ms / 1000) }

// currency is the symbol before an amount of money, or empty if it is not known.
type currency string

func (c currency) format(amount float64) string { return c.formatBeside(amount, amount) }

// formatBeside gives an amount as many decimals as suit the total that it stands beside.
func (c currency) formatBeside(amount, total float64) string {
	pattern := "#,###."
	switch size := math.Abs(total); {
	case size > 0 && size < 0.1:
		pattern += "####"
	case size > 0 && size < 500:
		pattern += "##"
	}
	digits, sign := humanize.FormatFloat(pattern, math.Abs(amount)), ""
	if amount < 0 && strings.Trim(digits, "0.") != "" {
		sign = "−"
	}
	return sign + string(c) + digits
}

func percent(part, whole float64) string {
	if whole == 0 {
		return "–"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*math.Abs(part/whole)), ".0") + "%"
}
