// Package agent runs the processes of one host: it starts, stops, freezes, moves
// and checkpoints tasks, and keeps their directories and logs. It knows nothing of
// the cluster and decides nothing.
//
// Calls may block, and are safe for concurrent use. An agent needs Linux.
//
// Its directory holds:
//
//	lock, identity.json     who has the directory, and how often it was opened
//	guards/                 a socket for each guard process
//	runs/TASK.EPOCH/        a run's record and log, and its directory work/
//	spare/                  empty directories, for later runs
//	store/                  the checkpoints that this node keeps for others
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/drover-sched/drover/agent/guard"
	"github.com/drover-sched/drover/checkpoint/pages"
	"github.com/drover-sched/drover/checkpoint/store"
	"github.com/drover-sched/drover/internal/dirlock"
	"github.com/drover-sched/drover/scheduler"
)

var (
	// ErrNoLease refuses to start, resume or thaw a task while the node has no lease.
	ErrNoLease = guard.ErrNoLease
	// ErrClosed is returned after [Agent.Close].
	ErrClosed = guard.ErrClosed
	// ErrUnfit marks a task that this node can never run.
	ErrUnfit = errors.New("the node is unfit for the task")
)

// Config describes an agent.
type Config struct {
	// Dir is the agent's own directory. It is created if need be.
	Dir  string
	Node scheduler.NodeID
	// Tracker finds the pages that a live task changes: "kernel", "hash", or empty
	// for the kernel's where it works.
	Tracker pages.Kind
	// NoCRIU leaves criu mode off, and saves the second that its check can take.
	NoCRIU bool
	// Logger may be nil.
	Logger *slog.Logger
}

// An Agent is the owner of one directory and of the tasks that run from it.
type Agent struct {
	config   Config
	log      *slog.Logger
	lock     *os.File
	identity identity
	guards   *guard.Pool
	store    *store.Store
	homes    *homes
	adopted  []*Run

	capacity scheduler.Resources
	gpus     []string // as CUDA_VISIBLE_DEVICES names them
	cgroup   string   // where tasks get their cgroups, or empty
	criu     func() error

	life  context.Context
	close func()
	// listening is read-locked for each open control socket, so that Close can wait
	// until none is left to get in the next agent's way.
	listening sync.RWMutex
}

// Open locks an agent's directory and adopts the runs that it finds there. It
// starts and thaws nothing.
func Open(config Config) (*Agent, error) {
	if err := guard.CheckProc(); err != nil {
		return nil, err
	}
	if !slices.Contains([]pages.Kind{pages.Auto, pages.Kernel, pages.Hash}, config.Tracker) {
		return nil, fmt.Errorf("unknown tracker %q; use kernel or hash", config.Tracker)
	}
	var err error
	if config.Dir, err = makeDir(config.Dir); err != nil {
		return nil, err
	}
	a := &Agent{config: config, log: cmp.Or(config.Logger, slog.New(slog.DiscardHandler))}
	if a.lock, err = lockDir(config.Dir); err != nil {
		return nil, err
	}
	life, cancel := context.WithCancelCause(context.Background())
	a.life, a.close = life, sync.OnceFunc(func() {
		cancel(ErrClosed)
		if a.guards != nil {
			a.guards.Close()
		}
		a.listening.Lock()
		defer a.listening.Unlock()
		_ = dirlock.Unlock(a.lock)
	})
	if a.identity, err = nextIdentity(config.Dir); err == nil {
		err = a.surveyHost()
	}
	if err == nil {
		a.store, err = store.Open(filepath.Join(config.Dir, "store"))
	}
	if err == nil {
		a.homes, err = openHomes(filepath.Join(config.Dir, "spare"))
	}
	if err == nil {
		err = a.adopt()
	}
	if err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

// makeDir returns the directory's real path, which is how /proc names its files.
func makeDir(dir string) (string, error) {
	if dir == "" {
		return "", errors.New("an agent needs a directory; give one with --dir")
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(filepath.Join(dir, "runs"), 0o700)
	}
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// Close unlocks the directory. Tasks run on, for the next agent to adopt.
func (a *Agent) Close() { a.close() }

// Boot names this life of the agent.
func (a *Agent) Boot() scheduler.Boot { return a.identity.Boot }

// Adopted returns the runs that an earlier agent left: running, frozen, paused or
// ended. One that was still being prepared or received has ended as [Dead].
func (a *Agent) Adopted() []*Run { return a.adopted }

// Now reads the clock that leases are timed on. It counts through suspend, and
// starts with the host.
func Now() scheduler.Time { return scheduler.Time(guard.Now()) }

// Renew lets tasks run until deadline, a reading of [Now]. It never blocks and
// thaws nothing. A guard may freeze its task just as a renewal is on its way, so
// look at [Run.Frozen] even if the lease never seemed to lapse.
func (a *Agent) Renew(deadline scheduler.Time, lease time.Duration) {
	a.guards.Renew(guard.Lease{Deadline: time.Duration(deadline), Length: lease})
}
