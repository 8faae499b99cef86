package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drover-sched/drover/internal/units"
)

// Peer is a cluster to which a forward policy may send tasks.
type Peer struct {
	Name string `yaml:"name"`
	// Key is the path of its user key.
	Key string `yaml:"key"`
	// Link is the rate at which inputs reach it; 0 leaves them out of account.
	Link units.Rate `yaml:"link,omitempty"`
	// Every is how often it is asked for its room; 0 means 30 s.
	Every units.Duration `yaml:"every,omitempty"`
}

func validatePeers(peers []Peer) error {
	for i, peer := range peers {
		switch {
		case peer.Name == "" || strings.ContainsAny(peer.Name, "/ \t\n"):
			return fmt.Errorf("peer %d needs a name without spaces or slashes", i+1)
		case peer.Key == "":
			return fmt.Errorf("the peer %s needs a key; give the path of a copy of its user.key", peer.Name)
		case slices.ContainsFunc(peers[:i], func(other Peer) bool { return other.Name == peer.Name }):
			return fmt.Errorf("two peers are named %s; rename one", peer.Name)
		}
	}
	return nil
}
