package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// Setup is a policy being put together. An entry's Use fills in its role, and
// asks for its parameters; a bad value comes back as the default, and New fails.
type Setup struct {
	scheduler.Policy
	Options

	given map[string]string
	asked []Parameter
	err   error
}

// Parameter is a setting of one policy.
type Parameter struct {
	Name    string `json:"name"`
	Default string `json:"default"`
	Summary string `json:"summary"`
}

// Duration returns a parameter that is a time of 0 or more.
func (s *Setup) Duration(name string, otherwise time.Duration, summary string) time.Duration {
	d := parameter(s, name, otherwise, summary, "a duration such as 30s", func(text string) (time.Duration, bool) {
		d, err := time.ParseDuration(text)
		return d, err == nil && d >= 0
	})
	return s.scaled(d)
}

// scaled returns a time of the workload as it passes in this run.
func (s *Setup) scaled(d time.Duration) time.Duration { return time.Duration(float64(d) / s.Speedup) }

// Int returns a parameter that is a whole number from least to most.
func (s *Setup) Int(name string, otherwise, least, most int, summary string) int {
	return parameter(s, name, otherwise, summary, fmt.Sprintf("a whole number from %d to %d", least, most), func(text string) (int, bool) {
		n, err := strconv.Atoi(text)
		return n, err == nil && n >= least && n <= most
	})
}

// Float returns a parameter that is a number from least to most.
func (s *Setup) Float(name string, otherwise, least, most float64, summary string) float64 {
	return parameter(s, name, otherwise, summary, fmt.Sprintf("a number from %g to %g", least, most), func(text string) (float64, bool) {
		x, err := strconv.ParseFloat(text, 64)
		return x, err == nil && x >= least && x <= most
	})
}

// Text returns a parameter as it was written.
func (s *Setup) Text(name, otherwise, summary string) string {
	return parameter(s, name, otherwise, summary, "", func(text string) (string, bool) { return text, true })
}

// Choice returns a parameter that is one of some words, by default the first.
func (s *Setup) Choice(name, summary string, words ...string) string {
	want := strings.Join(words, " or ")
	return parameter(s, name, words[0], summary+": "+want, want, func(text string) (string, bool) { return text, slices.Contains(words, text) })
}

// Fail makes New return an error.
func (s *Setup) Fail(err error) { s.err = cmp.Or(s.err, err) }

func parameter[T any](s *Setup, name string, otherwise T, summary, want string, parse func(string) (T, bool)) T {
	s.asked = append(s.asked, Parameter{name, fmt.Sprint(otherwise), summary})
	text, given := s.given[name]
	if !given {
		return otherwise
	}
	value, ok := parse(text)
	if !ok {
		s.Fail(fmt.Errorf("%s cannot be %q; use %s", name, text, want))
		return otherwise
	}
	return value
}

func (s *Setup) use(c choice) error {
	s.given, s.asked = c.given, nil
	c.Use(s)
	for _, name := range slices.Sorted(maps.Keys(c.given)) {
		if !slices.ContainsFunc(s.asked, func(p Parameter) bool { return p.Name == name }) {
			return fmt.Errorf("it has no parameter %q; `drover policies` lists the parameters", name)
		}
	}
	return s.err
}
