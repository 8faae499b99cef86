package wire

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/anypb"
)

const (
	inletName   = "wire"
	wrapperType = "google.protobuf.Any"
)

var errRefused = status.Error(codes.PermissionDenied, "only drover's own messages are accepted")

// inlet is the one process that peers can address. It unwraps each message, on
// its connection's goroutine, and posts it to the exposed actor that it names.
type inlet struct {
	actors   *actor.ActorSystem
	codec    *codec
	exposed  sync.Map // name to *actor.PID
	refusals throttledLog
}

func newInlet(actors *actor.ActorSystem, codec *codec, logger *slog.Logger) *inlet {
	in := &inlet{actors: actors, codec: codec, refusals: throttledLog{logger: logger}}
	actors.ProcessRegistry.Add(in, inletName)
	return in
}

// SendUserMessage implements actor.Process.
func (in *inlet) SendUserMessage(_ *actor.PID, message any) {
	if wrapped, ok := message.(*anypb.Any); ok {
		in.deliver(wrapped)
	}
}

// SendSystemMessage implements actor.Process. An inlet obeys none.
func (in *inlet) SendSystemMessage(*actor.PID, any) {}

// Stop implements actor.Process. An inlet lasts as long as its system.
func (in *inlet) Stop(*actor.PID) {}

func (in *inlet) deliver(wrapped *anypb.Any) {
	name, message, err := in.codec.unwrap(wrapped)
	if err != nil {
		in.refuse(err)
		return
	}
	pid, ok := in.exposed.Load(name)
	if !ok {
		in.refuse(fmt.Errorf("no actor is exposed as %.40q", name))
		return
	}
	in.actors.Root.Send(pid.(*actor.PID), message)
}

func (in *inlet) refuse(reason any) { in.refusals.warn("refused a peer's message", "reason", reason) }

func (in *inlet) serverOptions(config *tls.Config) []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.Creds(credentials.NewTLS(config)),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 2 * pingAfter, Timeout: silenceTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingAfter / 2}),
		grpc.MaxConcurrentStreams(1),
		// A batch is part of a backlog. One over this limit would vanish.
		grpc.MaxRecvMsgSize(2 * maxBacklogBytes),
		grpc.ReadBufferSize(0), // TLS has a buffer already
		grpc.UnaryInterceptor(in.refuseCall),
		grpc.StreamInterceptor(in.guardStream),
	}
}

// refuseCall stands before remote's unary calls, all of which panic.
func (in *inlet) refuseCall(_ context.Context, _ any, call *grpc.UnaryServerInfo, _ grpc.UnaryHandler) (any, error) {
	in.refuse(call.FullMethod)
	return nil, errRefused
}

func (in *inlet) guardStream(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, serve grpc.StreamHandler) (err error) {
	defer func() {
		if reason := recover(); reason != nil { // such as from a message's own UnmarshalJSON
			in.refuse(reason)
			err = errRefused
		}
	}()
	return serve(server, guardedStream{stream, in})
}

// guardedStream ends at the first frame that Send could not have made, before
// remote acts on it.
type guardedStream struct {
	grpc.ServerStream
	inlet *inlet
}

func (s guardedStream) RecvMsg(into any) error {
	if err := s.ServerStream.RecvMsg(into); err != nil {
		return err
	}
	frame := into.(*remote.RemoteMessage)
	if frame.GetConnectRequest().GetServerConnection() != nil {
		return nil
	}
	batch := frame.GetMessageBatch()
	if !onlyWrappersForInlet(batch) {
		s.inlet.refuse("not a drover message")
		return errRefused
	}
	// remote would forward to any address but its listener's, and a peer may know
	// this process by another.
	batch.Targets[0] = s.inlet.actors.NewLocalPID(inletName)
	return nil
}

func onlyWrappersForInlet(batch *remote.MessageBatch) bool {
	types, targets := batch.GetTypeNames(), batch.GetTargets()
	if len(types) != 1 || types[0] != wrapperType || len(targets) != 1 || targets[0].GetId() != inletName {
		return false
	}
	for _, e := range batch.GetEnvelopes() {
		if e.GetTypeId() != 0 || e.GetTarget() != 0 || e.GetSender() != 0 || e.GetSerializerId() != 0 ||
			e.GetTargetRequestId() != 0 || e.GetMessageHeader() != nil {
			return false
		}
	}
	return true
}
