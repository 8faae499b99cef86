package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"

	"github.com/drover-sched/drover/emulator/fleet/link"
	"github.com/drover-sched/drover/scheduler"
)

// subnet is reserved for network tests. Its addresses exist only in the machines'
// namespaces, which have no way out.
var subnet = netip.MustParsePrefix("198.18.0.0/15")

var errNoNetwork = errors.New("the fleet was opened without a network of its own")

// destination reads a frame's IPv4 address, past its offload and Ethernet headers.
func destination(frame []byte) netip.Addr {
	const at = 10 + 14 + 16
	if len(frame) < at+4 {
		return netip.Addr{}
	}
	return netip.AddrFrom4([4]byte(frame[at:]))
}

// Set chooses machines, also among those that are made later.
type Set = link.Set

// Named is the nodes and servers with these names.
func Named[Name ~string](names ...Name) Set {
	return func(h link.Host) bool { return slices.Contains(names, Name(h.Name)) }
}

// InPool is the nodes of these pools.
func InPool(pools ...scheduler.PoolID) Set {
	return func(h link.Host) bool { return slices.Contains(pools, scheduler.PoolID(h.Pool)) }
}

// Not is all other machines.
func Not(set Set) Set { return func(h link.Host) bool { return !set(h) } }

// Cut silently drops every packet from one set to another, but none that goes back.
func (f *Fleet) Cut(from, to Set) (heal func(), err error) {
	if f.network == nil {
		return nil, errNoNetwork
	}
	return f.network.Cut(from, to), nil
}

// Partition is a Cut in both directions.
func (f *Fleet) Partition(a, b Set) (heal func(), err error) {
	there, err := f.Cut(a, b)
	if err != nil {
		return nil, err
	}
	back := f.network.Cut(b, a)
	return func() { there(); back() }, nil
}

// Shape puts one link between two sets, which all their machines share. It
// applies to open connections too, and in place of any older link between them.
func (f *Fleet) Shape(a, b Set, shape link.Shape) (undo func(), err error) {
	if f.network == nil {
		return nil, errNoNetwork
	}
	return f.network.Shape(a, b, shape), nil
}

// Heal undoes every Cut, Partition and Shape.
func (f *Fleet) Heal() {
	if f.network != nil {
		f.network.Heal()
	}
}

func (f *Fleet) newAddress() netip.Addr {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lastAddress = f.lastAddress.Next()
	return f.lastAddress
}

// plug gives a machine a new interface on the fleet's network, if that has one.
func (m *Machine) plug() error {
	if m.fleet.network == nil {
		return nil
	}
	wire, err := m.ask(order{Action: makeWire, Address: netip.AddrPortFrom(m.ip, 0)})
	if err != nil {
		return fmt.Errorf("%w; partitions and links need a kernel with veth pairs and packet sockets", err)
	}
	m.unplug = m.fleet.network.Plug(link.Host{Name: m.name, Pool: string(m.pool)}, m.ip, wire, m.fleet.options.Pools[m.pool].Link)
	return nil
}

// Reach returns the address at which this host reaches a TCP address of the
// machine. No partition or link lies on that way.
func (m *Machine) Reach(address string) (string, error) {
	if m.fleet.network == nil {
		return address, nil
	}
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(hostLoopback, "0"))
	if err != nil {
		return "", err
	}
	context.AfterFunc(m.fleet.life, func() { listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go m.relay(near, target.Port())
		}
	}()
	return listener.Addr().String(), nil
}

func (m *Machine) relay(near net.Conn, port uint16) {
	defer near.Close()
	m.mu.Lock()
	far, err := m.ask(order{Action: dialProgram, Address: netip.AddrPortFrom(m.ip, port)})
	m.mu.Unlock()
	if err != nil {
		return
	}
	defer far.Close()
	go func() {
		_, _ = io.Copy(far, near) // however one side ends, both are closed
		far.Close()
	}()
	_, _ = io.Copy(near, far)
}
