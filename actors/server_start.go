package actors

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/archive"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/actors/gossip"
	"github.com/drover-sched/drover/actors/journal"
	"github.com/drover-sched/drover/actors/provider"
	"github.com/drover-sched/drover/actors/wire"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/scheduler"
)

// start opens every part. The API comes last, when the others can serve it.
func (s *server) start(ctx context.Context) error {
	at, err := parseEndpoint(s.Bind, s.Advertise)
	if err != nil {
		return err
	}
	if at.advertise == "" {
		at.advertise = firstAddress()
	}
	home, err := s.openHome()
	if err != nil {
		return err
	}
	if err := home.reusePorts(&at); err != nil {
		return err
	}
	s.address.ID = home.ID
	founds, err := s.founds(home)
	if err != nil {
		return err
	}

	journalListener, journalAddress, err := at.listen(portJournal)
	if err != nil {
		return err
	}
	s.address.Journal = journalAddress
	s.journal, err = journal.Open(journal.Config{
		Dir: s.journalDir(), ID: home.ID, Listener: journalListener, Advertise: journalAddress,
		Key: s.key, Bootstrap: founds, Logger: s.Logger,
	}, s.ledger)
	if err != nil {
		return err
	}
	s.onClose(func() { _ = s.journal.Close() })

	apiListener, apiAddress, err := at.listen(portStreams)
	if err != nil {
		return err
	}
	s.address.API = apiAddress
	s.onClose(func() { _ = apiListener.Close() })
	if s.archive, err = archive.Open(filepath.Join(s.Dir, "archive")); err != nil {
		return err
	}
	if err := s.openProviders(); err != nil {
		return err
	}
	if err := s.openPeers(); err != nil {
		return err
	}
	if err := s.startActors(at); err != nil {
		return err
	}
	if err := home.save(s.Dir, s.address); err != nil {
		return err
	}
	if err := s.publishKeys(); err != nil {
		return err
	}
	s.serve(apiListener)
	s.startForwarding(ctx)
	go s.enlist(ctx)
	return nil
}

func (s *server) openProviders() error {
	s.providers = map[scheduler.PoolID]poolProvider{}
	keyFile := filepath.Join(s.Dir, credential.Node.FileName())
	for _, pool := range s.Config.Pools {
		if pool.Provider == nil {
			continue
		}
		scope := provider.Scope{Cluster: s.key.Cluster, Pool: pool.Name}
		opened, err := s.OpenProvider(*pool.Provider, scope, filepath.Join(s.Dir, "pools", string(pool.Name)))
		if err != nil {
			return ConfigError{fmt.Errorf("pool %q: %w", pool.Name, err)}
		}
		if closer, ok := opened.(io.Closer); ok {
			s.onClose(func() { _ = closer.Close() })
		}
		s.providers[pool.Name] = poolProvider{opened, func(name scheduler.NodeID) provider.VM { return pool.VM(name, keyFile) }}
	}
	return nil
}

func (s *server) startActors(at endpoint) (err error) {
	s.wire, err = wire.Start(wire.Config{
		Bind: at.bind(portActors), Advertise: at.advertise, Key: s.key, Peers: []credential.Role{credential.Node},
		Inbound: toServers, Outbound: toNodes, Logger: s.Logger,
	})
	if err != nil {
		return err
	}
	s.onClose(s.wire.Close)
	s.address.Actors = s.wire.Address()
	s.scheduler = spawn(s.wire, &schedulerActor{server: s})
	s.onClose(s.scheduler.stop)
	s.wire.Expose(schedulerName, s.scheduler.pid)

	s.members, err = gossip.Start(gossip.Config{
		// No node's name has a slash.
		Name: "server/" + s.address.ID, Boot: time.Now().Format(time.RFC3339Nano),
		Bind: at.bind(portGossip), Advertise: at.advertise, Key: s.key, Lease: s.Config.Lease.Std(), Size: s.Config.HeldVMs(),
		Seeds:    func() []string { return addresses(s.ledger.read().Servers, gossipAddress) },
		OnChange: func(member gossip.Member) { s.scheduler.send(member) },
		Logger:   s.Logger,
	})
	if err != nil {
		return err
	}
	s.onClose(s.members.Close)
	s.address.Gossip = s.members.Address()
	return nil
}

func (s *server) serve(listener net.Listener) {
	secure := s.key.ListenTLS(credential.Server, credential.Node, credential.User)
	secure.NextProtos = []string{"h2", "http/1.1"}
	s.routes = api.New(api.Config{Cluster: s, Archive: s.archive, Key: s.key, GetAbroad: s.getAbroad, Logger: s.Logger})
	web := &http.Server{
		Handler:           s.routes,
		ReadHeaderTimeout: 30 * time.Second,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: time.Minute},
		ErrorLog:          slog.NewLogLogger(s.Logger.Handler(), slog.LevelDebug),
	}
	go func() { _ = web.Serve(tls.NewListener(listener, secure)) }()
	s.onClose(func() { _ = web.Close() })
}

// enlist tells the leader where this server is. A lone server is that leader itself.
func (s *server) enlist(ctx context.Context) {
	if len(s.key.Servers) == 0 || (len(s.key.Servers) == 1 && len(s.journal.Servers()) == 1) {
		return
	}
	leader := client.New(s.key.WithServers(append([]string{s.address.API}, s.key.Servers...)))
	defer leader.Close()
	for ctx.Err() == nil {
		_, err := leader.AddServer(ctx, s.address)
		if err == nil {
			s.announce()
			return
		}
		s.Logger.Warn("waiting for the other servers", "error", err)
		_ = pause.For(ctx, time.Second)
	}
}
