package guard

import (
	"cmp"
	"errors"
	"os"
	"syscall"
	"time"
)

const (
	memoryInterval = 500 * time.Millisecond
	// killInterval spaces the passes over a tree that may fork as it is killed.
	killInterval = 50 * time.Millisecond
)

// A tenant is the task that a guard has now.
type tenant struct {
	Task
	pid    int
	exited bool // the first process has been reaped
	end    End  // as much of it as is known
	output *output

	gone      bool  // no process is left
	printed   int64 // by then
	dismissed bool  // the agent wants its end, and will not wait for room in the log

	frozen    bool // the lease ran out
	held      bool // the agent has paused it by means of its own
	suspended bool // it is stopped for a moment, while its agent looks at its files
	killing   bool

	clockAt   time.Duration // when end.Ran and graceLeft were last brought up to date
	graceLeft time.Duration
	measureAt time.Duration
}

// reap collects the processes that have ended, and reports whether none is left.
func (t *tenant) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch {
		case errors.Is(err, syscall.ECHILD):
			return true
		case pid == 0:
			if t.exited && t.end.Cause == Natural {
				t.killing = true // what a finished task leaves behind
			}
			return false
		case pid == t.pid && !t.exited:
			t.exited, t.end.Code = true, status.ExitStatus()
			if status.Signaled() {
				t.end.Signal, t.end.Code = status.Signal(), 128+int(status.Signal())
			}
		}
	}
}

// drain is for a task that has no process left. It reports whether the log has all
// that they printed, or never will. It awaits a count and not the end of the pipe,
// which the task may have passed to a stranger.
func (t *tenant) drain() bool {
	now := t.output.tally()
	if !t.gone {
		// Nothing signals a task that is being killed by its id, which is free again.
		t.gone, t.killing, t.pid, t.printed = true, true, 0, now.Printed
	}
	if now.Logged >= t.printed {
		return true
	}
	if now.Refusal == "" || !t.dismissed && !t.output.refusedFor(t.LogPatience) {
		return false
	}
	t.end.Error = cmp.Or(t.end.Error, now.Refusal)
	if t.end.Cause == Paused && !t.dismissed {
		t.end.Cause = Unlogged
	}
	return true
}

// finish records the end of a task that has been drained.
func (t *tenant) finish() End {
	t.output.close()
	if t.Cgroup != "" {
		if cgroup(t.Cgroup).ranOutOfMemory() {
			t.end.Cause = OutOfMemory
		}
		cgroup(t.Cgroup).remove()
	}
	t.end.Tentative, t.end.Held = t.Tentative, t.held
	// If this fails an attached agent still hears of the end. A later one takes the task for lost.
	_ = note{End: &t.end}.write(t.Home)
	return t.end
}

func (t *tenant) working() bool { return !t.frozen && !t.held && !t.Tentative && !t.gone }

// inGrace reports whether the grace is running out. That of a pause waits while
// the task is frozen, so that an outage does not cost it its checkpoint.
func (t *tenant) inGrace() bool {
	return t.end.Cause != Natural && (t.end.Cause != Paused || !t.frozen)
}

func (t *tenant) runClock() {
	now := Now()
	if t.working() {
		t.end.Ran += now - t.clockAt
	}
	if t.inGrace() {
		t.graceLeft -= now - t.clockAt
	}
	t.clockAt = now
}

func (t *tenant) timeUpAt() time.Duration {
	if t.TimeLimit == 0 || !t.working() || t.end.Cause != Natural {
		return never
	}
	return t.after(t.TimeLimit - t.end.Ran)
}

func (t *tenant) graceEndsAt() time.Duration {
	if !t.inGrace() {
		return never
	}
	return t.after(t.graceLeft)
}

func (t *tenant) after(d time.Duration) time.Duration { return t.clockAt + min(d, never-t.clockAt) }

func (t *tenant) nextDeadline() time.Duration {
	if t.killing {
		return t.after(killInterval)
	}
	return min(t.timeUpAt(), t.graceEndsAt(), t.measureAt)
}

func (t *tenant) enforceLimits() {
	if t.clockAt >= t.timeUpAt() {
		t.stop(OutOfTime)
	}
	if t.clockAt >= t.measureAt {
		t.measureAt = t.after(memoryInterval)
		if exceeds(descendants(os.Getpid()), t.MemoryLimit) {
			t.kill(OutOfMemory)
		}
	}
	if !t.killing && t.output.refusedFor(t.LogPatience) {
		t.end.Error = t.output.tally().Refusal
		if t.dismissed {
			t.kill(Stopped)
		} else {
			t.kill(Unlogged)
		}
	}
	if t.killing || t.clockAt >= t.graceEndsAt() {
		t.killing, t.end.Killed = true, true
		signalTree(syscall.SIGKILL)
	}
}

// stop sends the stop signal, once, and starts the grace.
func (t *tenant) stop(cause Cause) {
	switch {
	case t.killing:
	case t.end.Cause == Natural:
		t.end.Cause, t.graceLeft = cause, t.Grace
		if t.Dumpable {
			signalTree(t.StopSignal)
		} else {
			_ = syscall.Kill(-t.pid, t.StopSignal)
		}
	case t.end.Cause == Paused:
		t.end.Cause = cause
	}
}

// kill has enforceLimits kill the tree. A limit that was reached stays the cause.
func (t *tenant) kill(cause Cause) {
	if !t.killing && t.end.Cause != OutOfTime {
		t.end.Cause = cause
	}
	t.killing = true
}

func (t *tenant) freeze() {
	t.frozen = true
	freezeTree()
}

func (t *tenant) thaw() {
	if t.frozen {
		t.frozen = false
		t.wake()
	}
}

func (t *tenant) suspend() {
	t.suspended = true
	freezeTree()
}

func (t *tenant) release() {
	t.held, t.suspended = false, false
	t.wake()
}

// wake continues the tree, unless something still keeps it stopped.
func (t *tenant) wake() {
	if dumped := t.held && t.Dumpable; !t.frozen && !t.suspended && !dumped {
		signalTree(syscall.SIGCONT)
	}
}
