package journal

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/hashicorp/raft"

	"github.com/drover-sched/drover/actors/credential"
)

const (
	// protocol is agreed in the TLS handshake, which fails if the peer has another.
	protocol = "drover-journal/1"
	// callTimeout bounds a handshake or a call between servers. raft allows a snapshot more.
	callTimeout = 5 * time.Second
	// idleConnections is how many connections to each server are kept between calls.
	idleConnections = 2
)

// streams is raft's stream layer: TLS between servers only. Every connection
// closes when life ends, so that no silent peer delays a shutdown.
type streams struct {
	net.Listener
	life         context.Context
	advertise    address
	listen, dial *tls.Config
}

func newStreams(life context.Context, config Config) *streams {
	s := &streams{
		Listener:  config.Listener,
		life:      life,
		advertise: address(cmp.Or(config.Advertise, config.Listener.Addr().String())),
		listen:    config.Key.ListenTLS(credential.Server),
		dial:      config.Key.DialTLS(credential.Server),
	}
	s.listen.NextProtos, s.dial.NextProtos = []string{protocol}, []string{protocol}
	return s
}

func (s *streams) Addr() net.Addr { return s.advertise }

func (s *streams) Accept() (net.Conn, error) {
	plain, err := s.Listener.Accept()
	if err != nil {
		return nil, err
	}
	conn := tls.Server(s.bind(plain), s.listen)
	go func() { // raft's first read meets the same outcome, but has no deadline
		ctx, cancel := context.WithTimeout(s.life, callTimeout)
		defer cancel()
		_ = conn.HandshakeContext(ctx)
	}()
	return conn, nil
}

func (s *streams) Dial(to raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(s.life, timeout)
	defer cancel()
	plain, err := new(net.Dialer).DialContext(ctx, "tcp", string(to))
	if err != nil {
		return nil, err
	}
	conn := tls.Client(s.bind(plain), s.dial)
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (s *streams) bind(conn net.Conn) net.Conn {
	return boundConn{conn, context.AfterFunc(s.life, func() { _ = conn.Close() })}
}

// boundConn is a connection that a context will close, unless it is closed first.
type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

// address is a TCP address whose host may be a name.
type address string

func (address) Network() string  { return "tcp" }
func (a address) String() string { return string(a) }
