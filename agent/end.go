package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/drover-sched/drover/agent/guard"
	"github.com/drover-sched/drover/scheduler"
)

var errEnded = errors.New("the task has ended")

// EndKind tells the ways in which a run ends apart.
type EndKind string

// The kinds of end.
const (
	// Exited ended by itself or at a limit, or could not start. Only this is the
	// task's outcome.
	Exited EndKind = "exited"
	// Stopped ended after Stop, Kill or Discard.
	Stopped EndKind = "stopped"
	// Dead was lost with its guard or host, or was killed while it checkpointed.
	Dead EndKind = "dead"
)

// End is how a run ended. None of its processes is left.
type End struct {
	Kind EndKind
	// Exit is set for Exited and Stopped.
	Exit scheduler.Exit
	// Why explains Dead.
	Why string
}

// Done is closed when the run has ended. A pause does not end it, even though a
// files task then has no process.
func (r *Run) Done() <-chan struct{} { return r.done }

// End returns how the run ended, if it has.
func (r *Run) End() (End, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.end == nil {
		return End{}, false
	}
	return *r.end, true
}

// Wait returns how the run ended, once it has.
func (r *Run) Wait(ctx context.Context) (End, error) {
	err := r.await(ctx, r.done)
	if end, ended := r.End(); ended {
		return end, nil
	}
	return End{}, err
}

// follow settles the run when its present process ends.
func (r *Run) follow() {
	process := r.current()
	if _, ended := process.End(); ended {
		r.settle(process)
		return
	}
	go func() {
		if r.await(r.agent.life, process.Done()) == nil {
			r.settle(process)
		}
	}()
}

// settle draws the consequence of a process's end. It may be called repeatedly.
func (r *Run) settle(process *guard.Process) {
	end, _ := process.End()
	exit := scheduler.Exit{Code: end.Code, Error: end.Error, Ran: end.Ran}
	if end.Cause == guard.Natural && end.Error == "" && r.order.Spec.IsSuccess(end.Code) {
		exit.Error = r.missingOutput()
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	dead := func(why string) { r.finish(End{Kind: Dead, Why: why}) }
	switch {
	case process != r.process:
	case end.Tentative:
		dead("its agent ended before it had the task's whole state")
	case end.Cause == guard.Lost:
		dead(end.Error)
	case end.Cause == guard.Stopped, end.Cause == guard.Paused && errors.Is(context.Cause(r.wanted), errStopping):
		r.finish(End{Kind: Stopped, Exit: exit})
	case end.Cause == guard.Paused && end.Killed:
		dead(fmt.Sprintf("it was killed, still running %v after its stop signal; give it a longer --grace", r.order.Spec.Grace))
	case end.Cause == guard.Paused && end.Signal != 0 && end.Signal != r.stopSignal():
		dead(fmt.Sprintf("it died while it wrote its checkpoint: %v", end.Signal))
	case end.Cause == guard.Paused:
		r.paused = r.end == nil
	case r.paused && r.order.Spec.Mode != scheduler.Files:
		// The task may be running elsewhere, so this cannot be its outcome.
		dead(fmt.Sprintf("it ended with status %d while it was paused", end.Code))
	default:
		exit.Limit = limits[end.Cause]
		r.finish(End{Kind: Exited, Exit: exit})
	}
}

var limits = map[guard.Cause]scheduler.Limit{
	guard.OutOfTime:   scheduler.TimeLimit,
	guard.OutOfMemory: scheduler.MemoryLimit,
}

// finish keeps the first end that it is given. The caller holds r.mu.
func (r *Run) finish(end End) {
	if r.end == nil {
		r.end, r.paused = &end, false
		cause := errEnded
		if end.Kind == Dead { // the other end of a move hears this, and may be the first to report
			cause = fmt.Errorf("%w: %s", errEnded, end.Why)
		}
		r.expire(cause)
		close(r.done)
	}
}

// missingOutput names an output, a path or a pattern, that the task did not write.
func (r *Run) missingOutput() string {
	dir := os.DirFS(r.Dir())
	for _, output := range r.order.Spec.Outputs {
		if found, _ := fs.Glob(dir, path.Clean(output)); len(found) == 0 {
			return fmt.Sprintf("the task did not write its output %q", output)
		}
	}
	return ""
}
