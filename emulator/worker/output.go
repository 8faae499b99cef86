package worker

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The lines that a worker prints.
const (
	filledLine   = "filled"
	runFormat    = "run index=%d first_ns=%d last_ns=%d stall_ns=%d"
	resultFormat = "result digest=%016x steps=%d"
)

// A Run is the part of a worker's life that it spent in one process. Its times
// are the worker's own readings of the wall clock, so the downtime of a move is
// from the Last of one run to the First of the next.
type Run struct {
	Index       int // the number of resumptions before it
	First, Last time.Time
	// Stall is the longest time from one step to the next, planned rest aside.
	Stall time.Duration
}

// Output is what a worker has printed so far.
type Output struct {
	// Filled says that the state is filled and the steps have begun.
	Filled bool
	// Runs are those that have ended. Each is printed at the start of the next.
	Runs []Run
	// Finished says that the worker has printed Digest and Steps.
	Finished bool
	Digest   Digest
	Steps    uint64
}

// Parse reads a worker's output, which may be incomplete or hold other lines
// too. Where a worker went back to a checkpoint the later lines count.
func Parse(text string) Output {
	var o Output
	for line := range strings.Lines(text) {
		var index int
		var first, last, stall int64
		var digest, steps uint64
		switch {
		case !strings.HasSuffix(line, "\n"): // still being written
		case line == filledLine+"\n":
			o.Filled = true
		case matches(line, runFormat, &index, &first, &last, &stall):
			o.Runs = slices.DeleteFunc(o.Runs, func(r Run) bool { return r.Index >= index })
			o.Runs = append(o.Runs, Run{index, time.Unix(0, first), time.Unix(0, last), time.Duration(stall)})
		case matches(line, resultFormat, &digest, &steps):
			o.Finished, o.Digest, o.Steps = true, Digest(digest), steps
		}
	}
	return o
}

func matches(line, format string, values ...any) bool {
	_, err := fmt.Sscanf(line, format+"\n", values...)
	return err == nil
}

// maxSteps keeps a damaged count from stalling Verify for more than seconds.
const maxSteps = 1 << 34

// Verify returns nil if o is the right result for a worker run with c. That of
// an open-ended worker is checked against the number of steps that it reports.
func (o Output) Verify(c Config) error {
	p := c.plan()
	switch {
	case !o.Finished:
		return errors.New("the worker printed no result")
	case c.Moves == 0 && o.Steps != p.steps:
		return fmt.Errorf("the worker took %d steps, not %d", o.Steps, p.steps)
	case o.Steps > maxSteps:
		return fmt.Errorf("the worker reports %d steps, which is too many to verify", o.Steps)
	}
	if want := p.expected(o.Steps); o.Digest != want {
		return fmt.Errorf("the worker's result is %v, not %v", o.Digest, want)
	}
	return nil
}
