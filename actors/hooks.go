package actors

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/drover-sched/drover/agent"
	"github.com/drover-sched/drover/scheduler"
)

const (
	// noticeEvery suits providers that give half a minute's notice or more.
	noticeEvery = 2 * time.Second
	// defaultAbandonment outlasts a server's reboot, and ten default leases.
	defaultAbandonment = 15 * time.Minute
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

func shell(ctx context.Context, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", script)
	cmd.WaitDelay = time.Second
	return cmd
}

func (h Hooks) setUp(ctx context.Context) error {
	if h.Setup == "" {
		return nil
	}
	cmd := shell(ctx, h.Setup)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the set-up command failed (%w), so this node takes no tasks; see its output above", err)
	}
	return nil
}

func (h Hooks) awaitNotice(ctx context.Context, given func()) {
	for h.Notice != "" && ctx.Err() == nil {
		poll, cancel := context.WithTimeout(ctx, 5*noticeEvery)
		err := shell(poll, h.Notice).Run()
		cancel()
		if err == nil {
			given()
			return
		}
		sleep(ctx, noticeEvery)
	}
}

// awaitAbandonment runs the shut-down command once no server has renewed the lease for long.
func (h *host) awaitAbandonment() {
	patience, began := h.Hooks.ShutdownAfter, agent.Now()
	if patience == 0 {
		patience = defaultAbandonment
	}
	for h.Hooks.Shutdown != "" && h.life.Err() == nil {
		due := max(began, scheduler.Time(h.leaseEnds.Load())).Add(patience)
		if left := due.Sub(agent.Now()); left > 0 {
			sleep(h.life, min(left, time.Minute))
			continue
		}
		h.Logger.Error("no server has answered for too long; shutting this VM down", "after", patience)
		output, err := shell(h.life, h.Hooks.Shutdown).CombinedOutput()
		if err == nil {
			return
		}
		h.Logger.Error("the shut-down command failed", "error", err, "output", string(output))
		began = agent.Now()
	}
}
