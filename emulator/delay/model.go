// Package delay says how long things take in the simulator: a boot, the start and
// the end of a task, and a move. A [Model] either gives every move one fixed
// delay, as the study does, or is fitted to a measured run.
//
// All delays are as the scheduler sees them, since that is what holds a node:
//
//	assigned ─Start─▶ started ─runtime + Overrun─▶ work ends ─Finish─▶ finished
//
//	granted ─pre-copy─▶ paused ─downtime─▶ running again
//	   └────────Commit────────▶ committed ─Release─▶ source free
package delay

import (
	"fmt"
	"math"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// Study is the time that the study assumes a move to take.
const Study = 300 * time.Second

// Life holds the delays around a task's work.
type Life struct {
	Start time.Duration
	// Overrun is how much longer than its runtime the process lasts. It is negative
	// if the work had begun before the start was reported.
	Overrun time.Duration
	Finish  time.Duration
}

// Move is the course of one move. All but Release count from the grant.
type Move struct {
	// Pause is when the task stops working on the source, and Run when it works again.
	Pause, Run time.Duration
	Commit     time.Duration
	// Release runs from the commit until the source is free.
	Release time.Duration
	Figures scheduler.MoveFigures
}

// Load is what a move has to carry, and over what. Rates are in bytes per second
// of real time. A field left zero is taken to be as it was in the measured moves.
type Load struct {
	StateBytes, HotBytes int64
	DirtyRate, LinkRate  float64
}

// Model is read-only, so simulations may share one.
type Model struct {
	Description

	boots []time.Duration
	lives classes[Life]
	moves classes[measured]
	sizes []int64

	asMeasured bool
}

// Description is a model in figures. Its times are the trace's.
type Description struct {
	// Fixed is the delay of every move, unless moves were measured.
	Fixed *float64 `json:"fixed_s,omitempty"`
	// Speedup is that of the measured run.
	Speedup float64 `json:"speedup,omitempty"`
	// Starts and Moves count the measurements.
	Starts int `json:"measured_starts,omitempty"`
	Moves  int `json:"measured_moves,omitempty"`

	MeanStart float64 `json:"mean_start_s,omitempty"`
	// MeanFinish includes the overrun.
	MeanFinish  float64 `json:"mean_finish_s,omitempty"`
	MeanMove    float64 `json:"mean_move_s,omitempty"`
	MeanRelease float64 `json:"mean_release_s,omitempty"`
	// A move takes Base plus PerWire times what its bytes need on the link.
	Base    float64 `json:"move_base_s,omitempty"`
	PerWire float64 `json:"move_per_wire,omitempty"`
	// ErrorP50 and ErrorP90 say by what fraction that line misses the measured moves.
	ErrorP50 float64 `json:"error_p50,omitempty"`
	ErrorP90 float64 `json:"error_p90,omitempty"`
}

// Fixed returns the model in which a move stops its task for delay, and nothing else takes time.
func Fixed(delay time.Duration) *Model { return Model{}.WithFixed(delay) }

// WithFixed returns the model with its moves replaced by a fixed delay.
func (m Model) WithFixed(delay time.Duration) *Model {
	m.Description = Description{
		Fixed: new(delay.Seconds()), Speedup: m.Speedup, Starts: m.Starts, MeanStart: m.MeanStart, MeanFinish: m.MeanFinish,
	}
	return &m
}

// AsMeasured returns the model for a simulation of the very run that it was fitted
// to. It heeds only the size of a load, since the rates that were measured are
// truer than those that were asked for.
func (m Model) AsMeasured() *Model {
	m.asMeasured = true
	return &m
}

// HasBoots reports whether VMs were leased on demand in the measured run.
func (m *Model) HasBoots() bool { return len(m.boots) > 0 }

// Lines says it in words.
func (d Description) Lines() []string {
	var lines []string
	switch {
	case d.Fixed != nil && seconds(*d.Fixed) == Study:
		lines = append(lines, "a move takes the study's 300 s")
	case d.Fixed != nil:
		lines = append(lines, fmt.Sprintf("a move takes %g s", *d.Fixed))
	default:
		lines = append(lines,
			fmt.Sprintf("%d measured moves: %s on average, and %s to free the source", d.Moves, brief(d.MeanMove), brief(d.MeanRelease)),
			fmt.Sprintf("fitted as %s + %.2f × time on the wire; off by %.0f%% at the median, %.0f%% at p90", brief(d.Base), d.PerWire, 100*d.ErrorP50, 100*d.ErrorP90))
	}
	if d.Starts > 0 {
		lines = append(lines, fmt.Sprintf("%d measured tasks: %s to start and %s to finish on average", d.Starts, brief(d.MeanStart), brief(d.MeanFinish)))
	}
	if d.Speedup != 0 && d.Speedup != 1 {
		lines = append(lines, fmt.Sprintf("these include the run's speed-up of %g", d.Speedup))
	}
	return lines
}

func brief(s float64) string {
	if max(s, -s) >= 10 {
		return fmt.Sprintf("%.0f s", s)
	}
	return seconds(s).Round(100 * time.Microsecond).String()
}

// longest bounds a delay, so that absurd input cannot overflow a clock.
const longest = 10 * 365 * 24 * 3600.0

func seconds(s float64) time.Duration {
	return time.Duration(math.Round(min(max(s, -longest), longest) * float64(time.Second)))
}
