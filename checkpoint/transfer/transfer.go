// Package transfer is the stream of a move. [Send] on the source and [Receive]
// on the destination carry a task's directory and, for a live task, its memory:
// first while the task runs, then what is left while it is paused.
//
// One rule keeps a task from running twice. The destination resumes the task
// only on the last frame, and once that frame may have left, the source must
// not resume it. Send's [Outcome] says which side of that line a move ended on,
// and Receive's result is final.
//
// Encryption and admission are the caller's business: every connection that
// the two ends are given belongs to the one move.
package transfer

import (
	"fmt"
	"time"

	"github.com/drover-sched/drover/checkpoint/pages"
)

// DefaultTimeout is how long a peer may be silent unless the caller says
// otherwise. A peer that is merely busy or waiting is not silent.
const DefaultTimeout = 20 * time.Second

// MaxNote is the largest note that the last frame carries, in bytes.
const MaxNote = 32 << 10

// A Phase is a step of a move. Both ends pass through all five, in order.
type Phase uint8

// The phases of a move.
const (
	PhasePrepare  Phase = iota // connecting, and the first copy of the directory
	PhasePrecopy               // state is sent while the task runs and its successor starts
	PhasePause                 // the task is being stopped
	PhaseTransfer              // the rest is sent
	PhaseResume                // from the last frame until the task runs again
)

func (p Phase) String() string {
	if p > PhaseResume {
		return fmt.Sprintf("phase %d", uint8(p))
	}
	return [...]string{"prepare", "precopy", "pause", "transfer", "resume"}[p]
}

// An Outcome tells the source what it may do with its copy of the task.
type Outcome uint8

// The outcomes of Send.
const (
	// Kept: the last frame has not left, so the destination will never run the
	// task. If the Pause hook was called, the caller resumes the task.
	Kept Outcome = iota
	// InDoubt: the last frame may have left. The caller keeps the task paused
	// until it learns elsewhere whether the destination runs it.
	InDoubt
	// Moved: the destination has resumed the task.
	Moved
)

func (o Outcome) String() string { return [...]string{"kept", "in doubt", "moved"}[o] }

// Figures describe a move, as far as it got. Durations are read on the source's
// clock, except for Downtime.
type Figures struct {
	Tracker    pages.Kind `json:"tracker"`           // empty without memory
	StateBytes int64      `json:"state_bytes"`       // of memory, or else of the first copy of the directory
	DirtyRate  float64    `json:"dirty_bytes_per_s"` // distinct bytes changed per second, before any slowing
	LinkRate   float64    `json:"link_bytes_per_s"`  // over the largest round
	SentBytes  int64      `json:"sent_bytes"`        // memory and directory, after compression
	Rounds     int        `json:"rounds"`            // before the pause
	Streams    int        `json:"streams"`
	Throttled  bool       `json:"throttled"` // the worker was slowed

	Prepare  time.Duration `json:"prepare_ns"`
	Precopy  time.Duration `json:"precopy_ns"`
	Pause    time.Duration `json:"pause_ns"`
	Transfer time.Duration `json:"transfer_ns"`
	Resume   time.Duration `json:"resume_ns"`

	// Downtime runs from the task's last step on the source to its first on the
	// destination, so it is only as good as the agreement of their clocks.
	Downtime time.Duration `json:"downtime_ns"`
	// DowntimeBound runs from the last step until the source hears of the first.
	// It needs only the source's clock and is never too small.
	DowntimeBound time.Duration `json:"downtime_bound_ns"`
}

// Total returns the duration of all phases.
func (f Figures) Total() time.Duration {
	return f.Prepare + f.Precopy + f.Pause + f.Transfer + f.Resume
}

// stopwatch times the phases of a move and announces them.
type stopwatch struct {
	figures *Figures
	onPhase func(Phase)
	running *time.Duration
	since   time.Time
}

func (s *stopwatch) enter(p Phase) {
	s.stop()
	f := s.figures
	s.running = [...]*time.Duration{&f.Prepare, &f.Precopy, &f.Pause, &f.Transfer, &f.Resume}[p]
	if s.onPhase != nil {
		s.onPhase(p)
	}
}

func (s *stopwatch) stop() {
	now := time.Now()
	if s.running != nil {
		*s.running = now.Sub(s.since)
	}
	s.running, s.since = nil, now
}
