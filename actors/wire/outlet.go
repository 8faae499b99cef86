package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
)

const (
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

// outlet keeps a stream to each peer that is sent to.
type outlet struct {
	life     context.Context
	options  []grpc.DialOption
	warnings throttledLog

	mu       sync.Mutex
	backlogs map[string]*backlog // by address; each has a goroutine in serve
}

func newOutlet(life context.Context, config *tls.Config, logger *slog.Logger) *outlet {
	return &outlet{life: life, options: dialOptions(config), warnings: throttledLog{logger: logger}, backlogs: map[string]*backlog{}}
}

func (out *outlet) send(address string, wrapped *anypb.Any) error {
	data, err := proto.Marshal(wrapped)
	if err != nil {
		return err
	}
	out.mu.Lock()
	defer out.mu.Unlock()
	b := out.backlogs[address]
	if b == nil {
		conn, err := grpc.NewClient("passthrough:///"+address, out.options...)
		if err != nil {
			return err
		}
		b = newBacklog()
		out.backlogs[address] = b
		go out.serve(address, conn, b)
	}
	if !b.add(data, time.Now()) {
		out.warnings.warn("dropping messages for a peer that takes none", "peer", address)
		return ErrBacklog
	}
	return nil
}

// serve opens streams to a peer for as long as someone has something to tell it.
func (out *outlet) serve(address string, conn *grpc.ClientConn, b *backlog) {
	defer conn.Close()
	for warned := false; !out.retire(address, b); {
		err := out.carry(conn, b)
		if err != nil && !warned && out.life.Err() == nil {
			out.warnings.warn("cannot reach a peer; still trying", "peer", address, "error", err)
		}
		warned = err != nil
	}
}

// retire forgets a peer that nothing waits for, and reports whether it did.
func (out *outlet) retire(address string, b *backlog) bool {
	out.mu.Lock()
	defer out.mu.Unlock()
	if b.wanted(time.Now()) && out.life.Err() == nil {
		return false
	}
	delete(out.backlogs, address)
	return true
}

// carry sends the backlog on one stream, until that or the system ends. It fails
// if the peer has not answered within staleAfter.
func (out *outlet) carry(conn *grpc.ClientConn, b *backlog) error {
	ctx, cancel := context.WithCancel(out.life)
	defer cancel()
	patience := time.AfterFunc(staleAfter, cancel)
	stream, err := remote.NewRemotingClient(conn).Receive(ctx, grpc.WaitForReady(true))
	if err != nil || !patience.Stop() {
		<-ctx.Done() // should Receive ever fail at once, do not spin
		return cmp.Or(err, ctx.Err())
	}
	go func() {
		_, _ = stream.Recv() // a peer says nothing but that the stream is over
		cancel()
	}()
	for {
		if messages := b.take(time.Now()); len(messages) > 0 && stream.Send(pack(messages)) != nil {
			return nil // delivery is at most once
		}
		select {
		case <-b.added:
		case <-ctx.Done():
			return nil
		}
	}
}

func dialOptions(config *tls.Config) []grpc.DialOption {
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
	}
}
