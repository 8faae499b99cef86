package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/protobuf/types/known/anypb"
)

const (
	// maxBacklogBytes bounds what waits for one peer. Each message counts
	// overheadBytes more than its content.
	maxBacklogBytes = 2 * MaxMessageBytes
	overheadBytes   = 256
	// staleAfter is how long a message may wait for its peer. By then its sender
	// has said something newer.
	staleAfter = 5 * time.Second
	// abandonAfter is how long an absent peer is redialled after the last Send to it.
	abandonAfter = 30 * time.Second

	// dialTimeout cuts short the kernel's ever slower retries, so that the end of
	// a partition is noticed soon.
	dialTimeout      = 2 * time.Second
	handshakeTimeout = 10 * time.Second
	pingAfter        = 10 * time.Second // the least that gRPC allows
	// silenceTimeout ends a connection whose ping or data is not acknowledged.
	silenceTimeout = 4 * time.Second
)

// Reasons why Send did not queue a message.
var (
	ErrBacklog = errors.New("too much is already waiting for that peer")
	ErrClosed  = errors.New("the actor system is closed")
)

var errStale = errors.New("the message waited too long for its peer")

// outlet stands before remote's endpoint writers. It bounds their queues, and
// keeps them dialling, since a writer that fails to connect sleeps for two
// seconds and then drops its queue.
type outlet struct {
	life     context.Context
	actors   *actor.ActorSystem
	logger   *slog.Logger
	warnings throttledLog

	mu       sync.Mutex
	backlogs map[string]*backlog // by address
}

// backlog accounts for the queue of one endpoint writer. outlet.mu guards it.
type backlog struct {
	bytes    int
	lastSend time.Time
}

func newOutlet(life context.Context, actors *actor.ActorSystem, logger *slog.Logger) *outlet {
	out := &outlet{life: life, actors: actors, logger: logger, warnings: throttledLog{logger: logger}, backlogs: map[string]*backlog{}}
	actors.EventStream.Subscribe(func(event any) {
		if ended, ok := event.(*remote.EndpointTerminatedEvent); ok { // its queue goes with it
			out.mu.Lock()
			defer out.mu.Unlock()
			delete(out.backlogs, ended.Address)
		}
	})
	return out
}

func (out *outlet) send(address string, wrapped *anypb.Any) error {
	message := &queued{outlet: out, wrapped: wrapped, at: time.Now()}
	if !out.admit(address, message) {
		out.warnings.warn("dropping messages for a peer that takes none", "peer", address)
		return ErrBacklog
	}
	out.actors.Root.Send(actor.NewPID(address, inletName), message)
	return nil
}

func (out *outlet) admit(address string, message *queued) bool {
	out.mu.Lock()
	defer out.mu.Unlock()
	b := out.backlogs[address]
	if b == nil {
		b = &backlog{}
		out.backlogs[address] = b
	}
	b.lastSend = message.at
	if b.bytes+message.size() > maxBacklogBytes {
		return false
	}
	b.bytes += message.size()
	message.backlog = b
	return true
}

func (out *outlet) wanted(address string) bool {
	out.mu.Lock()
	defer out.mu.Unlock()
	b := out.backlogs[address]
	return b != nil && time.Since(b.lastSend) < abandonAfter && out.life.Err() == nil
}

func (out *outlet) dialOptions(config *tls.Config) []grpc.DialOption {
	dialer := &net.Dialer{Timeout: dialTimeout}
	return []grpc.DialOption{
		grpc.WithTransportCredentials(credentials.NewTLS(config)),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			return dialer.DialContext(ctx, "tcp", address)
		}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 10 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 250 * time.Millisecond},
			MinConnectTimeout: handshakeTimeout,
		}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter, Timeout: silenceTimeout}),
		grpc.WithReadBufferSize(0), // TLS has a buffer already
		grpc.WithStreamInterceptor(out.openStream),
	}
}

// openStream waits for the peer for as long as someone has something to tell it.
// The stream ends when the system closes.
func (out *outlet) openStream(_ context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, _ ...grpc.CallOption) (grpc.ClientStream, error) {
	for warned := false; ; warned = true {
		ctx, cancel := context.WithCancel(out.life)
		patience := time.AfterFunc(staleAfter, cancel)
		stream, err := open(ctx, desc, conn, method, grpc.WaitForReady(true))
		if err == nil && patience.Stop() {
			context.AfterFunc(stream.Context(), cancel)
			return stream, nil
		}
		if !warned && out.life.Err() == nil {
			out.warnings.warn("cannot reach a peer; still trying", "peer", conn.Target(), "error", err)
		}
		<-ctx.Done() // should open ever fail at once, do not spin
		cancel()
		if !out.wanted(conn.Target()) {
			return nil, errors.Join(ctx.Err(), conn.Close())
		}
	}
}

// queued is a message in an endpoint writer's queue.
type queued struct {
	outlet  *outlet
	backlog *backlog
	wrapped *anypb.Any
	at      time.Time
}

func (q *queued) size() int {
	return len(q.wrapped.GetTypeUrl()) + len(q.wrapped.GetValue()) + overheadBytes
}

// Serialize implements remote.RootSerializable. The writer calls it as it takes
// the message from its queue, and drops the message on an error.
func (q *queued) Serialize() (remote.RootSerialized, error) {
	q.outlet.mu.Lock()
	q.backlog.bytes -= q.size()
	q.outlet.mu.Unlock()
	if time.Since(q.at) > staleAfter {
		return nil, errStale
	}
	return serialized{q.wrapped}, nil
}

// LogValue keeps tickets and environments out of the library's log lines.
func (q *queued) LogValue() slog.Value { return slog.StringValue(q.wrapped.GetTypeUrl()) }

// serialized is an Any with the method that remote.RootSerialized asks for.
type serialized struct{ *anypb.Any }

// Deserialize is never called, as the peer decodes a bare Any.
func (serialized) Deserialize() (remote.RootSerializable, error) { return nil, errors.ErrUnsupported }
