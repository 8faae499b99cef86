// Package wire carries plain Go structs between the actors of a cluster, over
// protoactor's remoting service with mutual TLS.
//
// Delivery is at most once and, between two processes, in order. A message may
// be lost without notice, and one sent in the few seconds before a peer restarts
// may reach its next life. So senders repeat what matters, and messages name the
// life that they are meant for.
//
// A peer can do one thing: send a registered type to an exposed actor. Messages
// have no sender, so a request that wants an answer carries an address.
//
// Both ends of the service are here, in place of remote.Remote. Its Start replaces
// gRPC's global logger without a lock, which races with any gRPC already running
// in the process, and it lets a peer spawn and stop actors.
package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/grpclog"

	"github.com/drover-sched/drover/actors/credential"
)

// gRPC would print to standard error, and its logger may only be set before it runs.
func init() { grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard)) }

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
	logger  *slog.Logger
	codec   *codec
	inlet   *inlet
	outlet  *outlet
	close   func()
}

// Start listens and returns an actor system with no actor exposed yet.
func Start(config Config) (*System, error) {
	host, err := hostOf(config.Bind)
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
	listener, err := net.Listen("tcp", config.Bind)
	if err != nil {
		return nil, fmt.Errorf("%w; free that port or bind another", err)
	}
	logger := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	life, end := context.WithCancel(context.Background())
	actors := newActorSystem(logger)
	s := &System{
		Actors:  actors,
		address: net.JoinHostPort(advertise, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)),
		logger:  logger,
		codec:   codec,
		inlet:   &inlet{actors: actors, codec: codec, refusals: throttledLog{logger: logger}},
		outlet:  newOutlet(life, config.Key.DialTLS(config.Peers...), logger),
	}
	server := grpc.NewServer(serverOptions(config.Key.ListenTLS(config.Peers...))...)
	remote.RegisterRemotingServer(server, s.inlet)
	go func() { _ = server.Serve(listener) }()
	s.close = sync.OnceFunc(func() {
		end()
		server.Stop()
		_ = listener.Close() // Serve may not have taken it yet
		actors.Shutdown()
	})
	return s, nil
}

func hostOf(bind string) (string, error) {
	host, digits, splitErr := net.SplitHostPort(bind)
	if _, err := strconv.ParseUint(digits, 10, 16); splitErr != nil || err != nil {
		return "", fmt.Errorf("cannot bind %q; give HOST:PORT, with a port from 0 to 65535", bind)
	}
	return host, nil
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
	switch {
	case err != nil:
	case address == s.address:
		s.inlet.deliver(wrapped)
	default:
		err = s.outlet.send(address, wrapped)
	}
	if err != nil && !errors.Is(err, ErrBacklog) {
		s.logger.Error("a message was not sent", "to", address, "error", err)
	}
	return err
}

// Close drops every connection, with whatever is still queued, and frees the
// port. It waits for no peer. Stop your own actors first.
func (s *System) Close() { s.close() }
