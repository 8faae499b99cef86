package actors

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/drover-sched/drover/agent"
	"github.com/drover-sched/drover/checkpoint/store"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/node"
)

// keeper makes this node's store of checkpoints agree with its orders.
type keeper struct {
	*host
	// wanted holds the latest orders that run has not taken yet.
	wanted chan []scheduler.Keep

	mu   sync.Mutex
	kept map[scheduler.TaskID]scheduler.Keep // nil before the first orders
}

func newKeeper(h *host) *keeper { return &keeper{host: h, wanted: make(chan []scheduler.Keep, 1)} }

// want never blocks its one caller, the node actor.
func (k *keeper) want(keep []scheduler.Keep) {
	select {
	case <-k.wanted:
	default:
	}
	k.wanted <- keep
}

// run removes and admits in one goroutine, so that it never removes what later
// orders have let in.
func (k *keeper) run() {
	for {
		select {
		case <-k.life.Done():
			return
		case list := <-k.wanted:
			if err := k.follow(list); err != nil {
				k.Logger.Error("old checkpoints could not be removed", "error", err)
			}
		}
	}
}

func (k *keeper) follow(list []scheduler.Keep) (err error) {
	before, now := k.kept, make(map[scheduler.TaskID]scheduler.Keep, len(list))
	for _, keep := range list {
		now[keep.Task] = keep
	}
	k.mu.Lock()
	k.kept = now
	k.mu.Unlock()

	held := slices.Collect(maps.Keys(before))
	if before == nil {
		var tasks []uint64
		tasks, err = k.agent.Store().Tasks()
		for _, task := range tasks {
			held = append(held, scheduler.TaskID(task))
		}
	}
	for _, task := range held {
		keep, stays := now[task]
		if keep.Ticket != before[task].Ticket {
			k.gate.shut(pass{forStore, before[task].Ticket})
		}
		if !stays || (len(keep.Generations) > 0 && !slices.Equal(keep.Generations, before[task].Generations)) {
			var ids []store.ID
			for _, id := range keep.Generations {
				ids = append(ids, agent.StoreID(id))
			}
			err = errors.Join(err, k.agent.Store().Keep(uint64(task), ids...))
		}
	}
	for task, keep := range now {
		if keep.Ticket != "" && keep.Ticket != before[task].Ticket {
			k.gate.open(pass{forStore, keep.Ticket}, func(conn net.Conn) { k.serve(conn, keep) })
		}
	}
	return err
}

func (k *keeper) serve(conn net.Conn, keep scheduler.Keep) {
	err := k.agent.Store().Serve(k.life, conn, store.Access{Task: uint64(keep.Task), MaySave: func(id store.ID) error {
		k.mu.Lock()
		defer k.mu.Unlock()
		if id.Epoch != uint64(keep.Owner) || k.kept[keep.Task].Owner != keep.Owner {
			return fmt.Errorf("epoch %d of task %d has ended", id.Epoch, id.Task)
		}
		return nil
	}})
	if err != nil && k.life.Err() == nil {
		k.Logger.Warn("a checkpoint could not be stored or loaded", "task", keep.Task, "error", err)
	}
}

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
