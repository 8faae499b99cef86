package policy

import "github.com/drover-sched/drover/scheduler"

// feed tells a policy what has changed since it last asked, so that it can keep
// indexes. To a new leader's policy, everything has.
type feed struct {
	begun bool
	tasks []scheduler.TaskID
	nodes []scheduler.NodeID
	// own holds the lab's own hosts, since one that is gone has left the state.
	own map[scheduler.NodeID]bool
}

func (s *Setup) feed() *feed {
	f := &feed{own: map[scheduler.NodeID]bool{}}
	s.Watchers = append(s.Watchers, f.note)
	return f
}

func (f *feed) note(record scheduler.Record) {
	if !f.begun {
		return // and a policy that another has replaced never begins
	}
	switch record.Change.(type) {
	case *scheduler.Forgotten, *scheduler.CheckpointStored, *scheduler.VMRequested, *scheduler.VMReleased:
	default:
		if id := record.Task(); id != 0 {
			f.tasks = append(f.tasks, id)
		} else if id := record.Node(); id != "" {
			f.nodes = append(f.nodes, id)
		}
	}
}

// drain calls changed for each task that may have changed, with nil for one that has
// been forgotten. It reports whether one of the lab's own hosts has come or gone.
func (f *feed) drain(state *scheduler.State, changed func(scheduler.TaskID, *scheduler.Task)) (hostsChanged bool) {
	if !f.begun {
		f.begun, hostsChanged = true, true
		for _, t := range state.Tasks() {
			changed(t.ID, t)
		}
		for _, n := range state.Nodes() {
			f.nodes = append(f.nodes, n.ID)
		}
	}
	for _, id := range f.tasks {
		if t := state.Task(id); t != nil || state.Array(id) == nil {
			changed(id, t)
			continue
		}
		for _, t := range state.Array(id).Tasks {
			changed(t.ID, t)
		}
	}
	for _, id := range f.nodes {
		if n := state.Node(id); n != nil && !n.Pool.Rented {
			f.own[id] = true
		}
		hostsChanged = hostsChanged || f.own[id]
	}
	f.tasks, f.nodes = f.tasks[:0], f.nodes[:0]
	return hostsChanged
}

// ownHosts returns the lab's own hosts that take tasks, by pool and number.
func ownHosts(state *scheduler.State) (hosts []*scheduler.Node) {
	for _, pool := range state.Pools() {
		if pool.Rented {
			break
		}
		for n := range pool.Nodes() {
			if n.Open() {
				hosts = append(hosts, n)
			}
		}
	}
	return hosts
}
