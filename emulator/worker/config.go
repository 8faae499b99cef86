// Package worker is the built-in movable worker that experiments run as tasks.
//
// It fills its state with incompressible bytes, rewrites a part of it step by
// step, paced by the clock, and prints a digest of the whole. The digest
// depends on every step and every byte, so checking it with [Output.Verify] shows
// whether moves lost a page or repeated a step. It uses only the public library
// and the standard library, and so starts fast.
package worker

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"time"
)

// Config describes one worker.
type Config struct {
	// State is the size of the state in bytes. It is raised to 4 KiB.
	State int64
	// Hot is how much of the state is rewritten, from 4 KiB to all of it.
	Hot int64
	// DirtyRate is how many bytes are rewritten per second, in a window that
	// goes round the hot set. If it is zero each step rewrites the whole hot
	// set, at a pace that takes well under 1% of a core.
	DirtyRate int64
	// Duration is the worker's active life, from Open to its result. Time spent
	// paused does not count.
	Duration time.Duration
	Seed     uint64
	// Moves, if positive, replaces Duration: the worker steps flat out, or at
	// DirtyRate, until it has been resumed that many times.
	Moves int
	// Witness, if set, is a directory outside the task's in which the worker notes
	// when it takes steps. See [ReadStretches].
	Witness string
	// Progress has it write to the file that DROVER_PROGRESS names.
	Progress bool

	// Touch, if positive, is how many bytes of each hot page are rewritten.
	Touch int64
	// Scattered spreads the hot pages evenly over the state.
	Scattered bool
	// Compressible makes the state's first content compress to about a third.
	Compressible bool

	// The next two need Moves, and exclude each other.

	// Files, if positive, makes the worker a task for the files mode, with its state
	// in that many files.
	Files int
	// CRIU makes it a task for the criu mode.
	CRIU bool
}

// Args returns the arguments for [Main].
func (c Config) Args() []string {
	return []string{
		fmt.Sprint("--state=", c.State), fmt.Sprint("--hot=", c.Hot), fmt.Sprint("--dirty-rate=", c.DirtyRate),
		fmt.Sprint("--duration=", c.Duration), fmt.Sprint("--seed=", c.Seed), fmt.Sprint("--moves=", c.Moves),
		"--witness=" + c.Witness, fmt.Sprint("--touch=", c.Touch), fmt.Sprint("--scattered=", c.Scattered),
		fmt.Sprint("--compressible=", c.Compressible), fmt.Sprint("--files=", c.Files), fmt.Sprint("--criu=", c.CRIU),
		fmt.Sprint("--progress=", c.Progress),
	}
}

func parseArgs(args []string, help io.Writer) (Config, error) {
	var c Config
	flags := flag.NewFlagSet("worker", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Int64Var(&c.State, "state", 0, "`bytes` of state")
	flags.Int64Var(&c.Hot, "hot", 0, "`bytes` of the state that are rewritten")
	flags.Int64Var(&c.DirtyRate, "dirty-rate", 0, "`bytes` rewritten per second")
	flags.DurationVar(&c.Duration, "duration", 0, "how long to work")
	flags.Uint64Var(&c.Seed, "seed", 0, "seed of the computation")
	flags.IntVar(&c.Moves, "moves", 0, "work until moved this many times")
	flags.StringVar(&c.Witness, "witness", "", "note the times of steps in this `directory`")
	flags.Int64Var(&c.Touch, "touch", 0, "`bytes` of each hot page that are rewritten")
	flags.BoolVar(&c.Scattered, "scattered", false, "spread the hot pages over the state")
	flags.BoolVar(&c.Compressible, "compressible", false, "fill the state with bytes that compress")
	flags.IntVar(&c.Files, "files", 0, "save the state in this many files on SIGTERM")
	flags.BoolVar(&c.CRIU, "criu", false, "count the moves that CRIU makes")
	flags.BoolVar(&c.Progress, "progress", false, "report how far the work has come")
	err := flags.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		flags.SetOutput(help)
		flags.Usage()
	case err != nil:
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case min(c.State, c.Hot, c.DirtyRate, int64(c.Duration), int64(c.Moves), c.Touch, int64(c.Files)) < 0:
		err = errors.New("sizes, rates, durations and counts cannot be negative")
	case c.Files > 0 && c.CRIU, (c.Files > 0 || c.CRIU) && c.Moves == 0:
		err = errors.New("--files and --criu need --moves, and exclude each other")
	case c.State > maxState:
		err = errors.New("the state can be at most 1 TiB")
	}
	return c, err
}

const (
	page      = 4096
	wordBytes = 8
	pageWords = page / wordBytes
	maxState  = 1 << 40

	// The default pace, for a DirtyRate of zero.
	defaultRate = 32 << 20
	minPeriod   = 25 * time.Millisecond
	// stepsPerSecond is the pace that a DirtyRate is spread over, where the size
	// of a page and of the hot set allow.
	stepsPerSecond = 100
)

// A plan is the computation that a Config stands for. Sizes are in words.
type plan struct {
	seed    uint64
	words   int
	hot     int
	window  int // rewritten by one step
	windows int
	period  float64 // seconds from one step to the next; zero for flat out
	steps   uint64  // unless the worker is open-ended
	touch   int     // of each hot page
	stride  int     // pages from one hot page to the next
	repeat  int     // log2 of the number of neighbours that begin equal
}

func (c Config) plan() plan {
	state := max(c.State, page)
	hot := min(max(c.Hot, page), state)
	window := hot
	var period float64
	switch {
	case c.DirtyRate > 0:
		window = min(max(c.DirtyRate/stepsPerSecond/page, 1)*page, hot)
		period = float64(hot) / float64(divideUp(hot, window)) / float64(c.DirtyRate)
	case c.Moves == 0:
		period = max(minPeriod.Seconds(), float64(hot)/defaultRate)
	}
	p := plan{
		seed: mix(c.Seed), period: period,
		words: int(divideUp(state, wordBytes)), hot: int(divideUp(hot, wordBytes)),
		window: int(divideUp(window, wordBytes)), windows: int(divideUp(hot, window)),
	}
	p.touch, p.stride = int(divideUp(min(cmp.Or(c.Touch, page), page), wordBytes)), 1
	if c.Scattered {
		p.stride = int(max(1, state/page/divideUp(hot, page)))
	}
	if c.Compressible {
		p.repeat = 2
	}
	if c.Moves == 0 {
		p.steps = max(1, uint64(c.Duration.Seconds()/period))
	}
	return p
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }
