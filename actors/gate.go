package actors

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/checkpoint/transfer"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/scheduler"
)

// purpose is what a connection between two nodes is for.
type purpose byte

const (
	forMove  purpose = 'm'
	forStore purpose = 's'
)

const (
	// gateVersion leads the greeting: the version, the purpose, a length and the ticket.
	gateVersion = 1
	// greetingTime bounds the handshake and greeting, and then the wait for a
	// ticket: the other end may have got its orders first.
	greetingTime = 10 * time.Second
)

// pass admits connections.
type pass struct {
	purpose purpose
	ticket  scheduler.Ticket
}

// gate takes transfers from other nodes, each only with a ticket from this node's orders.
type gate struct {
	key    *credential.Key
	logger *slog.Logger

	mu     sync.Mutex
	passes map[pass]func(net.Conn)
	opened chan struct{} // closed when a pass is added
}

func newGate(key *credential.Key, logger *slog.Logger) *gate {
	return &gate{key: key, logger: logger, passes: map[pass]func(net.Conn){}, opened: make(chan struct{})}
}

// open hands the connections that show p to take, which then owns them.
func (g *gate) open(p pass, take func(net.Conn)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.passes[p] = take
	close(g.opened)
	g.opened = make(chan struct{})
}

func (g *gate) shut(p pass) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.passes, p)
}

// serve accepts until the listener is closed.
func (g *gate) serve(ctx context.Context, listener net.Listener) {
	secure := g.key.ListenTLS(credential.Node)
	for {
		raw, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			_ = pause.For(ctx, 100*time.Millisecond) // out of descriptors, most likely
			continue
		}
		go func() {
			conn := tls.Server(transfer.Batch(raw), secure)
			take, err := g.admit(ctx, conn)
			if err != nil {
				g.logger.Warn("refused a transfer", "from", raw.RemoteAddr(), "error", err)
				_ = raw.Close()
				return
			}
			take(conn)
		}()
	}
}

func (g *gate) admit(ctx context.Context, conn net.Conn) (func(net.Conn), error) {
	ctx, cancel := context.WithTimeout(ctx, greetingTime)
	defer cancel()
	_ = conn.SetDeadline(time.Now().Add(greetingTime))
	shown, err := readGreeting(conn)
	if err != nil {
		return nil, err
	}
	for {
		g.mu.Lock()
		take, opened := g.passes[shown], g.opened
		g.mu.Unlock()
		if take != nil {
			return take, conn.SetDeadline(time.Time{})
		}
		select {
		case <-opened:
		case <-ctx.Done():
			return nil, errors.New("no order of this node has its ticket")
		}
	}
}

func (p pass) greeting() []byte {
	return append([]byte{gateVersion, byte(p.purpose), byte(len(p.ticket))}, p.ticket...)
}

func readGreeting(r io.Reader) (pass, error) {
	var head [3]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return pass{}, err
	}
	if head[0] != gateVersion {
		return pass{}, fmt.Errorf("it speaks version %d and this drover %d; upgrade the older one", head[0], gateVersion)
	}
	ticket := make([]byte, head[2])
	_, err := io.ReadFull(r, ticket)
	return pass{purpose(head[1]), scheduler.Ticket(ticket)}, err
}

// dialer returns a way to open connections to another node's gate.
func (g *gate) dialer(to scheduler.Peer, p pass) func(context.Context) (net.Conn, error) {
	secure := g.key.DialTLS(credential.Node)
	greeting := p.greeting()
	return func(ctx context.Context) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, greetingTime)
		defer cancel()
		raw, err := new(net.Dialer).DialContext(ctx, "tcp", to.Address)
		if err != nil {
			return nil, fmt.Errorf("cannot reach %s: %w", to.Node, err)
		}
		conn := tls.Client(transfer.Batch(raw), secure)
		if err = conn.HandshakeContext(ctx); err == nil {
			_, err = conn.Write(greeting)
		}
		if err != nil {
			_ = raw.Close()
			return nil, fmt.Errorf("cannot reach %s: %w", to.Node, err)
		}
		return conn, nil
	}
}
