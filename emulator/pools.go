package emulator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/actors/provider"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/scheduler"
)

// standing returns how many VMs a pool holds when there is no work.
func standing(pool config.Pool) int { return max(pool.Min, pool.Spares) }

// awaitNodes returns once every pool's standing nodes are ready.
func (c *cluster) awaitNodes(ctx context.Context, progress func(string)) error {
	wanted := 0
	for _, pool := range c.pools {
		wanted += standing(pool)
	}
	for most, joined := 0, time.Now(); ; {
		nodes, err := c.Nodes(ctx)
		if err != nil {
			return err
		}
		ready := 0
		for _, node := range nodes {
			if node.State == string(scheduler.Ready) {
				ready++
			}
			if !node.CRIU && slices.ContainsFunc(c.pools, func(p config.Pool) bool { return p.Name == node.Pool && p.CRIU }) {
				return fmt.Errorf("criu does not work on the node %s; it needs the process fleet on a host where `drover doctor` finds it working", node.Name)
			}
		}
		if ready >= wanted {
			return nil
		}
		if ready > most {
			most, joined = ready, time.Now()
		}
		if err := c.leaseFailure(ctx); err != nil {
			return err
		}
		if time.Since(joined) > patience+c.longestBoot() {
			return fmt.Errorf("only %d of %d nodes have joined; check that no firewall keeps them from this host", ready, wanted)
		}
		progress(fmt.Sprintf("%d of %d nodes have joined", ready, wanted))
		if err := pause.For(ctx, pollEvery); err != nil {
			return err
		}
	}
}

// leaseFailure says why a pool's latest VM never came, if one did not.
func (c *cluster) leaseFailure(ctx context.Context) error {
	pools, err := c.Pools(ctx)
	for _, pool := range pools {
		if pool.Failure != "" {
			return fmt.Errorf("the pool %s got no node: %s", pool.ID, pool.Failure)
		}
	}
	return err
}

func (c *cluster) longestBoot() (longest time.Duration) {
	for _, pool := range c.pools {
		longest = max(longest, pool.BootTime.Std())
	}
	return longest
}

// awaitRelease returns once the pools have let go of all but their standing VMs.
func (c *cluster) awaitRelease(ctx context.Context) error {
	began := time.Now()
	for _, pool := range c.pools {
		kept := pool.Linger.Std()
		if pool.Price != nil {
			kept += pool.Price.Step.Std() + pool.Price.Minimum.Std()
		}
		for {
			pools, err := c.Pools(ctx)
			if err != nil {
				return err
			}
			extra := 0
			for _, p := range pools {
				if p.ID == pool.Name {
					extra = p.Leased - standing(pool)
				}
			}
			if extra <= 0 {
				break
			}
			if time.Since(began) > kept+patience {
				return fmt.Errorf("the pool %s still holds %d idle VMs", pool.Name, extra)
			}
			if err := pause.For(ctx, pollEvery); err != nil {
				return err
			}
		}
	}
	return nil
}

// vms lists the VMs that really exist, whatever the server thinks.
func (c *cluster) vms(ctx context.Context) (all []scheduler.NodeID, err error) {
	for _, pool := range c.pools {
		if c.ownsByHand(pool) {
			continue
		}
		names, err := c.fleet.Pool(provider.Scope{Cluster: c.id, Pool: pool.Name}).List(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, names...)
	}
	return all, nil
}

// startOwned starts the nodes of the pools that lease none, as their owner would.
func (c *cluster) startOwned(ctx context.Context) error {
	var group errgroup.Group
	for _, pool := range c.pools {
		if !c.ownsByHand(pool) {
			continue
		}
		for i, host := range c.trial.Hosts(pool) {
			name := scheduler.NodeID(fmt.Sprint(pool.Name, "-", i+1))
			pool.Speed = host.Speed
			vm := pool.VM(name, c.keyFile(credential.Node))
			group.Go(func() error { return c.fleet.Pool(provider.Scope{Cluster: c.id, Pool: pool.Name}).Create(ctx, vm) })
		}
	}
	return group.Wait()
}

// ownsByHand reports whether a pool's nodes are no VMs to the server. It would
// replace a VM that falls silent, and a lab's own host must be able to come back.
func (c *cluster) ownsByHand(pool config.Pool) bool {
	return !pool.Rented() && (len(c.trial.Faults) > 0 || c.trial.Speeds[pool.Name] != nil)
}
