// Package link carries traffic at a given rate and round-trip time, in user space.
// A relay between two ports needs no privilege and nothing of the kernel. A
// [Network] needs machines that hand over their frames, and can also lose and cut.
package link

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
	"time"
)

// Shape describes a link. A zero field sets no limit.
type Shape struct {
	// BytesPerSecond is shared by all connections, in each direction.
	BytesPerSecond float64
	RTT            time.Duration
	// Loss is the share of frames that a Network drops, in each direction.
	Loss float64
}

// The range that a link's ports come from lies below Linux's ephemeral ports.
const (
	lowestPort  = 20000
	highestPort = 32000
	portTries   = 100
)

// Open finds count free ports in a row on the host near and returns the first.
// Until ctx ends it relays each to the same port of the host far: TCP in the
// link's shape, and datagrams as they come.
func (s Shape) Open(ctx context.Context, near, far string, count int) (int, error) {
	l := &link{shape: s, there: newLane(s), back: newLane(s)}
	for range portTries {
		first := lowestPort + rand.IntN(highestPort-lowestPort)
		err := l.listen(ctx, near, far, first, count)
		if !errors.Is(err, syscall.EADDRINUSE) {
			return first, err
		}
	}
	return 0, fmt.Errorf("%s has no %d free ports in a row between %d and %d", near, count, lowestPort, highestPort)
}

type link struct {
	shape       Shape
	there, back *lane
}

func (l *link) listen(ctx context.Context, near, far string, first, count int) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		if err != nil {
			cancel()
		}
	}()
	for port := first; port < first+count; port++ {
		from, to := net.JoinHostPort(near, strconv.Itoa(port)), net.JoinHostPort(far, strconv.Itoa(port))
		streams, err := net.Listen("tcp", from)
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { streams.Close() })
		datagrams, err := net.ListenPacket("udp", from)
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { datagrams.Close() })
		target, err := net.ResolveUDPAddr("udp", to)
		if err != nil {
			return err
		}
		go l.accept(ctx, streams, to)
		go forward(datagrams, target)
	}
	return nil
}

// forward passes datagrams one way, which is all that gossip needs: it answers
// to the address that a message names.
func forward(datagrams net.PacketConn, to net.Addr) {
	buffer := make([]byte, 64<<10)
	for {
		n, from, err := datagrams.ReadFrom(buffer)
		if err != nil {
			return
		}
		if from.String() != to.String() {
			_, _ = datagrams.WriteTo(buffer[:n], to) // a datagram may be lost
		}
	}
}

func (l *link) accept(ctx context.Context, streams net.Listener, to string) {
	for {
		conn, err := streams.Accept()
		if err != nil {
			return
		}
		go l.relay(ctx, conn.(*net.TCPConn), to)
	}
}

func (l *link) relay(ctx context.Context, near *net.TCPConn, to string) {
	defer near.Close()
	time.Sleep(l.shape.RTT) // TCP's handshake
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", to)
	if err != nil {
		return
	}
	far := conn.(*net.TCPConn)
	defer far.Close()
	defer context.AfterFunc(ctx, func() { near.Close(); far.Close() })()

	answered := make(chan struct{})
	go func() {
		defer close(answered)
		l.back.carry(near, far)
	}()
	l.there.carry(far, near)
	<-answered
}
