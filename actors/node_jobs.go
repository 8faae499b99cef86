package actors

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/drover-sched/drover/actors/courier"
	"github.com/drover-sched/drover/agent"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/node"
)

// lastWords bounds the wait for the log of a run that leaves, when the servers
// are up but cannot take it. The run's room is held meanwhile.
const lastWords = time.Minute

// tenant is a run on this node, and the delivery of its log.
type tenant struct {
	run *agent.Run
	// An adopted run has no ticket, so its log is followed from its first order on.
	following sync.Once
	log       *courier.Log

	discarded bool // set by a job, and read when it is done
}

func (t *tenant) follow(c *courier.Courier, order scheduler.Order) *courier.Log {
	t.following.Do(func() { t.log = c.Follow(order, t.run.LogPath()) })
	return t.log
}

// do carries out one job, beside the mailbox. t is nil until the run exists.
func (h *host) do(ctx context.Context, job node.Job, t *tenant) jobDone {
	result := jobDone{Done: node.Done{Run: job.Run}}
	var made *agent.Run
	var err error
	switch job.Op {
	case node.Start:
		made, result.From, err = h.start(ctx, job.Order)
	case node.Receive:
		made, err = h.receive(ctx, job.Order)
	case node.Resume:
		err = t.run.Resume(ctx)
	case node.Thaw:
		err = t.run.Thaw(ctx)
	case node.Save, node.Park:
		result.Saved, err = h.save(ctx, job, t)
		result.Paused, result.InVain = t.run.Paused(), t.run.StoppedInVain()
	case node.Stop:
		result.Exit, err = stop(ctx, t.run)
	case node.Deliver:
		result.Exit, err = h.deliver(ctx, job, t)
	case node.Release:
		err = h.release(ctx, job, t)
	case node.Discard:
		err = t.discard(ctx)
	}
	if made != nil {
		result.made = &tenant{run: made}
		result.made.follow(h.courier, job.Order)
	}
	if err != nil {
		result.Failure = fmt.Sprintf("on %s: %v", h.description.Node, err)
		// A full disk is the node's trouble and may pass, so the task does not shun the node for good.
		result.diskFull = (job.Op == node.Start || job.Op == node.Receive) && h.agent.DiskFull()
		result.Unfit = errors.Is(err, agent.ErrUnfit) && !result.diskFull
		if ctx.Err() == nil {
			h.Logger.Warn("a job failed", "job", job.Op, "run", job.Run, "error", err)
		}
	}
	return result
}

// start continues from a checkpoint if it can, and otherwise from the beginning.
func (h *host) start(ctx context.Context, order scheduler.Order) (*agent.Run, *scheduler.GenerationID, error) {
	run, from, err := h.restore(ctx, order)
	if run == nil && err == nil {
		run, err = h.agent.Start(ctx, order, func(dir string) error { return h.courier.Inputs(ctx, order, dir) })
	}
	// Whatever else kept it from starting, such as inputs too large for the disk, would do so again at once.
	if err != nil && ctx.Err() == nil && !errors.Is(err, agent.ErrNoLease) && !errors.Is(err, agent.ErrUnfit) {
		return nil, nil, unfit{err}
	}
	return run, from, err
}

type unfit struct{ error }

func (unfit) Is(target error) bool { return target == agent.ErrUnfit }

func (h *host) receive(ctx context.Context, order scheduler.Order) (run *agent.Run, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer func() { cancel(err) }()
	conns, p := make(chan net.Conn), pass{forMove, order.Ticket}
	h.gate.open(p, func(conn net.Conn) {
		select {
		case conns <- conn:
		case <-ctx.Done():
			agent.Refuse(conn, context.Cause(ctx))
		}
	})
	defer h.gate.shut(p)
	run, err = h.agent.Receive(ctx, order, conns, h.onPhase(order, destinationPhases))
	if err == nil {
		h.pass(scheduler.AtCommit, order)
	}
	return run, err
}

func stop(ctx context.Context, run *agent.Run) (*scheduler.Exit, error) {
	if err := run.Stop(ctx); err != nil {
		return nil, err
	}
	end, _ := run.End()
	return &end.Exit, nil
}

// deliver hands over a finished task's log and results. The directory stays until
// the outcome is committed.
func (h *host) deliver(ctx context.Context, job node.Job, t *tenant) (*scheduler.Exit, error) {
	if err := t.follow(h.courier, job.Order).Flush(ctx); err != nil {
		return nil, err
	}
	exit := *job.Exit
	err := h.deliverResults(ctx, job.Order, t.run.Dir())
	if errors.As(err, new(undelivered)) {
		exit.Error, err = err.Error(), nil
	}
	return &exit, err
}

func (h *host) release(ctx context.Context, job node.Job, t *tenant) error {
	if job.Order.Goal == scheduler.GoalRelease {
		h.pass(scheduler.AtRelease, job.Order)
	}
	if err := t.run.Kill(ctx); err != nil {
		return err
	}
	flushing, cancel := context.WithTimeout(ctx, lastWords)
	defer cancel()
	if err := t.follow(h.courier, job.Order).Flush(flushing); err != nil && ctx.Err() == nil {
		h.Logger.Error("the end of a log could not be delivered", "run", job.Run, "error", err)
	}
	return t.discard(ctx)
}

func (t *tenant) discard(ctx context.Context) error {
	t.following.Do(func() {})
	if t.log != nil {
		t.log.Close()
	}
	err := t.run.Discard(ctx)
	t.discarded = err == nil
	return err
}
