package actors

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/drover-sched/drover/agent"
	"github.com/drover-sched/drover/checkpoint/store"
	"github.com/drover-sched/drover/scheduler"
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
