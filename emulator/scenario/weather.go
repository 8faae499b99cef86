package scenario

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
)

// Weather is how the simulator's nodes fail, slow down and take checkpoints. An
// emulation has real processes and faults in its place.
type Weather struct {
	Failures    []Failures   `yaml:"failures"`
	Slowdowns   []Slowdown   `yaml:"slowdowns"`
	Checkpoints *Checkpoints `yaml:"checkpoints"`
}

// Failures has each node of a pool fail again and again. Its tasks stand still
// while it is down, and are as they were when it has been repaired.
type Failures struct {
	// Pool is empty for all pools.
	Pool scheduler.PoolID `yaml:"pool"`
	// After is drawn each time that a node comes up.
	After  Range[units.Duration] `yaml:"after"`
	Repair Range[units.Duration] `yaml:"repair"`
}

// Draw returns how long a node stays up, and how long its repair then takes.
func (f Failures) Draw(random *rand.Rand) (up, repair time.Duration) {
	return f.After.draw(random).Std(), f.Repair.draw(random).Std()
}

// Slowdown is other work on a node, which leaves its tasks only a part of its speed.
type Slowdown struct {
	Node scheduler.NodeID `yaml:"node"`
	At   units.Duration   `yaml:"at"`
	// For is 0 if it never ends.
	For  units.Duration `yaml:"for"`
	Pace Factor         `yaml:"pace"`
}

// Checkpoints is what periodic checkpoints cost.
type Checkpoints struct {
	// Cost is how long one stops its task. If that is 0, a task that resumes has lost no work.
	Cost units.Duration `yaml:"cost"`
	// Restore is how long it takes to continue from one.
	Restore units.Duration `yaml:"restore"`
}

// Calm reports whether the scenario says nothing of the weather.
func (w Weather) Calm() bool { return len(w.Failures)+len(w.Slowdowns) == 0 && w.Checkpoints == nil }

func (w Weather) validateWeather(pools []config.Pool) error {
	for i, f := range w.Failures {
		if err := f.validate(pools); err != nil {
			return fmt.Errorf("entry %d of the failures: %w", i+1, err)
		}
	}
	for i, s := range w.Slowdowns {
		if err := s.validate(pools); err != nil {
			return fmt.Errorf("entry %d of the slowdowns: %w", i+1, err)
		}
	}
	if c := w.Checkpoints; c != nil && max(c.Cost, c.Restore).Std() > 24*time.Hour {
		return errors.New("a checkpoint or restore cannot take more than a day; check its unit")
	}
	return nil
}

func (f Failures) validate(pools []config.Pool) error {
	switch {
	case f.Pool != "" && !slices.ContainsFunc(pools, func(p config.Pool) bool { return p.Name == f.Pool }):
		return fmt.Errorf("there is no pool %q; name one of the scenario's", f.Pool)
	case f.After.Low == 0:
		return errors.New("it needs a time to failure above 0, as in after: exponential 24h")
	case max(f.After.High, f.Repair.High).Std() > maxTime/tailCut:
		return fmt.Errorf("its times cannot exceed %.0f hours; check their units", (maxTime / tailCut).Hours())
	}
	return nil
}

func (s Slowdown) validate(pools []config.Pool) error {
	switch {
	case !slices.ContainsFunc(pools, func(p config.Pool) bool { return mayHave(p, Target(s.Node)) }):
		return fmt.Errorf("there is no node %q; write a name such as private-1", s.Node)
	case s.Pace.Float() < 0.001 || s.Pace > billion:
		return errors.New("it needs a pace from 0.001 to 1; write 0.5 for half of the node's speed")
	case max(s.At, s.For).Std() > maxTime:
		return errors.New("its times exceed 50 years; check their units")
	}
	return nil
}

// CheckpointsOf returns checkpoints that take as long to store, and to restore, as a move.
func CheckpointsOf(move time.Duration) Checkpoints {
	return Checkpoints{Cost: units.Duration(move), Restore: units.Duration(move)}
}
