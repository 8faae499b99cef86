package link

import (
	"io"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	// maxFrame holds the largest run of segments that the kernel hands over at once.
	maxFrame = 1<<16 + 256
	// routerQueue is how far behind a link may fall before it drops what is offered.
	routerQueue = 100 * time.Millisecond
	// maxQueued is the frames that one direction of a link has under way.
	maxQueued = 1 << 14
)

// Host is what rules know of a machine.
type Host struct{ Name, Pool string }

// Set chooses hosts, also among those that are plugged in later.
type Set func(Host) bool

// Network is a switch in user space. It carries each frame to the port that has
// its address, unless a rule drops or delays it, so TCP and UDP meet a fault as
// they would on a wire.
type Network struct {
	destination func(frame []byte) netip.Addr

	// mu is read-locked while a frame is delivered, so none outlives a cut.
	mu    sync.RWMutex
	ports map[netip.Addr]*port
	rules []*rule
}

type port struct {
	Host
	wire io.ReadWriteCloser
	// in and out are the host's own link, if it has one.
	in, out *queue
}

// rule sends the frames between two sets through a queue, or with none drops them.
type rule struct {
	from, to Set
	queue    *queue
}

func (r *rule) matches(from, to *port) bool { return r.from(from.Host) && r.to(to.Host) }

// NewNetwork returns a switch that finds a frame's address with destination.
func NewNetwork(destination func(frame []byte) netip.Addr) *Network {
	return &Network{destination: destination, ports: map[netip.Addr]*port{}}
}

// Plug attaches a wire, on which each read and write is one frame. The host's own
// link applies where no rule does. Unplug closes the wire.
func (n *Network) Plug(host Host, address netip.Addr, wire io.ReadWriteCloser, own Shape) (unplug func()) {
	p := &port{Host: host, wire: wire}
	if own != (Shape{}) {
		p.in, p.out = n.newQueue(own), n.newQueue(own)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.ports[address] = p
	go func() {
		for frame := make([]byte, maxFrame); ; {
			length, err := wire.Read(frame)
			if err != nil {
				return
			}
			n.forward(p, address, frame[:length])
		}
	}()
	return sync.OnceFunc(func() {
		wire.Close()
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.ports, address)
		p.in.close()
		p.out.close()
	})
}

// Cut drops all that one set sends to another, from now until heal is called.
func (n *Network) Cut(from, to Set) (heal func()) { return n.add(&rule{from: from, to: to}) }

// Shape puts one link between two sets, which all their hosts share. Where
// several could apply, the newest does.
func (n *Network) Shape(a, b Set, shape Shape) (undo func()) {
	return n.add(&rule{b, a, n.newQueue(shape)}, &rule{a, b, n.newQueue(shape)})
}

// Heal undoes every Cut and Shape.
func (n *Network) Heal() { n.remove(func(*rule) bool { return true }) }

func (n *Network) add(rules ...*rule) (undo func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.rules = append(n.rules, rules...)
	return func() { n.remove(func(r *rule) bool { return slices.Contains(rules, r) }) }
}

func (n *Network) remove(doomed func(*rule) bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, r := range n.rules {
		if doomed(r) {
			r.queue.close()
		}
	}
	n.rules = slices.DeleteFunc(n.rules, doomed)
}

func (n *Network) forward(from *port, source netip.Addr, frame []byte) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	to := n.ports[n.destination(frame)]
	if to == nil || n.ports[source] != from || n.severed(from, to) {
		return
	}
	if q := n.queueBetween(from, to); q != nil {
		q.offer(from, to, frame)
	} else {
		_, _ = to.wire.Write(frame) // a frame may be lost
	}
}

func (n *Network) severed(from, to *port) bool {
	return slices.ContainsFunc(n.rules, func(r *rule) bool { return r.queue == nil && r.matches(from, to) })
}

func (n *Network) queueBetween(from, to *port) *queue {
	for _, r := range slices.Backward(n.rules) {
		if r.matches(from, to) {
			return r.queue
		}
	}
	if to.in != nil {
		return to.in
	}
	return from.out
}

// queue is a lane that carries whole frames.
type queue struct {
	*lane
	flight chan delayed
}

type delayed struct {
	from, to *port
	frame    []byte
	due      time.Time
}

func (n *Network) newQueue(shape Shape) *queue {
	q := &queue{newLane(shape), make(chan delayed, maxQueued)}
	go func() {
		for d := range q.flight {
			time.Sleep(time.Until(d.due))
			n.mu.RLock()
			if !n.severed(d.from, d.to) {
				_, _ = d.to.wire.Write(d.frame) // its host may have been unplugged
			}
			n.mu.RUnlock()
		}
	}()
	return q
}

func (q *queue) offer(from, to *port, frame []byte) {
	now := time.Now()
	if rand.Float64() < q.shape.Loss || q.book(now, 0).Sub(now) > routerQueue {
		return
	}
	select {
	case q.flight <- delayed{from, to, slices.Clone(frame), q.book(now, len(frame)).Add(q.shape.RTT / 2)}:
	default:
	}
}

// close lets the frames that are under way arrive.
func (q *queue) close() {
	if q != nil {
		close(q.flight)
	}
}
