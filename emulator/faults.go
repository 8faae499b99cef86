package emulator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/drover-sched/drover/emulator/chaos"
	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/emulator/fleet"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/emulator/worker"
	"github.com/drover-sched/drover/scheduler"
)

// witnessDir, in the fleet's shared directory, holds the workers' own records.
const witnessDir = "steps"

// openFleet opens a fleet that can carry out the setting's faults. Random ones
// make do with what the kernel allows.
func (s Setting) openFleet(ctx context.Context, options fleet.Options) (nodes *fleet.Fleet, warning string, err error) {
	scripted := s.trial
	scripted.Faults = slices.DeleteFunc(slices.Clone(scripted.Faults), func(f scenario.Fault) bool { return f.Kind == scenario.Random })
	options.Needs = chaos.Needs(s.trial)
	if nodes, err = fleet.Open(ctx, options); err != nil && options.Needs != chaos.Needs(scripted) {
		warning = fmt.Sprintf("the random faults have left out those of the network and the disk: %v", err)
		options.Needs = chaos.Needs(scripted)
		nodes, err = fleet.Open(ctx, options)
	}
	if err != nil {
		return nil, "", err
	}
	_, shared := nodes.Shared()
	for id, pool := range options.Pools { // the fleet reads them as each node starts
		pool.AgentArgs = slices.Concat(pool.AgentArgs, chaos.AgentArgs(s.trial, shared))
		options.Pools[id] = pool
	}
	return nodes, warning, nil
}

// armFaults makes the replay's injector and, if that has anything to do, the
// directory in which workers note their steps.
func (r *replay) armFaults() error {
	c := r.cluster
	r.faults = chaos.New(r.Experiment, chaos.Cluster{Client: c.Client, Fleet: c.fleet, Servers: c.servers})
	if len(r.Faults) == 0 {
		return nil
	}
	onHost, onNodes := c.fleet.Shared()
	r.witness = filepath.Join(onNodes, witnessDir)
	dir := filepath.Join(onHost, witnessDir)
	return errors.Join(os.Mkdir(dir, 0o777), os.Chmod(dir, 0o777))
}

// witnessed returns the stints of every copy of every task, also of those that
// were killed or should not have run.
func (r *replay) witnessed() (stints []check.Stint, err error) {
	if r.witness == "" {
		return nil, nil
	}
	onHost, _ := r.cluster.fleet.Shared()
	stretches, err := worker.ReadStretches(filepath.Join(onHost, witnessDir))
	for _, s := range stretches {
		stints = append(stints, check.Stint{Task: scheduler.TaskID(s.Task), Node: scheduler.NodeID(s.Node), First: scheduler.At(s.First), Last: scheduler.At(s.Last)})
	}
	return stints, err
}

// inOutage reports whether a fault accounts for the failure of a call that began at some time.
// Servers may need a while after one to elect a leader.
func (r *replay) inOutage(ctx context.Context, began time.Time) bool {
	return ctx.Err() == nil && r.faults.CalmSince().Add(patience).After(began)
}
