//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/units"
)

const tableHeader = "| Work | drover | Beside | Its figure | Ratio | Target | Met |\n|---|--:|---|--:|--:|---|---|"

// A reading is a figure, or the reason why there is none.
type reading struct {
	value float64
	text  string
	err   error
}

// missing is the error of a peer or an input that this host lacks.
type missing string

func (m missing) Error() string { return "missing: " + string(m) }

func took(d time.Duration) reading {
	if d < time.Second {
		return reading{value: d.Seconds(), text: digits(d.Seconds()*1000) + " ms"}
	}
	return reading{value: d.Seconds(), text: digits(d.Seconds()) + " s"}
}

func size(bytes int64) reading {
	return reading{value: float64(bytes), text: units.Size(bytes).String()}
}

func rate(count int, d time.Duration) reading {
	perSecond := float64(count) / d.Seconds()
	return reading{value: perSecond, text: digits(perSecond) + "/s"}
}

func percent(share float64) reading { return reading{value: share, text: digits(100*share) + "%"} }

func count(n int) reading { return reading{value: float64(n), text: strconv.Itoa(n)} }

// unless returns r if err is nil.
func (r reading) unless(err error) reading {
	if err != nil {
		return reading{err: err}
	}
	return r
}

func (r reading) String() string {
	switch {
	case r.err == nil:
		return r.text
	case errors.As(r.err, new(missing)):
		return r.err.Error()
	}
	return "failed"
}

// digits writes x with three significant digits, and no exponent.
func digits(x float64) string {
	if x == 0 {
		return "0"
	}
	return strconv.FormatFloat(x, 'f', max(0, 2-int(math.Floor(math.Log10(math.Abs(x))))), 64)
}

// A target bounds the ratio of drover's figure to the one beside it.
type target struct {
	text  string
	ratio func(ours, theirs float64) float64
	holds func(ratio float64) bool
}

func quotient(a, b float64) float64 { return a / b }

func atMost(times float64) target {
	return target{fmt.Sprintf("at most %g×", times), quotient, func(r float64) bool { return r <= times }}
}

func atLeast(times float64) target {
	return target{fmt.Sprintf("at least %g×", times), quotient, func(r float64) bool { return r >= times }}
}

func shorter(times float64) target {
	t := atLeast(times)
	t.text, t.ratio = fmt.Sprintf("%g× shorter", times), func(ours, theirs float64) float64 { return theirs / ours }
	return t
}

// none is met by a figure of zero, and has nothing beside it.
var none = target{"none", func(ours, _ float64) float64 { return ours }, func(r float64) bool { return r == 0 }}

// noted is for a line that explains a gap.
var noted = target{ratio: quotient}

// A line of the table sets one figure of drover beside a peer's or a limit.
type line struct {
	work   string
	ours   reading
	beside string
	theirs reading
	target target
}

func (l line) String() string {
	ratio, met := "", "not run"
	if cmp.Or(l.ours.err, l.theirs.err) == nil {
		r := l.target.ratio(l.ours.value, l.theirs.value)
		switch {
		case l.target.holds == nil:
			met = ""
		case l.target.holds(r):
			met = "yes"
		default:
			met = "**no**"
		}
		if l.beside != "" && !math.IsInf(r, 0) && !math.IsNaN(r) {
			ratio = digits(r) + "×"
		}
	}
	return "| " + strings.Join([]string{l.work, l.ours.String(), l.beside, l.theirs.String(), ratio, l.target.text, met}, " | ") + " |"
}

// failure returns what went wrong, other than that something is missing.
func (l line) failure() error {
	return errors.Join(slices.DeleteFunc([]error{l.ours.err, l.theirs.err}, func(err error) bool { return errors.As(err, new(missing)) })...)
}

// A rival is one of several ways to do the same work.
type rival struct {
	name string
	reading
}

// best returns the rival with the smallest figure, and names those that have none.
func best(rivals ...rival) (name string, figure reading) {
	var winner *rival
	var absent []string
	for _, r := range rivals {
		if r.err != nil {
			log.Printf("%s: %v", r.name, r.err)
			absent = append(absent, fmt.Sprintf("; %s %s", r.name, r.reading))
		} else if winner == nil || r.value < winner.value {
			winner = &r
		}
	}
	if winner == nil {
		return rivals[0].name, rivals[0].reading
	}
	return winner.name + strings.Join(absent, ""), winner.reading
}

func median[T cmp.Ordered](values []T) (middle T) {
	if len(values) == 0 {
		return middle
	}
	return slices.Sorted(slices.Values(values))[(len(values)-1)/2]
}
