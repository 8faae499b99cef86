// Package gossip tells which members of a cluster seem alive, with
// hashicorp/memberlist. It is a hint for placement: only a lease makes it safe
// to restart a member's tasks.
//
// Each life of a member has a memberlist name of its own. So a restart, at any
// address, is a plain join, and news of an earlier life cannot touch it.
package gossip

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/drover-sched/drover/actors/credential"
)

// Config describes one member.
type Config struct {
	// Name is the same at every start and Boot is new each time. Each has at most 255 bytes.
	Name, Boot string
	// Bind is the HOST:PORT for both UDP and TCP. Port 0 takes any free one.
	Bind string
	// Advertise is the host at which others reach this member; by default, that of Bind.
	Advertise string
	// Key is a node or server key.
	Key *credential.Key
	// Lease and Size set the pace: a shorter lease quickens it, and a larger
	// cluster slows it. Size is the number of members expected, or 0 if unknown.
	Lease time.Duration
	Size  int
	// Seeds returns the gossip addresses of the servers. It is asked again and
	// again, and may include this member.
	Seeds func() []string
	// OnChange hears that a member, this one included, seems alive or dead. Calls
	// come one at a time, from within Start on, and must not block. A new boot id
	// replaces the earlier life of that name, whose death is then not reported.
	OnChange func(Member)
	Logger   *slog.Logger

	// transport replaces the network in tests.
	transport memberlist.Transport
}

// Member is what gossip knows of one life of a node or server.
type Member struct {
	Name, Boot string
	Alive      bool
}

// Gossip is this process's membership. It is safe for concurrent use.
type Gossip struct {
	boot    string
	address string
	pace    pace
	logger  *slog.Logger
	view    *view

	list    *memberlist.Memberlist
	started chan struct{} // closed once list is set
	life    context.Context
	close   func()
}

// Start listens, and looks for the seeds in the background.
func Start(config Config) (*Gossip, error) {
	if config.Name == "" || len(config.Name) > maxNameBytes || len(config.Boot) > maxNameBytes {
		return nil, fmt.Errorf("cannot gossip as %.40q; give a name and a boot id of at most %d bytes", config.Name, maxNameBytes)
	}
	g := &Gossip{
		boot:    config.Boot,
		pace:    paceFor(config.Lease, config.Size),
		logger:  cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		view:    newView(config.OnChange),
		started: make(chan struct{}),
	}
	settings, err := g.settings(config)
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.Background())
	g.life = life
	if g.list, err = memberlist.Create(settings); err != nil {
		end()
		return nil, fmt.Errorf("gossip on %s: %w; free that port or bind another", config.Bind, err)
	}
	g.address = g.list.LocalNode().Address()
	close(g.started)
	g.close = sync.OnceFunc(func() {
		end()
		g.view.mute()
		_ = g.list.Leave(g.pace.farewell()) // if nobody hears it, probes will tell
		_ = g.list.Shutdown()               // always nil
	})
	if config.Seeds != nil {
		go g.keepJoined(config.Seeds)
	}
	return g, nil
}

func (g *Gossip) settings(config Config) (*memberlist.Config, error) {
	secret := config.Key.GossipSecret()
	if len(secret) == 0 { // memberlist would go on in plain text
		return nil, fmt.Errorf("a %s key cannot join the cluster; use %s", config.Key.Role, credential.Node.FileName())
	}
	bind, err := net.ResolveUDPAddr("udp", config.Bind)
	if err != nil {
		return nil, fmt.Errorf("cannot bind %q (%w); give HOST:PORT", config.Bind, err)
	}
	if bind.IP == nil {
		bind.IP = net.IPv4zero
	}
	advertise, err := net.ResolveIPAddr("ip", cmp.Or(config.Advertise, bind.IP.String()))
	if err != nil {
		return nil, fmt.Errorf("cannot advertise %q: %w", config.Advertise, err)
	}
	if advertise.IP.IsUnspecified() {
		return nil, fmt.Errorf("members cannot reach %s; name a host to advertise", config.Bind)
	}

	settings := memberlist.DefaultLANConfig()
	settings.Name = lifeID{config.Name, time.Now().UnixNano()}.String()
	settings.BindAddr, settings.BindPort = bind.IP.String(), bind.Port
	settings.AdvertiseAddr, settings.AdvertisePort = advertise.IP.String(), bind.Port
	settings.Transport = config.transport
	settings.SecretKey, settings.Label = secret, config.Key.Cluster
	settings.EnableCompression = false // it costs more CPU than all the rest
	settings.Delegate, settings.Events, settings.Alive = delegate{g}, delegate{g}, delegate{g}
	settings.Logger = slog.NewLogLogger(g.logger.Handler(), slog.LevelDebug)
	g.pace.apply(settings)
	return settings, nil
}

// Address returns the IP:PORT that others may use as a seed.
func (g *Gossip) Address() string { return g.address }

// Members lists the members that seem alive, by name. OnChange may call it.
func (g *Gossip) Members() []Member { return g.view.members() }

// Close tells the others that this member is leaving, which takes at most half a
// second, and frees the port. OnChange is not called afterwards.
func (g *Gossip) Close() { g.close() }
