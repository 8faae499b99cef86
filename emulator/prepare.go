package emulator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/fleet"
	"github.com/drover-sched/drover/emulator/fleet/link"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy"
)

const (
	// DefaultState is small, so that thousands of tasks fit on a laptop.
	DefaultState = 256 << 10

	// A rehearsal gives each move a generous time: a fixed part, and its state at a modest rate.
	rehearsedMove = 50 * time.Millisecond
	rehearsedRate = 200e6
	// Real delays raise a rehearsal's peak of rented nodes by up to a fifth, or a few.
	marginShare = 5
	marginNodes = 2
)

// Emulation is an experiment that this host can run.
type Emulation struct {
	scenario.Experiment
	// pools are those of the server, in real time.
	pools []config.Pool
	// advance is how many agents each unlimited pool gets in advance, if there is one.
	advance  int
	programs programs
}

// Prepare rehearses an experiment in the simulator, to size its pools and to
// refuse at once what could not run. Every error is the user's to fix.
func Prepare(ctx context.Context, e scenario.Experiment) (*Emulation, error) {
	if len(e.Failures)+len(e.Slowdowns) > 0 {
		return nil, errors.New("failures and slowdowns are for the simulator; to hurt real agents, write faults")
	}
	if len(e.Peers) > 0 {
		return nil, errors.New("the emulator runs one cluster; use `drover simulate` for a scenario with peers")
	}
	e.Tasks, e.Notes = slices.Clone(e.Tasks), slices.Clone(e.Notes)
	var largest int64
	for i := range e.Tasks {
		e.Tasks[i].StateBytes = cmp.Or(e.Tasks[i].StateBytes, DefaultState)
		largest = max(largest, e.Tasks[i].StateBytes)
	}
	if err := checkMemory(2 * largest); err != nil {
		return nil, err
	}
	move := rehearsedMove.Seconds() + float64(largest)/min(cmp.Or(float64(e.Link), rehearsedRate), rehearsedRate)
	var memory memoryUse
	calm := e
	calm.Faults = nil
	rehearsal, err := sim.Run(ctx, calm, delay.Fixed(time.Duration(min(move*e.Speedup, e.Span().Seconds())*float64(time.Second))), memory.add)
	if err != nil {
		return nil, err
	}
	if reasons := slices.Sorted(maps.Keys(rehearsal.Unplaceable)); len(reasons) > 0 {
		return nil, fmt.Errorf("%d of the tasks could never run: %s", rehearsal.Tasks-rehearsal.Completed, reasons[0])
	}
	if err := checkMemory(memory.peak + largest); err != nil {
		return nil, err
	}
	em := &Emulation{Experiment: e, pools: e.RealPools()}
	if em.programs, err = readPrograms(ctx, e.Tasks); err != nil {
		return nil, err
	}
	return em, em.fitPools(rehearsal.PublicNodes)
}

// fitPools turns the scenario's pools into a server's, given the most rented
// nodes that the workload keeps busy.
func (em *Emulation) fitPools(peak int) error {
	nodes := 0
	for i := range em.pools {
		pool := &em.pools[i]
		if pool.Setup+pool.Notice+pool.Shutdown != "" {
			// They are written for a VM, and would act on this host.
			pool.Setup, pool.Notice, pool.Shutdown = "", "", ""
			em.Notes = append(em.Notes, fmt.Sprintf("the setup, notice and shutdown commands of the pool %s are not run", pool.Name))
		}
		if cmp.Or(pool.Speed, 1) != 1 || em.Speeds[pool.Name] != nil {
			em.Notes = append(em.Notes, fmt.Sprintf("the speed of the pool %s guides the scheduler and the prediction, but emulated tasks last as long on every node", pool.Name))
		}
		switch {
		case !pool.Rented():
			pool.BootTime = 0
		case pool.Price != nil:
			nodes += max(min(peak, cmp.Or(pool.Max, peak))-standing(*pool), 0)
		default:
			if pool.Max == 0 {
				em.advance = peak + max(peak/marginShare, marginNodes)
				pool.Max = max(em.advance, standing(*pool))
			}
			pool.Min, pool.Spares, pool.BootTime = pool.Max, 0, 0
		}
		nodes += standing(*pool)
	}
	if nodes > MaxNodes {
		return fmt.Errorf("the run needs %d nodes and the emulator's limit is %d; lower --private, --public or --first, or use `drover simulate`", nodes, MaxNodes)
	}
	return nil
}

func (em *Emulation) server() (config.Server, map[scheduler.PoolID]fleet.PoolOptions) {
	server, options := config.Default(), map[scheduler.PoolID]fleet.PoolOptions{}
	server.Policy, server.Hold, server.Pools = policy.WithPaths(em.Policy, absolute), units.Duration(em.RealTime(em.Hold)), em.pools
	server.Seed, server.Speedup = em.Seed, em.Speedup
	for _, pool := range em.pools {
		options[pool.Name] = fleet.PoolOptions{BootTime: pool.BootTime.Std(), Link: link.Shape{BytesPerSecond: float64(em.Link)}}
	}
	return server, options
}

// absolute lets a server find a file from its own directory.
func absolute(path string) string {
	whole, _ := filepath.Abs(path)
	return cmp.Or(whole, path)
}
