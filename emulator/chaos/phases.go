package chaos

import (
	"context"
	"encoding/json"
	"iter"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/drover-sched/drover/actors"
	"github.com/drover-sched/drover/emulator/fleet"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/scheduler"
)

// phaseSocket lies in the directory that all of a fleet's machines share.
const phaseSocket = "phases.sock"

func waitsForPhase(f scenario.Fault) bool { return f.During != "" }

// AgentArgs returns what an experiment's agents must be told, given their path to
// the fleet's shared directory.
func AgentArgs(e scenario.Experiment, shared string) []string {
	if !slices.ContainsFunc(e.Faults, waitsForPhase) {
		return nil
	}
	return []string{"--phase-socket=" + filepath.Join(shared, phaseSocket)}
}

// cast is who takes part in the phase that a strike has waited for.
type cast struct {
	phase scheduler.Phase
	task  scheduler.TaskID
	roles map[scenario.Target]scheduler.NodeID
}

// ambush is a fault that waits for a phase.
type ambush struct {
	scenario.Fault
	strikes []scenario.Strike // at most the next
	next    func() (scenario.Strike, bool)
}

// servePhases holds up each agent that announces a phase until its faults have struck.
func (in *Injector) servePhases(ctx context.Context, parts *sync.WaitGroup) error {
	if !slices.ContainsFunc(in.experiment.Faults, waitsForPhase) {
		return nil
	}
	shared, _ := in.Fleet.Shared()
	listener, err := fleet.Listen(shared, phaseSocket)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	if err := os.Chmod(filepath.Join(shared, phaseSocket), 0o666); err != nil { // for a container's user
		return err
	}
	parts.Go(func() {
		var ambushes []*ambush
		for i, f := range in.experiment.Faults {
			if waitsForPhase(f) {
				next, stop := iter.Pull(in.experiment.Strikes(i))
				defer stop()
				ambushes = append(ambushes, &ambush{Fault: f, next: next})
			}
		}
		var turn sync.Mutex
		var passages sync.WaitGroup
		defer passages.Wait()
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			passages.Go(func() { in.holdUp(ctx, conn, ambushes, &turn) })
		}
	})
	return nil
}

func (in *Injector) holdUp(ctx context.Context, conn net.Conn, ambushes []*ambush, turn *sync.Mutex) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	var passage actors.Passage
	if json.NewDecoder(conn).Decode(&passage) != nil {
		return // its agent was killed
	}
	for _, a := range ambushes {
		if a.During != passage.Phase {
			continue
		}
		roles, known := in.castOf(ctx, passage)
		turn.Lock()
		if known && a.due() && in.strike(ctx, a.strikes[0], roles) {
			a.strikes = nil
		}
		turn.Unlock()
	}
}

// due counts a pass, and reports whether a strike is to meet it. One that found
// no victim is tried again at the next pass.
func (a *ambush) due() bool {
	if a.Skip > 0 {
		a.Skip--
		return false
	}
	if len(a.strikes) == 0 {
		if s, ok := a.next(); ok {
			a.strikes = append(a.strikes, s)
		}
	}
	return len(a.strikes) > 0
}

// castOf learns the ends of a move from its grant, which an agent may hear of first.
func (in *Injector) castOf(ctx context.Context, p actors.Passage) (c cast, known bool) {
	c = cast{p.Phase, p.Run.Task, map[scenario.Target]scheduler.NodeID{scenario.Source: p.Node, scenario.Keeper: p.Keeper}}
	if !p.Phase.OfMove() {
		return c, true
	}
	ctx, cancel := context.WithTimeout(ctx, in.experiment.Lease)
	defer cancel()
	return c, in.await(ctx, func() bool {
		grant := in.grants[p.Run.Task]
		if grant == nil {
			return false
		}
		c.roles[scenario.Source], c.roles[scenario.Destination] = grant.From, grant.To.Lead()
		task := in.state.Task(p.Run.Task)
		open := task != nil && task.Move != nil
		return grant.RunID == p.Run || (grant.Epoch > p.Run.Epoch && (open || p.Phase == scheduler.AtRelease))
	})
}
