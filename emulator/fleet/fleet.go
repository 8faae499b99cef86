// Package fleet runs real agents on this host, as processes or in containers.
// A fleet is a VM provider plus faults.
//
// The first process of every machine is Init. It takes the fleet's orders over
// a socket, so that faults are the same in both kinds of fleet, and it ends the
// machine when that socket closes, so that no process outlives its fleet.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/drover-sched/drover/emulator/fleet/link"
	"github.com/drover-sched/drover/scheduler"
)

// Kind is what a fleet's nodes are made of.
type Kind string

// The kinds of fleet.
const (
	Process Kind = "process"
	Docker  Kind = "docker"
)

// Set parses a kind, as a flag.
func (k *Kind) Set(text string) error {
	if *k = Kind(text); *k != Process && *k != Docker {
		return fmt.Errorf("unknown fleet %q; use process or docker", text)
	}
	return nil
}

func (k Kind) String() string { return string(k) }

// Type names the value in a flag's help.
func (Kind) Type() string { return "KIND" }

// Options describes a fleet.
type Options struct {
	Kind Kind
	// Parent is where the fleet makes its directory; empty means the temporary one.
	Parent string
	Pools  map[scheduler.PoolID]PoolOptions
	Needs  Needs
	// Image is what the containers are made of, with drover added; empty means drover alone.
	Image string
	// Crashed is told of a program or machine that ended unasked.
	Crashed func(error)
}

// Needs is what some faults ask of a fleet. Each costs a little speed or memory.
type Needs struct {
	// Network gives each machine a network namespace, and joins them by a switch
	// in this process. Partitions, links between sets and new addresses need it.
	Network bool
	// Disks gives each node a disk of its own, in memory, that can be filled.
	Disks bool
}

// Nodes listen on another loopback address than their server, which leaves the
// same ports of the server's address free for the near ends of their links.
const (
	hostLoopback = "127.0.0.1"
	nodeLoopback = "127.0.0.2"
)

// PoolOptions is what sets one pool's VMs apart.
type PoolOptions struct {
	// AgentArgs are added to each agent's arguments.
	AgentArgs []string
	// BootTime delays each agent's start.
	BootTime time.Duration
	// Link is what lies between each node and whoever connects to it.
	Link link.Shape
}

// backend makes machines.
type backend interface {
	// launch starts Init on the machine's directory. It leaves nothing if it fails.
	launch(ctx context.Context, name, dir string) (*shell, error)
	// host is the address at which machines reach this host.
	host() string
	// program is the path of drover on a machine.
	program() string
	close() error
}

// shell is what a backend has made around an Init.
type shell struct {
	// ip is the machine's address, unless the fleet has a network of its own.
	ip netip.Addr
	// disk is a path as the machine sees it, and user is who its program runs as.
	disk, user string
	// ended is closed when none of the machine's processes is left.
	ended <-chan struct{}
	// kill is for an Init that does not answer.
	kill func()
}

// Fleet is a set of machines that go when it is closed or its process dies.
type Fleet struct {
	options Options
	home    *home
	local   backend
	backend backend
	network *link.Network // nil unless it is needed

	life  context.Context
	end   context.CancelFunc
	alive sync.WaitGroup // a goroutine for each machine

	mu          sync.Mutex
	nodes       map[scheduler.NodeID]*node
	lastAddress netip.Addr
}

// Open makes an empty fleet, and removes what fleets that were killed have left.
func Open(ctx context.Context, options Options) (*Fleet, error) {
	if options.Image != "" && options.Kind != Docker {
		return nil, fmt.Errorf("the image %s needs containers; use --fleet docker", options.Image)
	}
	needs := options.Needs
	needs.Disks = needs.Disks && options.Kind != Docker // its only processes are servers
	local, err := openProcesses(ctx, needs)
	if err != nil {
		return nil, err
	}
	home, err := makeHome(cmp.Or(options.Parent, os.TempDir()))
	if err != nil {
		return nil, err
	}
	f := &Fleet{options: options, home: home, local: local, backend: local, nodes: map[scheduler.NodeID]*node{}}
	if options.Kind == Docker {
		if f.backend, err = openContainers(ctx, home, local.program(), options); err != nil {
			return nil, errors.Join(err, home.remove())
		}
	}
	if needs.Network {
		f.network, f.lastAddress = link.NewNetwork(destination), subnet.Addr().Next()
	}
	f.life, f.end = context.WithCancel(context.Background())
	return f, nil
}

// Dir returns a private directory that goes with the fleet.
func (f *Fleet) Dir() string { return f.home.path }

// Shared returns the two paths of a directory that all nodes can write, and that
// no fault touches. Only this host may make directories in it, or it could not
// remove what a container's user has left.
func (f *Fleet) Shared() (onHost, onNodes string) {
	if f.options.Kind == Docker {
		return f.home.shared(), containerShared
	}
	return f.home.shared(), f.home.shared()
}

// Program returns the path of drover on the nodes.
func (f *Fleet) Program() string { return f.backend.program() }

// Run starts drover with args beside the nodes, as a process of this host that
// works in Dir, and adds its --bind. It is meant for their server.
func (f *Fleet) Run(name string, args []string) (*Machine, error) {
	if err := f.admit(func() {}); err != nil {
		return nil, err
	}
	m, err := f.boot(f.life, f.local, name, "")
	if err != nil {
		f.alive.Done()
		return nil, err
	}
	go func() {
		defer f.alive.Done()
		<-f.life.Done()
		m.destroy()
	}()
	if f.network == nil {
		m.ip = netip.MustParseAddr(f.backend.host())
	}
	return m, m.start(program{Args: args, Dir: f.Dir()})
}

// admit counts a new machine and calls register, unless the fleet is closed.
func (f *Fleet) admit(register func()) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.life.Err() != nil {
		return errors.New("the fleet is closed")
	}
	f.alive.Add(1)
	register()
	return nil
}

// SaveLogs copies what each machine's program has printed into dir.
func (f *Fleet) SaveLogs(dir string) error {
	machines, err := os.ReadDir(f.home.machines())
	if err != nil {
		return err
	}
	errs := []error{os.MkdirAll(dir, 0o777)}
	for _, m := range machines {
		// A machine may go at any time, and its log with it.
		if text, _ := os.ReadFile(filepath.Join(f.home.machines(), m.Name(), logName)); len(text) > 0 {
			errs = append(errs, os.WriteFile(filepath.Join(dir, m.Name()+".log"), text, 0o666))
		}
	}
	return cmp.Or(errs...)
}

// Close ends every machine and removes all that the fleet made.
func (f *Fleet) Close() error {
	f.mu.Lock()
	f.end()
	f.mu.Unlock()
	f.alive.Wait()
	f.Heal()
	return errors.Join(f.backend.close(), f.home.remove())
}
