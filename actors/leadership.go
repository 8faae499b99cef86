package actors

import (
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/journal"
	"github.com/drover-sched/drover/scheduler"
)

// lead builds a working state from the committed one, and starts the pool actors.
func (a *schedulerActor) lead(ctx actor.Context, term *journal.Term) {
	committed := a.ledger.read()
	state, err := scheduler.Replay(committed.History)
	if err != nil {
		panic(err) // the ledger has applied these very records
	}
	policy, _ := a.newPolicy() // the name was checked at the start
	a.term, a.core = term, scheduler.NewCore(state, policy)
	a.contacts, a.stepped = map[scheduler.NodeID]contact{}, time.Now()
	a.inOrder = make(chan struct{})
	close(a.inOrder)

	a.add(&scheduler.Lead{})
	a.definePools(state)
	for _, member := range a.gossip {
		a.passOn(member)
	}
	if !slices.Contains(committed.Servers, a.address) {
		a.next.server = &a.address
	}
	a.pools = map[scheduler.PoolID]*actor.PID{}
	for id, pool := range a.providers {
		a.pools[id] = ctx.Spawn(propsOf(&poolActor{poolProvider: pool, scheduler: a.self, logger: a.Logger.With("pool", id)}))
	}
	a.next.vms = true

	// The API opens once the pools are committed, so that no request comes before them.
	led := make(chan error, 1)
	a.next.answers = append(a.next.answers, led)
	go func() {
		if <-led == nil {
			a.leading.Store(term)
			a.announce()
		}
	}()
}

// definePools makes the state's pools those of the configuration.
func (a *schedulerActor) definePools(state *scheduler.State) {
	specs := a.Config.PoolSpecs()
	for _, pool := range state.Pools() {
		if !slices.ContainsFunc(specs, func(spec scheduler.PoolSpec) bool { return spec.ID == pool.ID }) {
			spec, _ := a.Config.UnlistedPool(pool.ID)
			spec.Rented, spec.Price = pool.Rented, pool.Price
			specs = append(specs, spec)
		}
		if _, provided := a.providers[pool.ID]; pool.Leased > 0 && !provided {
			a.Logger.Error("VMs are leased in a pool that has no provider; put it back in the configuration, or they are never released",
				"pool", pool.ID, "vms", pool.Leased)
		}
	}
	for _, spec := range specs {
		a.add(&scheduler.DefinePool{PoolSpec: spec})
	}
}

// resign drops the working state. What was not written yet never took effect.
func (a *schedulerActor) resign(ctx actor.Context) {
	a.leading.Store(nil)
	if a.next != nil {
		for _, answer := range a.next.answers {
			answer <- api.ErrNotLeader
		}
	}
	for _, pool := range a.pools {
		ctx.Stop(pool)
	}
	a.term, a.core, a.next, a.pools = nil, nil, nil, nil
}

func concernsVMs(change scheduler.Change) bool {
	switch change.(type) {
	case *scheduler.VMRequested, *scheduler.VMDismissed, *scheduler.VMReleased,
		*scheduler.NodeJoined, *scheduler.NodeLost, *scheduler.NodeSuspected:
		return true
	}
	return false
}

// tellPools sends each pool actor its VMs as they are committed.
func (a *schedulerActor) tellPools(ctx actor.Context) {
	a.ledger.view(func(state *scheduler.State) {
		for id, pid := range a.pools {
			vms := leasedVMs{}
			for n := range state.Pool(id).Nodes() {
				if n.Leased {
					vms[n.ID] = leasedVM{n.State, n.Suspect}
				}
			}
			ctx.Send(pid, vms)
		}
	})
}
