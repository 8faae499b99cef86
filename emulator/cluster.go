// Package emulator runs experiments on a real server and real agents that it
// starts on this host. It reaches them only through the API that users have.
package emulator

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/actors/provider/socket"
	"github.com/drover-sched/drover/emulator/chaos"
	"github.com/drover-sched/drover/emulator/fleet"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
)

const (
	// Lease is that of an emulated node whose scenario and pool name none.
	Lease = scenario.DefaultLease
	// MaxNodes is the most agents that one host is asked to carry.
	MaxNodes = 256

	// patience is how long a cluster may take over something that should be quick.
	patience = time.Minute
	// pollEvery is seldom enough not to disturb a run.
	pollEvery = 100 * time.Millisecond

	// Files in the fleet's directory, where the server works.
	serverDir   = "server"
	configFile  = "server.yaml"
	fleetSocket = "fleet.sock"
)

// Setting is where an experiment runs, and who hears of it.
type Setting struct {
	Fleet fleet.Kind
	// Progress is told, several times a second, what is going on.
	Progress func(string)
	// LogDir receives the logs of the server and agents if the experiment fails.
	LogDir string
	// Watcher may be nil.
	Watcher Watcher

	// trial gives the lease, the number of servers and the faults. It may be zero.
	trial scenario.Experiment
}

// cluster is a server and the fleet that its pools lease from.
type cluster struct {
	*client.Client
	fleet *fleet.Fleet
	id    string
	pools []config.Pool

	trial   scenario.Experiment
	servers []chaos.Server
	warning string // of what the fleet cannot do
	watcher Watcher
}

// withCluster starts a server with the pools' minimum of nodes, calls work, and
// removes everything. If a server or agent dies, work's context ends and that
// is the error.
func (s Setting) withCluster(ctx context.Context, server config.Server, pools map[scheduler.PoolID]fleet.PoolOptions, work func(context.Context, *cluster) error) (err error) {
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s.Progress(fmt.Sprintf("starting the %s fleet", s.Fleet))
	nodes, warning, err := s.openFleet(running, fleet.Options{Kind: s.Fleet, Pools: pools, Image: s.trial.Image, Crashed: abort})
	if err != nil {
		return err
	}
	defer func() {
		s.Progress("cleaning up")
		abort(nil)
		if closeErr := nodes.Close(); err == nil {
			err = closeErr
		} else if closeErr != nil {
			err = fmt.Errorf("%w; %w", err, closeErr)
		}
	}()

	c := &cluster{fleet: nodes, pools: server.Pools, trial: s.trial, warning: warning, watcher: s.Watcher}
	if err = c.startServer(running, server, abort); err == nil {
		defer c.Close()
		if err = c.awaitNodes(running, s.Progress); err == nil {
			err = work(running, c)
		}
	}
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	if crash := context.Cause(running); crash != nil {
		err = crash
	}
	if nodes.SaveLogs(s.LogDir) == nil {
		err = fmt.Errorf("%w; the cluster's logs are in %s", err, s.LogDir)
	}
	return err
}

func (c *cluster) startServer(ctx context.Context, server config.Server, abort func(error)) error {
	listener, err := fleet.Listen(c.fleet.Dir(), fleetSocket)
	if err != nil {
		return err
	}
	server.Lease, server.Pools = units.Duration(cmp.Or(c.trial.Lease, Lease)), slices.Clone(server.Pools)
	for i := range server.Pools {
		// An owned pool with no nodes must not lease any: a max of 0 sets no limit.
		if pool := &server.Pools[i]; pool.Rented() || (pool.Min > 0 && !c.ownsByHand(*pool)) {
			pool.Provider = &config.Provider{Kind: "socket", Socket: fleetSocket}
		} else {
			pool.Provider = nil
		}
	}
	text, err := yaml.Marshal(server)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.fleet.Dir(), configFile), text, 0o600); err != nil {
		return err
	}
	if err := c.startServers(ctx, max(c.trial.Servers, 1)); err != nil {
		return err
	}
	// Nodes come only now, so that they know of every server from the start.
	go func() {
		if err := socket.Serve(ctx, listener, c.fleet.Pool); err != nil {
			abort(err)
		}
	}()
	return c.startOwned(ctx)
}
