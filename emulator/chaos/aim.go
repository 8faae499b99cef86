package chaos

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/drover-sched/drover/emulator/fleet"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/scheduler"
)

// How long a server gets to say that it leads, and to be elected first.
const (
	leaderPatience   = time.Second
	electionPatience = 15 * time.Second
)

var errNoVictim = errors.New("there was nothing for it to strike")

// victim is a node as it was when a fault chose it.
type victim struct {
	*fleet.Machine
	name   scheduler.NodeID
	leased bool
	// tasks run on it, and kept have their newest checkpoint there.
	tasks, kept []scheduler.TaskID
}

// candidates returns the nodes that a target stands for and that can be struck.
func (in *Injector) candidates(target scenario.Target, pool scheduler.PoolID, c cast) (victims []victim) {
	in.mu.Lock()
	defer in.mu.Unlock()
	name, isRole := c.roles[target]
	if !isRole && target != scenario.Busy {
		name = scheduler.NodeID(target)
	}
	tasks := in.state.Tasks()
	for _, n := range in.state.Nodes() {
		machine, exists := in.Fleet.Node(n.ID)
		if !exists || in.out[string(n.ID)] || n.State == scheduler.Booting || n.State == scheduler.Releasing ||
			(name != "" && n.ID != name) || (pool != "" && n.Pool.ID != pool) {
			continue
		}
		v := victim{Machine: machine, name: n.ID, leased: n.Leased}
		for _, t := range tasks {
			if t.Run != nil && t.Run.Node == n && t.Run.Stage == scheduler.Running {
				v.tasks = append(v.tasks, t.ID)
			}
			if len(t.Checkpoints) > 0 && t.Checkpoints[0].Keeper == n.ID {
				v.kept = append(v.kept, t.ID)
			}
		}
		if isRole { // the state may lag behind the phase
			v.tasks, v.kept = []scheduler.TaskID{c.task}, []scheduler.TaskID{c.task}
		}
		if target != scenario.Busy || len(v.tasks) > 0 {
			victims = append(victims, v)
		}
	}
	return victims
}

// aim returns the blows that a strike comes to.
func (in *Injector) aim(ctx context.Context, s scenario.Strike, c cast) ([]*blow, error) {
	b := in.newBlow(s, c)
	network := s.Kind == scenario.Partition || s.Kind == scenario.SlowLink
	switch {
	case s.Kind == scenario.KillServer || s.Node == scenario.Server:
		server, err := in.leader(ctx, s)
		if err != nil {
			return nil, err
		}
		b.machine, b.Detail = server.Name, server.Name
		if network {
			return in.onNetwork(b, s, c, fleet.Named(server.Name))
		}
		in.onMachine(b, s, victim{Machine: server.Machine})
		return []*blow{b}, nil
	case network && s.Node == "" && s.Pool != "":
		b.Detail = "the pool " + string(s.Pool)
		return in.onNetwork(b, s, c, fleet.InPool(s.Pool))
	}

	victims := in.choose(s, c)
	if len(victims) == 0 {
		return nil, errNoVictim
	}
	var blows []*blow
	for _, v := range victims {
		b := in.newBlow(s, c)
		b.machine, b.Node = string(v.name), v.name
		if network {
			return in.onNetwork(b, s, c, fleet.Named(b.machine))
		}
		in.onMachine(b, s, v)
		blows = append(blows, b)
	}
	return blows, nil
}

// choose returns one node or, for a wave, a share of them.
func (in *Injector) choose(s scenario.Strike, c cast) []victim {
	target := s.Node
	if s.Kind == scenario.DamageCheckpoint && target == scenario.Busy {
		target = "" // a task's checkpoints are not where it runs
	}
	victims := in.candidates(target, s.Pool, c)
	in.mu.Lock()
	victims = slices.DeleteFunc(victims, func(v victim) bool {
		return (s.Kind == scenario.KillWorker && len(v.tasks) == 0) || (s.Kind == scenario.DamageCheckpoint && len(v.kept) == 0) ||
			(s.Kind == scenario.FullDisk && in.full[string(v.name)])
	})
	in.mu.Unlock()
	first := s.Pick(len(victims))
	if first < 0 {
		return nil
	}
	count := max(int(math.Round(s.Share*float64(len(victims)))), 1)
	return slices.Concat(victims[first:], victims[:first])[:count]
}

// leader finds the server that leads. A strike that is one of many passes if there
// is none at once, and a scripted one waits out an election.
func (in *Injector) leader(ctx context.Context, s scenario.Strike) (Server, error) {
	patience := electionPatience
	if s.Every > 0 || s.Trace != "" {
		patience = leaderPatience
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	in.mu.Lock()
	up := slices.DeleteFunc(slices.Clone(in.Servers), func(s Server) bool { return in.out[s.Name] })
	in.mu.Unlock()
	if 2*len(up) <= len(in.Servers) {
		return Server{}, errors.New("too few servers were up")
	}
	leaders := make(chan Server, len(up))
	for _, server := range up {
		go func() {
			for len(in.Servers) > 1 && !server.Leads(ctx) {
				if pause.For(ctx, leaderPatience/10) != nil {
					return
				}
			}
			leaders <- server
		}()
	}
	select {
	case server := <-leaders:
		return server, nil
	case <-ctx.Done():
		return Server{}, errors.New("no server was leading")
	}
}

// peer returns the far side of a fault of the network, and its name.
func (in *Injector) peer(b *blow, s scenario.Strike, c cast, near fleet.Set) (far fleet.Set, name string, err error) {
	switch s.Peer {
	case "":
		return fleet.Not(near), "all others", nil
	case scenario.Server:
		var names []string
		for _, server := range in.Servers {
			if server.Name != b.machine {
				names = append(names, server.Name)
			}
		}
		return fleet.Named(names...), "the servers", nil
	}
	for _, pool := range in.experiment.Pools {
		if string(pool.Name) == string(s.Peer) {
			return fleet.InPool(pool.Name), "the pool " + string(pool.Name), nil
		}
	}
	others := slices.DeleteFunc(in.candidates(s.Peer, "", c), func(v victim) bool { return v.name == b.Node })
	if len(others) == 0 {
		return far, "", fmt.Errorf("its peer, %s, was not there", s.Peer)
	}
	name = string(others[max(s.Pick(len(others)), 0)].name)
	return fleet.Named(name), name, nil
}
