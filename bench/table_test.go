//go:build linux

package main

import (
	"errors"
	"io"
	"log"
	"math"
	"slices"
	"testing"
	"time"
)

func TestALineSaysWhetherItsTargetIsMet(t *testing.T) {
	fast, slow := took(2*time.Millisecond), took(1500*time.Millisecond)
	absent, broken := reading{err: missing("criu")}, reading{err: errors.New("exit status 1")}
	for _, c := range []struct {
		line   line
		want   string
		failed bool
	}{
		{line{"w", fast, "p", slow, shorter(50)}, "| w | 2.00 ms | p | 1.50 s | 750× | 50× shorter | yes |", false},
		{line{"w", slow, "p", fast, shorter(50)}, "| w | 1.50 s | p | 2.00 ms | 0.00133× | 50× shorter | **no** |", false},
		{line{"w", slow, "p", fast, atMost(1.7)}, "| w | 1.50 s | p | 2.00 ms | 750× | at most 1.7× | **no** |", false},
		{line{"w", rate(3, time.Second), "p", rate(5, time.Second), atLeast(0.5)}, "| w | 3.00/s | p | 5.00/s | 0.600× | at least 0.5× | yes |", false},
		{line{"w", slow, "p", fast, noted}, "| w | 1.50 s | p | 2.00 ms | 750× |  |  |", false},
		{line{"w", reading{value: math.Inf(1), text: "over 1 s"}, "p", fast, atMost(12)}, "| w | over 1 s | p | 2.00 ms |  | at most 12× | **no** |", false},
		{line{work: "w", ours: count(1), target: none}, "| w | 1 |  |  |  | none | **no** |", false},
		{line{"w", fast, "p", absent, shorter(2)}, "| w | 2.00 ms | p | missing: criu |  | 2× shorter | not run |", false},
		{line{"w", broken, "p", slow, atMost(2)}, "| w | failed | p | 1.50 s |  | at most 2× | not run |", true},
	} {
		if got := c.line.String(); got != c.want || (c.line.failure() != nil) != c.failed {
			t.Errorf("got  %s, %v\nwant %s", got, c.line.failure(), c.want)
		}
	}
}

func TestTheBestRivalCountsAndAnAbsentOneIsNamed(t *testing.T) {
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard)
	name, figure := best(rival{"a", count(3)}, rival{"b", reading{err: missing("rsync")}}, rival{"c", count(2)}, rival{"d", count(4)})
	if name != "c; b missing: rsync" || figure.value != 2 {
		t.Errorf("chose %q with %v", name, figure)
	}
}

func TestRowsAreChosenByName(t *testing.T) {
	selected, err := selectRows("^files")
	if err != nil || !slices.EqualFunc(selected, []string{"files-total", "files-downtime"}, func(r row, name string) bool { return r.name == name }) {
		t.Errorf("selected %v, %v", selected, err)
	}
	for _, pattern := range []string{"(", "no such row"} {
		if _, err := selectRows(pattern); err == nil {
			t.Errorf("%q was accepted", pattern)
		}
	}
}

func TestCopiesOfATraceDoNotOverlap(t *testing.T) {
	got, err := endToEnd("; header\n1\t0\t0\t50\t1\n\n2\t10\t0\t5\t1\n", 2)
	if want := "1 0 0 50 1\n2 10 0 5 1\n3 50 0 50 1\n4 60 0 5 1\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := endToEnd("id,submit\n", 1); err == nil {
		t.Error("a CSV file was accepted")
	}
}
