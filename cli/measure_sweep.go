package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/emulator"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
)

const (
	maxConditions = 1000
	maxMoves      = 100_000
	maxFiles      = 1_000_000
	// A slower or longer link would starve the nodes of their lease renewals.
	slowestLink = units.Rate(1e6 / 8)
	longestRTT  = emulator.Lease / 6
)

// sweepFlags are the flags of measure that take a list.
type sweepFlags []sweepFlag

type sweepFlag struct {
	name     string
	list     *string
	optional bool
	set      func(c *emulator.Condition, value string) error
}

func newSweepFlags(cmd *cobra.Command) (sweep sweepFlags) {
	add := func(name, fallback, usage string, set func(*emulator.Condition, string) error) {
		sweep = append(sweep, sweepFlag{name, cmd.Flags().String(name, fallback, usage), fallback == "", set})
	}
	add("mode", "live", "the checkpoint `MODE`: live, files or criu", func(c *emulator.Condition, value string) error {
		if c.Mode = scheduler.Mode(value); c.Mode != scheduler.Live && c.Mode != scheduler.Files && c.Mode != scheduler.CRIU {
			return fmt.Errorf("a task cannot move in the mode %q; use live, files or criu", value)
		}
		return nil
	})
	add("state", "64MiB", "the `SIZE` of the worker's state", func(c *emulator.Condition, value string) error {
		return setSize(&c.StateBytes, value)
	})
	add("hot", "1MiB", "the `SIZE` of the part that it rewrites", func(c *emulator.Condition, value string) error {
		err := setSize(&c.HotBytes, value)
		c.HotBytes = min(c.HotBytes, c.StateBytes)
		return err
	})
	add("dirty-rate", "", "the `SIZE` that it rewrites per second (default as much as it can)", func(c *emulator.Condition, value string) error {
		return (*units.Size)(&c.DirtyRate).Set(value)
	})
	add("touch", "4KiB", "the `SIZE` of the part of each hot page that it rewrites", func(c *emulator.Condition, value string) error {
		err := (*units.Size)(&c.TouchBytes).Set(value)
		if err == nil && (c.TouchBytes < 8 || c.TouchBytes > 4<<10) {
			return fmt.Errorf("%s is out of range; use 8 to 4KiB", value)
		}
		return err
	})
	add("writes", "dense", "the `LAYOUT` of the hot pages: dense or scattered", func(c *emulator.Condition, value string) error {
		return setEither(&c.Scattered, value, "dense", "scattered")
	})
	add("content", "random", "the `KIND` of bytes in the state: random or compressible", func(c *emulator.Condition, value string) error {
		return setEither(&c.Compressible, value, "random", "compressible")
	})
	add("files", "1", "in the files mode, keep the state in `N` files", func(c *emulator.Condition, value string) error {
		n, err := strconv.Atoi(value)
		if err != nil || n < 1 || n > maxFiles {
			return fmt.Errorf("cannot use %q files; use 1 to %d", value, maxFiles)
		}
		if c.Mode == scheduler.Files {
			c.Files = n
		}
		return nil
	})
	add("link", "", "the `RATE` of the link between the nodes, such as 1Gbit (default no limit)", func(c *emulator.Condition, value string) error {
		err := (*units.Rate)(&c.LinkRate).Set(value)
		if err == nil && c.LinkRate != 0 && units.Rate(c.LinkRate) < slowestLink {
			return fmt.Errorf("%s is too slow to keep a lease; use at least %s", value, slowestLink)
		}
		return err
	})
	add("rtt", "", "the link's round-trip time, as a `DURATION`", func(c *emulator.Condition, value string) error {
		err := (*units.Duration)(&c.RTT).Set(value)
		if err == nil && c.RTT > longestRTT {
			return fmt.Errorf("%s is too long to keep a lease; use at most %s", value, longestRTT)
		}
		return err
	})
	add("tracker", "", "the page `TRACKER`: kernel or hash (default kernel where it works)", func(c *emulator.Condition, value string) error {
		c.Tracker = value
		return checkTracker(value)
	})
	add("moves", "10", "make `N` moves under each condition", func(c *emulator.Condition, value string) (err error) {
		if c.Moves, err = strconv.Atoi(value); err != nil || c.Moves < 1 || c.Moves > maxMoves {
			return fmt.Errorf("cannot make %q moves; use 1 to %d", value, maxMoves)
		}
		return nil
	})
	return sweep
}

func setEither(field *bool, value, no, yes string) error {
	if *field = value == yes; value != no && value != yes {
		return fmt.Errorf("%q is unknown; use %s or %s", value, no, yes)
	}
	return nil
}

func setSize(field *int64, value string) error {
	err := (*units.Size)(field).Set(value)
	if err == nil && (*field < 4<<10 || *field > 1<<40) {
		return fmt.Errorf("%s is out of range; use 4KiB to 1TiB", value)
	}
	return err
}

// conditions returns every combination of the flags' values.
func (sweep sweepFlags) conditions() ([]emulator.Condition, error) {
	all := []emulator.Condition{{}}
	for _, flag := range sweep {
		if *flag.list == "" && flag.optional {
			continue
		}
		var combined []emulator.Condition
		for _, c := range all {
			for value := range strings.SplitSeq(*flag.list, ",") {
				if err := flag.set(&c, strings.TrimSpace(value)); err != nil {
					return nil, fmt.Errorf("--%s: %w", flag.name, err)
				}
				if combined = append(combined, c); len(combined) > maxConditions {
					return nil, fmt.Errorf("the lists make more than %d combinations; shorten them", maxConditions)
				}
			}
		}
		all = combined
	}
	return all, nil
}
