package gossip

import (
	"bytes"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// network is an in-memory network with one-way cuts. It needs no real time, so
// it works under synctest.
type network struct {
	mu    sync.Mutex
	ports map[string]*port
	cut   func(from, to string) bool
}

func (n *network) setCut(cut func(from, to string) bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cut = cut
}

func (n *network) route(from, to string) *port {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.cut != nil && n.cut(from, to) {
		return nil
	}
	return n.ports[to]
}

func (n *network) attach(address string) *port {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := &port{network: n, address: address, packets: make(chan *memberlist.Packet, 256), streams: make(chan net.Conn, 64)}
	n.ports[address] = p
	return p
}

// port is one member's memberlist.Transport.
type port struct {
	network *network
	address string
	packets chan *memberlist.Packet
	streams chan net.Conn
}

// peer returns the port at an address, if this one is attached and can reach it.
func (p *port) peer(address string) *port {
	if p.network.route(p.address, p.address) != p {
		return nil
	}
	return p.network.route(p.address, address)
}

func (p *port) FinalAdvertiseAddr(ip string, port int) (net.IP, int, error) {
	return net.ParseIP(ip).To4(), port, nil
}

func (p *port) WriteTo(packet []byte, address string) (time.Time, error) {
	if peer := p.peer(address); peer != nil {
		from := net.UDPAddrFromAddrPort(netip.MustParseAddrPort(p.address))
		select {
		case peer.packets <- &memberlist.Packet{Buf: bytes.Clone(packet), From: from, Timestamp: time.Now()}:
		default:
		}
	}
	return time.Now(), nil
}

func (p *port) DialTimeout(address string, _ time.Duration) (net.Conn, error) {
	peer := p.peer(address)
	if peer == nil || peer.peer(p.address) == nil {
		return nil, errors.New("no route")
	}
	near, far := net.Pipe()
	peer.streams <- far
	return near, nil
}

func (p *port) PacketCh() <-chan *memberlist.Packet { return p.packets }
func (p *port) StreamCh() <-chan net.Conn           { return p.streams }

func (p *port) Shutdown() error {
	p.network.mu.Lock()
	defer p.network.mu.Unlock()
	if p.network.ports[p.address] == p {
		delete(p.network.ports, p.address)
	}
	return nil
}
