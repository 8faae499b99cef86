package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Peers lists each cluster's neighbours. Every cluster has the scenario's nodes and policy.
type Peers map[string][]string

// Clusters returns the names in order.
func (p Peers) Clusters() []string { return slices.Sorted(maps.Keys(p)) }

func (e *Experiment) validatePeers() error {
	for _, name := range e.Peers.Clusters() {
		for _, peer := range e.Peers[name] {
			if _, known := e.Peers[peer]; !known || peer == name {
				return fmt.Errorf("the cluster %s cannot have the peer %q; name another key of peers", name, peer)
			}
		}
	}
	if len(e.Peers) > 0 && len(e.Faults)+len(e.Failures)+len(e.Slowdowns) > 0 {
		return errors.New("peer clusters are simulated without faults, failures and slowdowns; drop one of the two")
	}
	for i := range e.Tasks {
		t := &e.Tasks[i]
		switch _, known := e.Peers[t.Cluster]; {
		case !known && (len(e.Peers) > 0 || t.Cluster != ""):
			return fmt.Errorf("the task %s arrives at the cluster %q; give its group a cluster that is a key of peers", t.Name, t.Cluster)
		case known && (t.Member != nil || t.Parents != nil):
			return errors.New("peer clusters are simulated without gangs and workflows; drop one of the two")
		}
	}
	return nil
}
