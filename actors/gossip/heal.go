package gossip

import (
	"math/rand/v2"
	"net"
	"sync"

	"github.com/drover-sched/drover/internal/pause"
)

// refreshRound is when, about eight probes after its start, a member asks the
// seeds for their views once more. When many start together, much of their first
// gossip goes to earlier lives and is lost.
const refreshRound = 4

// keepJoined joins every seed that is not a live member, again and again.
// memberlist forgets the dead, so the sides of a long partition would otherwise
// never meet.
func (g *Gossip) keepJoined(seeds func() []string) {
	var joining sync.Map // the seeds with an attempt under way; a silent one delays no other
	for round, rest := 0, g.pace.gossip(); ; round, rest = round+1, min(2*rest, g.pace.rejoin()) {
		for _, seed := range seeds() {
			if _, busy := joining.LoadOrStore(seed, true); !busy {
				go func() {
					defer joining.Delete(seed)
					g.join(seed, round == refreshRound)
				}()
			}
		}
		if pause.For(g.life, rest/2+rand.N(rest)) != nil {
			return
		}
	}
}

func (g *Gossip) join(seed string, evenIfMember bool) {
	address, err := net.ResolveUDPAddr("udp", seed)
	if err != nil {
		g.logger.Debug("cannot resolve a gossip seed", "seed", seed, "error", err)
		return
	}
	if evenIfMember || !g.view.hasMemberAt(addressOf(address)) {
		g.exchange(address)
	}
}

// exchange swaps whole views with a member. Each side then refutes what the
// other wrongly believes of it.
func (g *Gossip) exchange(address *net.UDPAddr) {
	if g.life.Err() == nil {
		_, _ = g.list.Join([]string{address.String()}) // memberlist logs a failure
	}
}

// checkDeath believes in a death only when the life also fails to answer this
// member. A member that was cut off has declared everyone dead, and memberlist
// takes its word when it returns, until each victim has refuted it.
func (g *Gossip) checkDeath(l *life) {
	select {
	case <-g.started:
	case <-g.life.Done():
		return
	}
	address := net.UDPAddrFromAddrPort(l.address)
	answers := func() bool {
		_, err := g.list.Ping(l.String(), address)
		return err == nil
	}
	unrefuted := func() bool { return g.life.Err() == nil && g.view.find(l.lifeID) == l }
	for round := 0; unrefuted(); round++ {
		if answered := answers(); !answered && !answers() {
			g.view.dead(l)
			return
		}
		// The refutation is usually on its way. If it stays away, ask for it.
		if pause.For(g.life, g.pace.probe()) == nil && round%4 == 3 && unrefuted() {
			g.exchange(address)
		}
	}
}
