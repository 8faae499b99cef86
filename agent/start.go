package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/drover-sched/drover/agent/guard"
	"github.com/drover-sched/drover/scheduler"
)

const recordName = "run.json"

// A record is what a later agent needs to adopt a run. It is not synced, since no
// process survives what would lose it.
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
		if prepare != nil && r.ownsDir() {
			if err := prepare(r.Dir()); err != nil {
				return err
			}
		}
		return r.spawn(ctx, r.command(false, 0))
	})
}

// create makes a run's files and has bringUp give it a process. After an error it
// leaves neither.
func (a *Agent) create(ctx context.Context, order scheduler.Order, bringUp func(context.Context, *Run) error) (*Run, error) {
	order.Ticket, order.To = "", nil // secrets stay off the disk
	r := a.newRun(order)
	if err := r.admit(); err != nil {
		return nil, err
	}
	if err := os.Mkdir(r.home, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := during(ctx, a.life)
	defer cancel()
	err := r.makeFiles()
	if err == nil {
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
	text, err := json.Marshal(record{formatVersion, kernelBootID(), r.order})
	if err == nil {
		err = os.WriteFile(filepath.Join(r.home, recordName), text, 0o600)
	}
	if err == nil {
		err = os.WriteFile(r.LogPath(), nil, 0o600)
	}
	if err == nil && r.ownsDir() {
		err = os.Mkdir(r.Dir(), 0o777)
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
	r.process = process
	return nil
}

// adopt takes over the runs in the agent's directory.
func (a *Agent) adopt() error {
	runs := filepath.Join(a.config.Dir, "runs")
	entries, err := os.ReadDir(runs)
	if err != nil {
		return err
	}
	var tasks []*guard.Task
	var debris []string
	rebooted := map[*Run]bool{}
	for _, entry := range entries {
		home := filepath.Join(runs, entry.Name())
		var rec record
		switch err := readJSON(filepath.Join(home, recordName), &rec); {
		case rec.Version > formatVersion:
			return fmt.Errorf("%s has version %d and this drover reads %d; upgrade it", home, rec.Version, formatVersion)
		case err != nil || rec.Order.Spec == nil:
			if !errors.Is(err, fs.ErrNotExist) {
				a.log.Warn("dropping a run whose record cannot be read", "dir", home, "error", err)
			}
			debris = append(debris, home)
		default:
			r := a.newRun(rec.Order)
			rebooted[r] = rec.Kernel != kernelBootID()
			a.adopted, tasks = append(a.adopted, r), append(tasks, r.traces())
		}
	}
	var processes []*guard.Process
	if a.guards, processes, err = guard.OpenPool(filepath.Join(a.config.Dir, "guards"), tasks); err != nil {
		return err
	}
	for i, r := range a.adopted {
		r.process, r.paused = processes[i], processes[i].Held() || processes[i].Pausing()
		if rebooted[r] { // what the task had written may never have reached the disk
			r.finish(End{Kind: Dead, Why: "its host restarted"})
		}
		r.follow()
	}
	for _, home := range debris {
		if err := removeTree(home); err != nil {
			a.log.Warn("cannot remove what a run left", "dir", home, "error", err)
		}
	}
	return nil
}

// removeTree also removes directories that a task has made read-only.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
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
