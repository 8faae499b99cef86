package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/drover-sched/drover/agent/guard"
	"github.com/drover-sched/drover/scheduler"
)

const recordName = guard.RecordName

// A record is what a later agent needs to adopt a run.
type record struct {
	Version int             `json:"version"`
	Kernel  string          `json:"kernel_boot_id"`
	Order   scheduler.Order `json:"order"`
}

// Start runs a task from its beginning. Unless the task has a Cwd, prepare is
// called with its new directory; it may be nil. After an error nothing is left.
//
// A command that cannot start is no error: its Run ends with an Exit that says why.
func (a *Agent) Start(ctx context.Context, order scheduler.Order, prepare func(dir string) error) (*Run, error) {
	return a.create(ctx, order, func(ctx context.Context, r *Run) error {
		if r.ownsDir() {
			err := os.MkdirAll(r.Dir(), 0o777)
			if err == nil && prepare != nil {
				err = prepare(r.Dir())
			}
			if err != nil {
				return err
			}
		}
		task := r.command(false, 0)
		switch order.Spec.Mode {
		case scheduler.Live:
			if err := r.listen(); err != nil {
				return err
			}
			go r.greetWorker()
		case scheduler.CRIU:
			task.Argv = dumpable(r.Dir(), task.Argv)
		}
		return r.spawn(ctx, task)
	})
}

// create makes a run's files and has bringUp give it a process. After an error it
// leaves neither.
func (a *Agent) create(ctx context.Context, order scheduler.Order, bringUp func(context.Context, *Run) error) (*Run, error) {
	order.Ticket, order.To = "", nil // secrets stay off the disk
	r := a.newRun(order)
	ctx, cancel := during(ctx, a.life)
	defer cancel()
	err := cmp.Or(context.Cause(ctx), r.admit())
	if err == nil {
		err = a.homes.make(r.home)
	}
	if err != nil {
		r.dismiss(err)
		return nil, err
	}
	if err = r.makeFiles(); err == nil {
		err = bringUp(ctx, r)
	}
	if err != nil {
		return nil, errors.Join(err, r.Discard(a.life))
	}
	r.follow()
	return r, nil
}

// admit returns the reason why the run cannot start here now, if there is one.
func (r *Run) admit() error {
	spec := r.order.Spec
	if _, err := ParseSignal(spec.StopSignal); err != nil {
		return fmt.Errorf("%w: %w", ErrUnfit, err)
	}
	if spec.Cwd != "" {
		if info, err := os.Stat(spec.Cwd); err != nil || !info.IsDir() || !filepath.IsAbs(spec.Cwd) {
			return fmt.Errorf("%w: it has no directory %s; mount that there, or use --input in place of --cwd", ErrUnfit, spec.Cwd)
		}
	}
	if spec.Mode == scheduler.CRIU {
		if err := r.agent.criu(); err != nil {
			return fmt.Errorf("%w: %w", ErrUnfit, err)
		}
	}
	return r.checkLease()
}

func (r *Run) checkLease() error {
	if r.order.Spec.OnNodeLoss != scheduler.Wait && !r.agent.guards.Lease().Valid() {
		return ErrNoLease
	}
	return nil
}

func (r *Run) makeFiles() error {
	err := guard.WriteRecord(r.home, record{formatVersion, kernelBootID(), r.order})
	if err == nil {
		err = r.SetRoster(r.order.Roster)
	}
	if err == nil && r.luggage() != "" {
		err = os.Mkdir(r.luggage(), 0o777)
	}
	return err
}

// spawn gives the run a new process.
func (r *Run) spawn(ctx context.Context, task *guard.Task) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	process, err := r.agent.guards.Start(task)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.process, r.paused = process, false
	return nil
}

// during returns a context that also ends with life, and for its cause.
func during(ctx, life context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if life.Err() != nil {
		cancel(context.Cause(life))
	}
	stop := context.AfterFunc(life, func() { cancel(context.Cause(life)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
