// Package forward carries out what a forward policy decides: it asks peer clusters
// for their room, hands tasks over, and follows them to their end. A peer is reached
// through its API like any user would, and knows a handover that it has seen before,
// so that every step may be repeated by the next leader.
package forward

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/scheduler"
)

const (
	// lookEvery keeps a busy cluster from going through its forwarded tasks at every commit.
	lookEvery  = 20 * time.Millisecond
	retryEvery = time.Second
)

// Peer is a neighbouring cluster.
type Peer struct {
	scheduler.Neighbour
	*client.Client
	// Every is the time between its advertisements.
	Every time.Duration
}

// Forwarder is one server's link to the peers.
type Forwarder struct {
	Self    scheduler.ClusterID
	Cluster api.Cluster
	Peers   map[scheduler.ClusterID]*Peer
	// Inputs writes the inputs that have a digest.
	Inputs func(ctx context.Context, digest string, w io.Writer) error
	Logger *slog.Logger
}

// Run works whenever the server leads, until the context ends.
func (f *Forwarder) Run(ctx context.Context) {
	var work sync.WaitGroup
	defer work.Wait()
	for _, peer := range f.Peers {
		work.Go(func() { f.listen(ctx, peer) })
	}
	escorts := map[errand]context.CancelFunc{}
	for pause.For(ctx, lookEvery) == nil {
		changed, wanted := f.Cluster.Changed(), f.errands()
		for e, stop := range escorts {
			if !wanted[e] {
				stop()
				delete(escorts, e)
			}
		}
		for e := range wanted {
			if escorts[e] == nil {
				ctx, stop := context.WithCancel(ctx)
				escorts[e] = stop
				work.Go(func() { f.escort(ctx, e) })
			}
		}
		select {
		case <-changed:
		case <-time.After(retryEvery): // leadership can come without a commit that follows
		case <-ctx.Done():
		}
	}
}

// listen passes a peer's advertisements on to the core.
func (f *Forwarder) listen(ctx context.Context, peer *Peer) {
	for reachable := true; ctx.Err() == nil; {
		if !f.Cluster.Leading() {
			_ = pause.For(ctx, min(peer.Every, retryEvery))
			continue
		}
		advert := &scheduler.Advertised{Neighbour: peer.Neighbour}
		asking, cancel := context.WithTimeout(ctx, 5*time.Second)
		rooms, err := peer.Room(asking, f.Self)
		cancel()
		if err != nil && reachable && ctx.Err() == nil {
			f.Logger.Warn("a peer cluster does not answer, and gets no tasks until it does", "peer", peer.Name, "error", err)
		}
		advert.Rooms, reachable = rooms, err == nil
		_ = f.Cluster.Do(ctx, advert) // the next leader asks for itself
		_ = pause.For(ctx, peer.Every)
	}
}
