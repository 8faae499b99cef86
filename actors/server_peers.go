package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/actors/forward"
	"github.com/drover-sched/drover/scheduler"
)

// advertiseEvery is how often a peer cluster is asked for its room, unless the configuration says.
const advertiseEvery = 30 * time.Second

// openPeers reads the keys of the peer clusters.
func (s *server) openPeers() error {
	s.peers = map[scheduler.ClusterID]*forward.Peer{}
	if rules, _ := s.newPolicy(); len(s.Config.Peers) > 0 && rules.Forward == nil {
		s.Logger.Warn("the policy forwards nothing to the peers; add +p2p to it")
	}
	for _, peer := range s.Config.Peers {
		key, err := credential.Load(peer.Key, credential.User)
		if err != nil {
			return ConfigError{fmt.Errorf("the peer %s: %w", peer.Name, err)}
		}
		id := scheduler.ClusterID(key.Cluster)
		if key.Cluster == s.key.Cluster || s.peers[id] != nil {
			return ConfigError{fmt.Errorf("the key of the peer %s is that of this cluster or of another peer; copy its own user.key", peer.Name)}
		}
		s.peers[id] = &forward.Peer{
			Neighbour: scheduler.Neighbour{Name: peer.Name, Cluster: id, LinkRate: float64(peer.Link)},
			Client:    client.New(key), Every: cmp.Or(peer.Every.Std(), advertiseEvery),
		}
		s.onClose(s.peers[id].Close)
	}
	return nil
}

// startForwarding runs even without peers, for the tasks that went to one that has been removed.
func (s *server) startForwarding(ctx context.Context) {
	forwarder := &forward.Forwarder{Self: scheduler.ClusterID(s.key.Cluster), Cluster: s, Peers: s.peers, Inputs: s.routes.CopyInputs, Logger: s.Logger}
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { forwarder.Run(ctx) })
	s.onClose(func() { stop(); running.Wait() })
}

func (s *server) getAbroad(ctx context.Context, cluster scheduler.ClusterID, path string, read func(*http.Response) error) error {
	peer := s.peers[cluster]
	if peer == nil {
		return errors.New("that is no longer among the peers of the configuration; put it back, or ask there")
	}
	return peer.Get(ctx, path, read)
}
