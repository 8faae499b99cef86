package wire

import (
	"crypto/tls"
	"fmt"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/protobuf/types/known/anypb"
)

// inlet serves the peers' streams. It unwraps each message, on its connection's
// goroutine, and posts it to the exposed actor that it names.
type inlet struct {
	remote.UnimplementedRemotingServer

	actors   *actor.ActorSystem
	codec    *codec
	exposed  sync.Map // name to *actor.PID
	refusals throttledLog
}

// Receive implements remote.RemotingServer. A stream ends at the first frame that
// Send could not have made.
func (in *inlet) Receive(stream remote.Remoting_ReceiveServer) (err error) {
	defer func() {
		if reason := recover(); reason != nil { // such as from a message's own UnmarshalJSON
			in.refuse(reason)
			err = errRefused
		}
	}()
	for {
		frame, err := stream.Recv()
		if err != nil {
			return err
		}
		messages, err := unpack(frame)
		if err != nil {
			in.refuse(err)
			return err
		}
		for _, wrapped := range messages {
			in.deliver(wrapped)
		}
	}
}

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

func serverOptions(config *tls.Config) []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.Creds(credentials.NewTLS(config)),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 2 * pingAfter, Timeout: silenceTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingAfter / 2}),
		grpc.MaxConcurrentStreams(1),
		// A batch is part of a backlog. One over this limit would vanish.
		grpc.MaxRecvMsgSize(2 * maxBacklogBytes),
		grpc.ReadBufferSize(0), // TLS has a buffer already
	}
}
