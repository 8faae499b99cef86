package scenario

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
)

// Booking is what a group tells a policy that keeps a calendar.
type Booking struct {
	// NotBefore counts from each task's submission.
	NotBefore Range[units.Duration] `yaml:"not_before"`
	// Slack gives a deadline: that long after the earliest start plus the estimate.
	Slack       *Range[units.Duration] `yaml:"slack"`
	Application string                 `yaml:"application"`
}

// Window is when one task may run, counted from its submission.
type Window struct {
	NotBefore, Deadline time.Duration
	Application         string
}

func (b Booking) validate(g Group) error {
	const longest = units.Duration(365 * 24 * time.Hour)
	switch {
	case b.Slack != nil && g.Estimate.Low == 0 && g.EstimateFactor.Low == 0:
		return errors.New("its slack counts from its estimate; give it an estimate or estimate_factor")
	case b.NotBefore.High > longest || (b.Slack != nil && b.Slack.High > longest):
		return errors.New("its not_before and slack cannot exceed a year; check their units")
	}
	return nil
}

// window returns nil for a group that books nothing.
func (b Booking) window(estimate time.Duration, random *rand.Rand) *Window {
	if b == (Booking{}) {
		return nil
	}
	w := &Window{NotBefore: b.NotBefore.draw(random).Std(), Application: b.Application}
	if b.Slack != nil {
		w.Deadline = w.NotBefore + estimate + b.Slack.draw(random).Std()
	}
	return w
}

func (w *Window) apply(spec *scheduler.Spec, speedup float64) {
	if w != nil {
		spec.NotBefore, spec.Deadline, spec.Application = faster(w.NotBefore, speedup), faster(w.Deadline, speedup), w.Application
	}
}
