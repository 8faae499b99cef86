package api

import (
	"net"
	"net/http"
	"slices"
)

// The states of a server.
const (
	Leader      = "leader"
	Follower    = "follower"
	Unreachable = "unreachable"
)

// ServerState is a server and its part in the cluster.
type ServerState struct {
	Server
	State string `json:"state"`
}

// self is answered by every server, for itself.
func (s *service) self(w http.ResponseWriter, _ *http.Request) error {
	self := ServerState{s.Cluster.Servers()[0], Follower}
	if s.Cluster.Leading() {
		self.State = Leader
	}
	return reply(w, self, nil)
}

func (s *service) removeServer(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	switch slices.IndexFunc(s.Cluster.Servers(), func(server Server) bool { return server.ID == id }) {
	case -1:
		return refuse(http.StatusNotFound, "server %.40q not found; `drover servers` lists them", id)
	case 0:
		return refuse(http.StatusConflict, "server %s leads the cluster; stop it first", id)
	}
	if err := s.Cluster.RemoveServer(r.Context(), id); err != nil {
		return err
	}
	return s.servers(w, r)
}

func (s *service) servers(w http.ResponseWriter, _ *http.Request) error {
	servers := s.Cluster.Servers()
	if len(servers) == 1 && !s.Cluster.Leading() {
		return ErrNotLeader // it has yet to read the journal, which names the others
	}
	return reply(w, servers, nil)
}

func (s *service) addServer(w http.ResponseWriter, r *http.Request) error {
	var server Server
	if err := decode(w, r, maxRequestBytes, &server); err != nil {
		return err
	}
	for _, address := range []string{server.API, server.Actors, server.Gossip, server.Journal} {
		if _, _, err := net.SplitHostPort(address); err != nil || server.ID == "" {
			return refuse(http.StatusBadRequest, "a server needs an id and four addresses of the form HOST:PORT")
		}
	}
	if err := s.Cluster.AddServer(r.Context(), server); err != nil {
		return err
	}
	return s.servers(w, r)
}
