package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/shell"
	"github.com/drover-sched/drover/scheduler"
)

// printable quotes text that could break a table or command a terminal.
func printable[T ~string](text T) string {
	if strings.ContainsFunc(string(text), func(r rune) bool { return !strconv.IsGraphic(r) || r == '\uFFFD' }) {
		return strconv.Quote(string(text))
	}
	return string(text)
}

// tableRow writes one row of a table, with a dash for an empty cell.
func tableRow(w io.Writer, cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if texts[i] = printable(fmt.Sprint(cell)); texts[i] == "" {
			texts[i] = "-"
		}
	}
	fmt.Fprintln(w, strings.Join(texts, "\t"))
}

// shortDuration keeps about three digits.
func shortDuration(d time.Duration) time.Duration {
	for step := 10 * time.Microsecond; step < time.Second; step *= 10 {
		if d < 1000*step {
			return d.Round(step)
		}
	}
	return d.Round(time.Second)
}

func wallClock(t scheduler.Time) string { return time.Unix(0, int64(t)).Format(time.DateTime) }

func commandText(command []string) string {
	words := slices.Clone(command)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n'\"$*?;&|<>()\\") {
			words[i] = shell.Quote(word)
		}
	}
	return strings.Join(words, " ")
}

func pairsText(pairs map[string]string) string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		all = append(all, name+"="+pairs[name])
	}
	return strings.Join(all, ",")
}

// traceTime writes seconds in the unit that suits their size.
func traceTime(seconds float64) string {
	switch d := time.Duration(seconds * float64(time.Second)).Abs(); {
	case d >= 72*time.Hour:
		return fmt.Sprintf("%.1f days", seconds/86400)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%.1f h", seconds/3600)
	case d >= 2*time.Minute:
		return fmt.Sprintf("%.3g min", seconds/60)
	}
	return fmt.Sprintf("%.3g s", seconds)
}

func realTime(milliseconds float64) string {
	if milliseconds >= 999.5 {
		return fmt.Sprintf("%.2f s", milliseconds/1000)
	}
	return fmt.Sprintf("%.3g ms", milliseconds)
}
