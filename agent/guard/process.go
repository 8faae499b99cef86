package guard

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/drover-sched/drover/internal/pause"
)

// A Process is an agent's handle on a task under a guard. It is safe for
// concurrent use. Requests to one that has ended do nothing.
type Process struct {
	link *link
	task *Task
	done chan struct{}

	mu     sync.Mutex
	status status
	end    *End
}

func newProcess(l *link, task *Task) *Process {
	return &Process{link: l, task: task, done: make(chan struct{})}
}

func (p *Process) update(s status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status = s
}

func (p *Process) finish(end End) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.end == nil {
		p.end, p.status = &end, status{Held: end.Held}
		close(p.done)
	}
}

func (p *Process) latest() status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status
}

// PID returns the id of the task's first process, or 0 once the task has ended.
func (p *Process) PID() int { return p.latest().PID }

// Frozen reports whether the guard has frozen the task.
func (p *Process) Frozen() bool { return p.latest().Frozen }

// Held reports whether the task is between Hold and Release.
func (p *Process) Held() bool { return p.latest().Held }

// Pausing reports whether the task is in the grace of a Pause.
func (p *Process) Pausing() bool { return p.latest().Pausing }

// Done is closed when no process of the task is left.
func (p *Process) Done() <-chan struct{} { return p.done }

// End returns how the task ended, if it has.
func (p *Process) End() (End, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.end == nil {
		return End{}, false
	}
	return *p.end, true
}

func (p *Process) ask(ctx context.Context, v verb) error {
	if _, ended := p.End(); ended {
		return nil
	}
	return p.link.call(ctx, request{Verb: v, Home: p.task.Home})
}

// Confirm turns a tentative task into an ordinary one.
func (p *Process) Confirm(ctx context.Context) error {
	if err := p.ask(ctx, verbConfirm); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.end != nil && p.end.Tentative { // it finished before the guard heard
		p.end.Tentative = false
		_ = note{End: p.end}.write(p.task.Home) // as in the guard, only a later agent needs it
	}
	return nil
}

// Flush returns once the log has all that the task printed before the call. It
// fails rather than wait for room on a full disk.
func (p *Process) Flush(ctx context.Context) error {
	printed := int64(math.MaxInt64)
	for delay := time.Duration(0); ; delay = min(2*delay+50*time.Microsecond, retryInterval) {
		if err := cmp.Or(pause.For(ctx, delay), p.ask(ctx, verbReport)); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		now := p.latest().Output // first, since the end clears it
		end, ended := p.End()
		printed = min(printed, now.Printed)
		switch {
		case end.Error != "":
			return errors.New(end.Error)
		case ended, now.Logged >= printed:
			return nil
		case now.Refusal != "":
			return errors.New(now.Refusal)
		}
	}
}

// Thaw lets a frozen task run again, or returns [ErrNoLease].
func (p *Process) Thaw(ctx context.Context) error { return p.ask(ctx, verbThaw) }

// Hold tells the guard that the agent is about to pause the task by its own means.
// The task's clock stops, and a later agent finds it Held.
func (p *Process) Hold(ctx context.Context) error { return p.ask(ctx, verbHold) }

// Suspend stops every process of the task until Release, or until the agent goes.
func (p *Process) Suspend(ctx context.Context) error { return p.ask(ctx, verbSuspend) }

// Release undoes Hold and Suspend. Unless the task is frozen, it continues any
// process that is stopped.
func (p *Process) Release(ctx context.Context) error { return p.ask(ctx, verbRelease) }

// Pause sends the stop signal to a task that is to be started again, and kills it
// after the grace. It does not wait for the end.
func (p *Process) Pause(ctx context.Context) error { return p.ask(ctx, verbPause) }

// Stop is Pause for good. It also releases the task and, given a lease, thaws it.
func (p *Process) Stop(ctx context.Context) error { return p.ask(ctx, verbStop) }

// Kill kills every process of the task, and waits until they are gone.
func (p *Process) Kill(ctx context.Context) error {
	if _, ended := p.End(); ended {
		return nil
	}
	if err := p.ask(ctx, verbKill); err != nil {
		return err
	}
	select {
	case <-p.done:
		return nil
	case <-p.link.pool.life.Done():
		return ErrClosed
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
