package fleet

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/drover-sched/drover/actors/provider"
	"github.com/drover-sched/drover/emulator/fleet/link"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/scheduler"
)

// agentPorts is how many ports an agent counts up from its --bind.
const agentPorts = 3

// node is a VM, from its request until it is destroyed.
type node struct {
	scope   provider.Scope
	destroy context.CancelFunc
	// machine and err are set when up is closed.
	up, gone chan struct{}
	machine  *Machine
	err      error
}

type pool struct {
	fleet *Fleet
	scope provider.Scope
}

// Pool returns the provider of one pool's VMs.
func (f *Fleet) Pool(scope provider.Scope) provider.Provider { return pool{f, scope} }

// Node returns the machine of a VM whose agent has been started.
func (f *Fleet) Node(name scheduler.NodeID) (*Machine, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if n := f.nodes[name]; n != nil {
		select {
		case <-n.up:
			return n.machine, n.err == nil
		default:
		}
	}
	return nil, false
}

// Reclaim takes a VM away, as the provider of a spot market does.
func (f *Fleet) Reclaim(name scheduler.NodeID) {
	if m, up := f.Node(name); up {
		m.Kill() // first, so that its peers hear nothing
	}
	f.mu.Lock()
	n := f.nodes[name]
	f.mu.Unlock()
	if n != nil {
		n.destroy()
		<-n.gone
	}
}

func (p pool) Create(ctx context.Context, vm provider.VM) error {
	if name := string(vm.Name); !filepath.IsLocal(name) || filepath.Base(name) != name || name == "." {
		return fmt.Errorf("%q cannot name a VM", name)
	}
	var n *node
	f := p.fleet
	err := f.admit(func() {
		if n = f.nodes[vm.Name]; n != nil {
			f.alive.Done()
			return
		}
		life, destroy := context.WithCancel(f.life)
		n = &node{scope: p.scope, destroy: destroy, up: make(chan struct{}), gone: make(chan struct{})}
		f.nodes[vm.Name] = n
		go f.keep(life, n, vm)
	})
	if err != nil {
		return err
	}
	if n.scope != p.scope {
		return fmt.Errorf("the pool %s already has a VM named %s", n.scope.Pool, vm.Name)
	}
	select {
	case <-n.up:
		return n.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// keep runs a VM until its life ends, then removes every trace of it.
func (f *Fleet) keep(life context.Context, n *node, vm provider.VM) {
	defer f.alive.Done()
	defer n.destroy()
	if n.machine, n.err = f.boot(life, f.backend, string(vm.Name), n.scope.Pool); n.err == nil {
		n.err = f.startAgent(life, n, vm)
	}
	close(n.up)
	if n.err == nil {
		<-life.Done()
	}
	if n.machine != nil {
		n.machine.destroy()
	}
	// What resists is reported when the fleet's whole directory is removed.
	_ = os.RemoveAll(filepath.Join(f.home.machines(), string(vm.Name)))
	f.mu.Lock()
	delete(f.nodes, vm.Name)
	f.mu.Unlock()
	close(n.gone)
}

func (f *Fleet) startAgent(life context.Context, n *node, vm provider.VM) error {
	m, options := n.machine, f.options.Pools[n.scope.Pool]
	key, err := os.ReadFile(vm.KeyFile)
	if err != nil {
		return err
	}
	args := slices.Concat(vm.AgentArgs, options.AgentArgs, []string{"--key", filepath.Join(m.shell.disk, keyName), "--dir", m.shell.disk})
	if options.Link != (link.Shape{}) && f.network == nil {
		// Others then know the node by the near end of its link.
		args = append(args, "--advertise", f.backend.host())
		if m.port, err = options.Link.Open(life, f.backend.host(), m.ip.String(), agentPorts); err != nil {
			return err
		}
	}
	if pause.For(life, options.BootTime) != nil {
		return fmt.Errorf("%s was destroyed as it booted", vm.Name)
	}
	return m.start(program{Args: args, Dir: m.shell.disk, Key: key, User: m.shell.user})
}

func (p pool) Destroy(ctx context.Context, name scheduler.NodeID) error {
	p.fleet.mu.Lock()
	n := p.fleet.nodes[name]
	p.fleet.mu.Unlock()
	if n == nil || n.scope != p.scope {
		return nil
	}
	n.destroy()
	select {
	case <-n.gone:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p pool) List(context.Context) ([]scheduler.NodeID, error) {
	p.fleet.mu.Lock()
	defer p.fleet.mu.Unlock()
	var names []scheduler.NodeID
	for name, n := range p.fleet.nodes {
		if n.scope == p.scope {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}
