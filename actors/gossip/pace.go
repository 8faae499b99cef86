package gossip

import (
	"time"

	"github.com/hashicorp/memberlist"
)

// pace is the interval between a member's probes. All other timing follows from it.
type pace time.Duration

// paceFor aims to notice a death, which takes about eight probes, within a
// lease. But an emulated cluster shares a few cores, so all members together
// probe about a hundred times a second at most, until the pace is as slow as
// that of a real cluster.
func paceFor(lease time.Duration, size int) pace {
	const (
		fastest   = 100 * time.Millisecond
		slowest   = 2 * time.Second
		perMember = 10 * time.Millisecond
	)
	return pace(min(max(lease/12, time.Duration(size)*perMember, fastest), slowest))
}

func (p pace) probe() time.Duration { return time.Duration(p) }

// gossip has a low ceiling because pools differ in lease: a slow member must
// still refute a quick member's suspicion in time.
func (p pace) gossip() time.Duration   { return min(p.probe()/2, 400*time.Millisecond) }
func (p pace) farewell() time.Duration { return p.gossip() * 5 / 4 }
func (p pace) rejoin() time.Duration   { return 4 * p.probe() }

func (p pace) apply(settings *memberlist.Config) {
	settings.ProbeInterval = p.probe()
	settings.ProbeTimeout = p.probe() / 2
	settings.GossipInterval = p.gossip()
	settings.PushPullInterval = 20 * p.probe()
	settings.GossipToTheDeadTime = 30 * p.probe()
	settings.TCPTimeout = max(5*p.probe(), 2*time.Second)
}
