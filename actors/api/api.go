// Package api is the cluster's HTTP interface: its routes, their JSON types, and
// a [Caller] that makes one request of one server. docs/api.md describes it.
package api

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/drover-sched/drover/actors/archive"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/scheduler"
)

// Version begins the path of every route.
const Version = "/v1"

// Cluster is the server behind the API.
type Cluster interface {
	// Do has the core handle an event, and returns once its changes are committed. The answer is in the event.
	Do(ctx context.Context, event scheduler.Event) error
	// View calls read with the committed state, which must not be kept, and which holds up commits: be quick.
	View(read func(*scheduler.State))
	// Changed returns a channel that is closed at the next commit.
	Changed() <-chan struct{}
	// History returns the retained records from a position on (0 is the start), and the position that follows.
	History(from uint64) (records []scheduler.Record, next uint64)
	// Leading reports whether this server leads.
	Leading() bool
	// Servers lists this server first.
	Servers() []Server
	AddServer(ctx context.Context, s Server) error
	RemoveServer(ctx context.Context, id string) error
	Load(node scheduler.NodeID) (load float64, known bool)
}

// Server is one server's name and addresses.
type Server struct {
	ID      string `json:"id"`
	API     string `json:"api"`
	Actors  string `json:"actors"`
	Gossip  string `json:"gossip"`
	Journal string `json:"journal"`
}

// ErrNotLeader says that nothing was done, so that a retry is safe.
var ErrNotLeader = errors.New("this server does not lead the cluster")

// Config is what the routes need.
type Config struct {
	Cluster Cluster
	Archive *archive.Archive
	// Key is the server's own.
	Key *credential.Key
	// GetAbroad is needed only where tasks are forwarded.
	GetAbroad PeerGetter
	Logger    *slog.Logger
}

type service struct {
	Config
	peers *Caller
}

// A route returns an error only if it has not begun its answer.
type route func(w http.ResponseWriter, r *http.Request) error

// Routes serves the API.
type Routes struct {
	http.Handler
	*service
}

// New returns the routes. They must be served over the key's mutual TLS.
func New(config Config) *Routes {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	s := &service{Config: config, peers: NewCaller(config.Key)}
	mux := http.NewServeMux()
	handle := func(method, path string, serve route, roles ...credential.Role) {
		mux.Handle(method+" "+Version+path, s.admit(serve, roles))
	}
	user := func(method, path string, serve route) {
		handle(method, path, s.ifLeading(serve), credential.User, credential.Server)
	}
	user("POST", "/tasks", s.submit)
	user("GET", "/tasks", s.tasks)
	user("GET", "/tasks/{id}", s.status)
	user("GET", "/tasks/{id}/why", s.why)
	user("GET", "/tasks/{id}/wait", s.wait)
	user("POST", "/tasks/{id}/cancel", s.cancel)
	user("POST", "/tasks/{id}/move", s.move)
	user("GET", "/tasks/{id}/log", s.orAbroad(s.log))
	user("GET", "/tasks/{id}/log/{position}", s.orAbroad(s.followLog))
	user("GET", "/tasks/{id}/results", s.orAbroad(s.results))
	user("GET", "/inputs/{digest}", s.hasInputs)
	user("PUT", "/inputs/{digest}", s.putInputs)
	user("GET", "/nodes", s.nodes)
	user("POST", "/nodes/{name}/drain", s.drain)
	user("DELETE", "/nodes/{name}/drain", s.drain)
	user("GET", "/room", s.room)
	user("GET", "/pools", s.pools)
	user("GET", "/history", s.history)
	user("GET", "/metrics", s.metrics())

	handle("GET", "/server", s.self, credential.User, credential.Server)
	handle("GET", "/servers", s.servers, credential.User, credential.Node, credential.Server)
	handle("GET", "/runs/{run}/inputs", s.withTicket(s.runInputs), credential.Node)
	handle("PUT", "/runs/{run}/log/{offset}", s.withTicket(s.appendLog), credential.Node)
	handle("PUT", "/runs/{run}/results", s.withTicket(s.putResults), credential.Node)

	handle("POST", "/servers", s.ifLeading(s.addServer), credential.Server)
	handle("DELETE", "/servers/{id}", s.ifLeading(s.removeServer), credential.Server)
	handle("GET", "/archive/{item}", s.lend, credential.Server)
	handle("PUT", "/archive/{item}", s.keep, credential.Server)

	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.fail(w, r, refuse(http.StatusNotImplemented, "this server speaks API %s and has no route %s %.100q; use the same release of drover on both sides",
			Version[1:], r.Method, r.URL.Path))
	})
	return &Routes{mux, s}
}

func (s *service) admit(serve route, roles []credential.Role) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var role credential.Role
		if r.TLS != nil {
			role = credential.RoleOf(*r.TLS)
		}
		if !slices.Contains(roles, role) {
			s.fail(w, r, refuse(http.StatusForbidden, "this needs a %s key; use %s from the server's directory", roles[0], roles[0].FileName()))
		} else if err := serve(w, r); err != nil {
			s.fail(w, r, err)
		}
	}
}

func (s *service) ifLeading(serve route) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		if !s.Cluster.Leading() {
			return ErrNotLeader
		}
		return serve(w, r)
	}
}

// await asks done now and after every commit, until it says yes or fails. If
// also is set, the channel that it returns wakes it too.
func (s *service) await(ctx context.Context, also func() <-chan struct{}, done func() (bool, error)) error {
	deposed := time.NewTicker(time.Second) // a server that has lost its peers sees no commit
	defer deposed.Stop()
	for s.Cluster.Leading() {
		changed := s.Cluster.Changed()
		var other <-chan struct{}
		if also != nil {
			other = also()
		}
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-other:
		case <-deposed.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return ErrNotLeader
}

// view is Cluster.View for a reader with a result.
func view[T any](c Cluster, read func(*scheduler.State) (T, error)) (result T, err error) {
	c.View(func(state *scheduler.State) { result, err = read(state) })
	return result, err
}

func now() scheduler.Time { return scheduler.At(time.Now()) }
