// Package wire carries plain Go structs between the actors of a cluster, over
// protoactor's remoting with mutual TLS.
//
// Delivery is at most once and, between two processes, in order. A message may
// be lost without notice, and one sent in the few seconds before a peer restarts
// may reach its next life. So senders repeat what matters, and messages name the
// life that they are meant for.
//
// A peer can do one thing: send a registered type to an exposed actor. Messages
// have no sender, so a request that wants an answer carries an address.
package wire

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"

	"github.com/drover-sched/drover/actors/credential"
)

// Config says where a process listens and what it may say and hear.
type Config struct {
	// Bind is the HOST:PORT to listen on. Port 0 takes any free one.
	Bind string
	// Advertise is the host at which peers reach this process; by default, that of Bind.
	Advertise string
	Key       *credential.Key
	// Peers holds the roles that may connect to this process, and that it connects to.
	Peers []credential.Role
	// Inbound holds the types that peers may send, and Outbound those that Send accepts.
	Inbound, Outbound Types
	Logger            *slog.Logger
}

// System is an actor system that other processes can reach.
type System struct {
	// Actors spawns and addresses the actors of this process.
	Actors *actor.ActorSystem

	address string
	codec   *codec
	remote  *remote.Remote
	inlet   *inlet
	outlet  *outlet
	close   func()
}

// Start listens and returns an actor system with no actor exposed yet.
func Start(config Config) (*System, error) {
	host, port, err := splitBind(config.Bind)
	if err != nil {
		return nil, err
	}
	advertise := cmp.Or(config.Advertise, host)
	if advertise == "" || net.ParseIP(advertise).IsUnspecified() {
		return nil, fmt.Errorf("peers cannot reach %s; name a host to advertise", config.Bind)
	}
	codec, err := newCodec(config.Inbound, config.Outbound)
	if err != nil {
		return nil, err
	}
	logger := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	life, end := context.WithCancel(context.Background())
	actors := newActorSystem(logger)
	s := &System{
		Actors: actors,
		codec:  codec,
		inlet:  newInlet(actors, codec, logger),
		outlet: newOutlet(life, actors, logger),
	}

	if strings.Contains(host, ":") {
		host = "[" + host + "]" // remote joins host and port with a bare colon
	}
	remoting := remote.Configure(host, port)
	remoting.ServerOptions = s.inlet.serverOptions(config.Key.ListenTLS(config.Peers...))
	remoting.DialOptions = s.outlet.dialOptions(config.Key.DialTLS(config.Peers...))
	remoting.EndpointWriterQueueSize = 16 // a first size: the default costs 15 MiB a peer
	remoting.MaxRetryCount = 1            // each retry would leak a connection; outlet redials instead
	s.remote = remote.NewRemote(actors, remoting)
	if err := listen(s.remote); err != nil {
		end()
		return nil, fmt.Errorf("%w; free that port or bind another", err)
	}
	_, port, _ = actors.GetHostPort() // the listener's own address
	s.address = net.JoinHostPort(advertise, strconv.Itoa(port))
	s.close = sync.OnceFunc(func() {
		end()
		s.remote.Shutdown(false) // a graceful one waits ten seconds for a peer that is cut off
		actors.Shutdown()
	})
	return s, nil
}

func splitBind(bind string) (host string, port int, err error) {
	host, digits, splitErr := net.SplitHostPort(bind)
	number, parseErr := strconv.ParseUint(digits, 10, 16)
	if splitErr != nil || parseErr != nil {
		return "", 0, fmt.Errorf("cannot bind %q; give HOST:PORT, with a port from 0 to 65535", bind)
	}
	return host, int(number), nil
}

// listen starts remoting, which reports failure by panicking.
func listen(r *remote.Remote) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("%v", reason)
		}
	}()
	r.Start()
	return nil
}

func newActorSystem(logger *slog.Logger) *actor.ActorSystem {
	actors := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(debugHandler{logger.Handler()})
	}))
	// An actor's crash is not chatter.
	actors.EventStream.Subscribe(func(event any) {
		if crash, ok := event.(*actor.SupervisorEvent); ok {
			logger.Error("an actor crashed", "actor", crash.Child.GetId(), "reason", crash.Reason)
		}
	})
	// The registry comes as 1,024 maps of 32 shards each: megabytes in every
	// agent. One map is plenty.
	registry := actors.ProcessRegistry.LocalPIDs
	for _, bucket := range registry.LocalPIDs[1:] {
		bucket.IterCb(registry.LocalPIDs[0].Set)
	}
	registry.LocalPIDs = slices.Clone(registry.LocalPIDs[:1])
	return actors
}

// Address returns the HOST:PORT that peers pass to Send.
func (s *System) Address() string { return s.address }

// Expose lets peers send to a local actor under a name.
func (s *System) Expose(name string, pid *actor.PID) { s.inlet.exposed.Store(name, pid) }

// Send queues a message for the actor exposed under actorName at address, and
// never waits for the network. The message is encoded before Send returns.
//
// A nil error does not promise delivery. An error means that the message was not
// queued; unless it is ErrBacklog or ErrClosed, it is logged too.
func (s *System) Send(address, actorName string, message any) error {
	if s.Actors.IsStopped() {
		return ErrClosed
	}
	wrapped, err := s.codec.wrap(actorName, message)
	if err == nil {
		_, _, err = net.SplitHostPort(address)
	}
	if err != nil {
		s.outlet.logger.Error("a message was not sent", "to", address, "error", err)
		return err
	}
	if address == s.address || address == s.Actors.Address() {
		s.inlet.deliver(wrapped)
		return nil
	}
	return s.outlet.send(address, wrapped)
}

// Close drops every connection, with whatever is still queued, and frees the
// port. It waits for no peer. Stop your own actors first.
func (s *System) Close() { s.close() }
