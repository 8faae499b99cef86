package node

import (
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// longestStretch ends the doubling long before it could overflow.
const longestStretch = 365 * 24 * time.Hour

// backoff spaces the stops of a files task, so that one which does not save when
// it is stopped still comes to its end.
type backoff struct {
	// inVain counts the stops in a row after which the task had written nothing.
	inVain int
	// lastStop is how long the latest stop took.
	lastStop time.Duration
}

func (b *backoff) note(spec *scheduler.Spec, done Done) {
	if !spec.StopsToSave() {
		return
	}
	if b.inVain++; !done.InVain {
		b.inVain = 0
	}
	b.lastStop = done.Saved.Pause
}

// stretch returns how long the task runs until its next stop.
//
// A task that ignored its signal and ran to its end looks like one that saved:
// it has written files and exited. It has only that stop's time left to go when
// the same moment comes again, so twice that lets it finish first.
func (b *backoff) stretch(interval time.Duration, overstays int) time.Duration {
	for i := 0; i < b.inVain+overstays && interval < longestStretch; i++ {
		interval *= 2
	}
	return interval + 2*b.lastStop
}
