package scheduler

import (
	"errors"
	"fmt"
)

// ErrNotFound is the cause when a request names a task or node that is not known.
var ErrNotFound = errors.New("not found")

func noSuchTask(id TaskID) error {
	return fmt.Errorf("task %d %w; `drover status` lists the tasks", id, ErrNotFound)
}

func noSuchNode(id NodeID) error {
	return fmt.Errorf("node %q %w; `drover nodes` lists the nodes", id, ErrNotFound)
}

func (e *Submit) handle(c *Core) {
	if e.ID = c.state.Arrived(e.Spec); e.ID != 0 {
		return
	}
	for _, id := range e.Spec.After {
		named := c.state.Named(id)
		if named == nil {
			e.Err = noSuchTask(id)
			return
		}
		for _, t := range named {
			if t.End != nil && t.End.Outcome != Succeeded {
				e.Err = fmt.Errorf("task %d, which must succeed first, has ended as %s; submit it again", t.ID, t.End.Outcome)
				return
			}
		}
	}
	if gang := e.Spec.Gang; gang != nil {
		e.Array = gang.ranks()
	}
	e.ID = c.state.lastID + 1
	c.emit(&Submitted{Task: e.ID, Spec: e.Spec, Array: e.Array})
	if e.Array == nil {
		c.enqueue(c.state.tasks.Get(e.ID))
		return
	}
	for _, t := range c.state.arrays[e.ID].Tasks {
		c.enqueue(t)
	}
}

func (e *Cancel) handle(c *Core) {
	named := c.state.Named(e.ID)
	if named == nil {
		e.Err = noSuchTask(e.ID)
	}
	for _, t := range named {
		c.cancel(t, "a user cancelled it")
	}
}

func (c *Core) cancel(t *Task, why string) {
	if !t.Gang.United() {
		c.cancelAlone(t, why)
	} else if t.End == nil && !t.Cancelling {
		c.cancelGang(t.Gang, why)
	}
}

func (c *Core) cancelAlone(t *Task, why string) {
	switch {
	case t.End != nil || t.Cancelling:
	case t.Move == nil && t.Away == nil && (t.Run == nil || t.Run.Node.State == Booting):
		end := &Finished{RunID: RunID{Task: t.ID}, Outcome: Cancelled, Why: why}
		if t.Run != nil {
			end.RunID = t.Run.ID
		}
		c.finish(t, end)
	default:
		c.emit(&CancelRequested{t.ID, why})
		c.recall(t, why)
		if t.Run != nil && t.Run.Node.State == Down {
			c.lose(t.Run, Died, why) // a task that waits for its node would wait for ever
		}
	}
}

// verdict returns the outcome that the end of a run's process stands for.
func (r *Run) verdict(exit *Exit) *Finished {
	t := r.Task
	end := &Finished{RunID: r.ID, Outcome: Failed, Node: r.Node.ID, Exit: exit}
	switch {
	case t.Cancelling:
		end.Outcome, end.Why = Cancelled, t.cancelWhy
	case exit.Limit == TimeLimit:
		end.Outcome, end.Why = TimedOut, fmt.Sprintf("it reached its time limit of %s; raise --time", t.Spec.TimeLimit)
	case exit.Limit == MemoryLimit:
		end.Why = fmt.Sprintf("it used more memory than it asked for (%s); raise --memory", t.Spec.Needs)
	case exit.Error != "":
		end.Why = exit.Error
	case t.Spec.IsSuccess(exit.Code):
		end.Outcome = Succeeded
	default:
		end.Why = fmt.Sprintf("it exited with status %d; see `drover logs %d`", exit.Code, t.ID)
	}
	return end
}

// exited records what follows from the end of the process of a task's owner.
func (c *Core) exited(run *Run, exit *Exit) {
	t := run.Task
	if g := t.Gang; g.United() && !t.Cancelling && (g.Coupling != Loose || g.stopping()) {
		c.memberExited(run, exit)
		return
	}
	end := run.verdict(exit)
	c.judgeNode(run, end)
	if end.Outcome == Failed && exit.Limit == "" && t.Failures < t.Spec.Retries {
		c.interrupt(run, Retried, fmt.Sprintf("retry %d of %d: %s", t.Failures+1, t.Spec.Retries, end.Why))
		return
	}
	c.finish(t, end)
}

// finish records a task's outcome, and what that means for those that depend on it.
func (c *Core) finish(t *Task, end *Finished) {
	heir := t.heir()
	c.emit(end)
	c.noteEnded(t)
	c.requeue(t)
	c.requeue(heir)
	c.resolve(t, t.dependents)

	array := t.Array
	if array == nil {
		return
	}
	if unsuccessful := array.Ended - array.Succeeded; array.Succeeded == len(array.Tasks) || (unsuccessful == 1 && end.Outcome != Succeeded) {
		c.resolve(t, array.dependents)
	}
	if bad := end.Outcome != Succeeded && end.Outcome != Cancelled; bad && array.Failed == array.MaxFailures {
		for _, sibling := range array.Tasks {
			c.cancel(sibling, fmt.Sprintf("its array reached its limit of %d failures", array.MaxFailures))
		}
	}
}

// resolve queues or cancels the tasks that waited for one that has ended.
func (c *Core) resolve(ended *Task, dependents []*Task) {
	for _, t := range dependents {
		if ended.End.Outcome == Succeeded {
			c.requeue(t)
		} else {
			c.cancel(t, fmt.Sprintf("task %d, which had to succeed first, ended as %s", ended.ID, ended.End.Outcome))
		}
	}
}

// interrupt ends a task's owner without an outcome.
func (c *Core) interrupt(run *Run, cause Cause, why string) {
	t := run.Task
	heir := t.heir()
	c.emit(&Interrupted{run.ID, cause, why})
	c.requeue(heir)
	c.recall(t, why)
	if cause == Unfit {
		c.shrunk()
	}
	c.settle(t)
}

// settle queues a task that has been left without a run, or completes its cancellation.
func (c *Core) settle(t *Task) {
	if t.Cancelling && t.Run == nil && t.Move == nil {
		c.finish(t, &Finished{RunID: RunID{Task: t.ID}, Outcome: Cancelled, Why: t.cancelWhy})
	}
	if t.Gang.United() {
		c.review(t.Gang)
	}
	c.requeue(t)
}

func (t *Task) heir() *Task {
	if t.Run == nil {
		return nil
	}
	return t.Run.heir
}
