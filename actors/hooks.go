package actors

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/agent"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/internal/shell"
	"github.com/drover-sched/drover/scheduler"
)

const (
	// noticeEvery suits providers that give half a minute's notice or more.
	noticeEvery = 2 * time.Second
	// defaultAbandonment outlasts a server's reboot, and ten default leases.
	defaultAbandonment = 15 * time.Minute
	// tellUnfitFor is how long a rented node tries to report a failed set-up.
	tellUnfitFor = 5 * time.Second
)

// Hooks are the shell commands through which an agent on a rented VM meets its provider.
type Hooks struct {
	// Setup must succeed before the node joins.
	Setup string
	// Notice is polled, and succeeds once the VM is about to be taken away.
	Notice string
	// Shutdown ends the VM when it has been without a lease for ShutdownAfter, so
	// that a dead server cannot run up a bill.
	Shutdown      string
	ShutdownAfter time.Duration
}

// withHooks serves once the set-up has succeeded. An agent that can never join
// stays for its shut-down command, since nothing else might end its VM.
func (h *host) withHooks(ctx context.Context, serve func(context.Context) error) error {
	abandoned := make(chan struct{})
	go func() {
		defer close(abandoned)
		h.awaitAbandonment()
	}()
	err := h.Hooks.setUp(ctx, filepath.Join(h.Dir, "setup.log"))
	switch {
	case err == nil:
		if err = serve(ctx); !errors.Is(err, credential.ErrStranger) {
			return err
		}
	case h.Pool != scheduler.Private:
		h.unfit = err.Error()
		telling, cancel := context.WithTimeout(ctx, tellUnfitFor)
		defer cancel()
		_ = serve(telling) // unheard, the pool gives the VM up at its join timeout
	}
	if h.Hooks.Shutdown != "" {
		h.Logger.Error("this node cannot join, and waits to be shut down", "error", err)
	}
	select {
	case <-abandoned:
	case <-ctx.Done():
	}
	return err
}

// setUp writes to a file, which a daemon that the command starts may keep open.
func (h Hooks) setUp(ctx context.Context, logPath string) error {
	if h.Setup == "" {
		return nil
	}
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := shell.Command(ctx, h.Setup)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Run(); err != nil {
		output, _ := os.ReadFile(logPath) // the exit status is reason enough
		output = bytes.TrimSpace(output)
		return fmt.Errorf("the set-up command failed (%w, last saying %.200q); correct it", err, output[bytes.LastIndexByte(output, '\n')+1:])
	}
	return nil
}

func (h Hooks) awaitNotice(ctx context.Context, given func()) {
	for h.Notice != "" && ctx.Err() == nil {
		poll, cancel := context.WithTimeout(ctx, 5*noticeEvery)
		err := shell.Command(poll, h.Notice).Run()
		cancel()
		if err == nil {
			given()
			return
		}
		_ = pause.For(ctx, noticeEvery)
	}
}

// awaitAbandonment runs the shut-down command once no server has renewed the lease for long.
func (h *host) awaitAbandonment() {
	patience, began := cmp.Or(h.Hooks.ShutdownAfter, defaultAbandonment), agent.Now()
	for h.Hooks.Shutdown != "" && h.life.Err() == nil {
		due := max(began, scheduler.Time(h.leaseEnds.Load())).Add(patience)
		if left := due.Sub(agent.Now()); left > 0 {
			_ = pause.For(h.life, min(left, time.Minute))
			continue
		}
		h.Logger.Error("no server has answered for too long; shutting this VM down", "after", patience)
		output, err := shell.Command(h.life, h.Hooks.Shutdown).CombinedOutput()
		if err == nil {
			return
		}
		h.Logger.Error("the shut-down command failed", "error", err, "output", string(output))
		began = agent.Now()
	}
}
