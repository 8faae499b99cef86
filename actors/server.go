package actors

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/archive"
	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/actors/forward"
	"github.com/drover-sched/drover/actors/gossip"
	"github.com/drover-sched/drover/actors/journal"
	"github.com/drover-sched/drover/actors/provider"
	"github.com/drover-sched/drover/actors/wire"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/internal/yamlfile"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy"
)

const (
	// farewellLease is what a lone server grants when it stops, so that its host can reboot.
	farewellLease = time.Hour
	// farewellDelivery is the time that those renewals get to leave.
	farewellDelivery = 200 * time.Millisecond
)

// ServerOptions says how a server runs.
type ServerOptions struct {
	Dir             string
	Bind, Advertise string
	Config          config.Server
	// Join is the server key of a cluster to become a further server of.
	Join *credential.Key
	// OpenProvider returns a pool's provider, which may keep files in dir.
	OpenProvider func(spec config.Provider, scope provider.Scope, dir string) (provider.Provider, error)
	// OnReady is called once, when the key files are written and the server serves.
	OnReady func(address string)
	Logger  *slog.Logger
}

// server holds the parts of one server process.
type server struct {
	ServerOptions
	key       *credential.Key
	address   api.Server
	published []string // the addresses in the key files
	providers map[scheduler.PoolID]poolProvider
	peers     map[scheduler.ClusterID]*forward.Peer

	ledger    *ledger
	journal   *journal.Journal
	archive   *archive.Archive
	wire      *wire.System
	members   *gossip.Gossip
	scheduler mailbox
	routes    *api.Routes

	loads    sync.Map // each node's latest load average
	leading  atomic.Pointer[journal.Term]
	ready    chan struct{}
	announce func() // closes ready, once
	closers  []func()
}

// RunServer runs a server until the context ends or its journal fails.
func RunServer(ctx context.Context, options ServerOptions) error {
	s := &server{ServerOptions: options, ledger: newLedger(), ready: make(chan struct{})}
	s.announce = sync.OnceFunc(func() { close(s.ready) })
	defer func() {
		for _, closer := range slices.Backward(s.closers) {
			closer()
		}
	}()
	if _, err := s.newPolicy(); err != nil {
		return ConfigError{err}
	}
	if err := s.start(ctx); err != nil {
		return err
	}
	if err := s.run(ctx); err != nil {
		return err
	}
	s.farewell()
	return nil
}

func (s *server) onClose(closer func()) { s.closers = append(s.closers, closer) }

func (s *server) newPolicy() (scheduler.Policy, error) {
	return policy.New(s.Config.Policy, policy.Options{Hold: s.Config.Hold.Std(), Seed: s.Config.Seed, Speedup: s.Config.Speedup, ReadFile: yamlfile.Text})
}

func (s *server) ticket(run scheduler.RunID) scheduler.Ticket {
	return scheduler.Ticket(s.key.Ticket(run.String()))
}

// run passes leadership on to the scheduler actor, and keeps the key files and archive current.
func (s *server) run(ctx context.Context) error {
	chores := time.NewTicker(time.Second)
	defer chores.Stop()
	ready := s.ready
	var pruned uint64
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ready:
			ready = nil
			s.OnReady(s.address.API)
		case term, open := <-s.journal.Leadership():
			if !open {
				return s.journal.Err()
			}
			s.scheduler.send(leadership{term})
		case <-chores.C:
			if err := s.publishKeys(); err != nil {
				s.Logger.Error("the key files could not be brought up to date", "error", err)
			}
			if prunings := s.ledger.prunings.Load(); ready == nil && prunings != pruned {
				pruned = prunings
				s.View(func(state *scheduler.State) { s.archive.Prune(state) })
			}
		}
	}
}

// farewell keeps the nodes of a lone server running while it is away.
func (s *server) farewell() {
	if !s.Leading() || len(s.journal.Servers()) > 1 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if err := s.Do(ctx, &scheduler.ExtendLeases{For: farewellLease}); err != nil && !errors.Is(err, api.ErrNotLeader) {
		s.Logger.Error("the leases could not be extended; tasks freeze until a server is back", "error", err)
	}
	_ = pause.For(ctx, farewellDelivery)
}
