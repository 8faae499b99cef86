package apitest

import (
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/archive"
	"github.com/drover-sched/drover/actors/credential"
)

// Server is one server of a Cluster.
type Server struct {
	Address string
	Archive *archive.Archive
	// Requests counts the requests that have arrived.
	Requests atomic.Int64
	// Refusal, while it is set, is the answer to every request.
	Refusal atomic.Pointer[api.Error]
	// CrashAfterCommit loses the answer to the next event.
	CrashAfterCommit atomic.Bool

	gate *gate
}

func newServer(c *Cluster, index int) *Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		c.t.Fatal(err)
	}
	s := &Server{Address: listener.Addr().String(), gate: &gate{Listener: listener}}
	if s.Archive, err = archive.Open(c.t.TempDir()); err != nil {
		c.t.Fatal(err)
	}
	routes := api.New(api.Config{Cluster: member{c, index}, Archive: s.Archive, Key: c.Key})
	server := &http.Server{
		TLSConfig: c.Key.ListenTLS(credential.User, credential.Node, credential.Server),
		ErrorLog:  log.New(io.Discard, "", 0),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.Requests.Add(1)
			if refusal := s.Refusal.Load(); refusal != nil {
				w.WriteHeader(refusal.Status)
				return
			}
			routes.ServeHTTP(w, r)
		}),
	}
	go server.ServeTLS(s.gate, "", "") //nolint:errcheck // It ends when it is closed.
	c.t.Cleanup(func() { server.Close() })
	return s
}

// Stop breaks the server's connections, and lets no new one through.
func (s *Server) Stop() { s.gate.shut(true) }

// Start undoes Stop.
func (s *Server) Start() { s.gate.shut(false) }

// gate keeps its port while it is shut, so that no other test can take it.
type gate struct {
	net.Listener
	mu     sync.Mutex
	closed bool
	conns  []net.Conn
}

func (g *gate) Accept() (net.Conn, error) {
	conn, err := g.Listener.Accept()
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.conns = append(g.conns, conn); g.closed {
		conn.Close()
	}
	return conn, nil
}

func (g *gate) shut(closed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed = closed; closed {
		for _, conn := range g.conns {
			conn.Close()
		}
	}
}
