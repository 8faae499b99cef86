package actors

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/drover-sched/drover/agent"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/node"
)

// save stores a checkpoint. It counts only once the log up to it is delivered too.
func (h *host) save(ctx context.Context, job node.Job, t *tenant) (*scheduler.Generation, error) {
	to := *job.Order.Keeper
	h.pass(scheduler.AtCheckpoint, job.Order)
	t.run.OnCapture = func() { h.pass(scheduler.AtCapture, job.Order) }
	saved, err := t.run.Save(ctx, job.Generation, h.gate.dialer(to, pass{forStore, job.Order.Ticket}), job.Op == node.Save)
	if err == nil {
		h.pass(scheduler.AtStored, job.Order)
		err = t.follow(h.courier, job.Order).Flush(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("checkpoint to %s: %w", to.Node, err)
	}
	saved.Keeper = to.Node
	return &saved, nil
}

// keeperPatience is how many leases a task waits for a keeper, before it gives up
// all of its work. It waits only one before it takes an older checkpoint.
const keeperPatience = 10

// restore continues from the newest checkpoint that is good and within reach. It
// returns no run and no error if none is left.
func (h *host) restore(ctx context.Context, order scheduler.Order) (*agent.Run, *scheduler.GenerationID, error) {
	began, lease := time.Now(), time.Duration(h.leaseLength.Load())
	left := slices.Clone(order.Restore)
	for i := 0; len(left) > 0; {
		from := left[i]
		run, err := h.load(ctx, order, from)
		switch {
		case err == nil:
			return run, &from.ID, nil
		case ctx.Err() != nil || errors.Is(err, agent.ErrNoLease) || errors.Is(err, agent.ErrUnfit):
			return nil, nil, err
		}
		h.Logger.Warn("a checkpoint could not be restored", "generation", from.ID, "keeper", from.Keeper.Node, "error", err)
		switch away, waited := errors.As(err, new(unreachable)), time.Since(began); {
		case errors.Is(err, agent.ErrDamaged), away && waited > keeperPatience*lease:
			left, i = slices.Delete(left, i, i+1), 0
		case waited > keeperPatience*lease:
			return nil, nil, err // the fault may be this node's, so the checkpoint stays
		case away && waited > lease && i+1 < len(left):
			i++
		default:
			i = 0
			_ = pause.For(ctx, time.Second)
		}
	}
	return nil, nil, nil
}

// unreachable is the failure to connect to a keeper.
type unreachable struct{ error }

func (h *host) load(ctx context.Context, order scheduler.Order, from scheduler.Stored) (*agent.Run, error) {
	if address, ok := h.keeperAddresses.Load(from.Keeper.Node); ok {
		from.Keeper.Address = address.(string)
	}
	dial := h.gate.dialer(from.Keeper, pass{forStore, order.Ticket})
	return h.agent.Restore(ctx, order, from.ID, func(ctx context.Context) (net.Conn, error) {
		conn, err := dial(ctx)
		if err != nil {
			return nil, unreachable{err}
		}
		return conn, nil
	})
}
