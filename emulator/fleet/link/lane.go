package link

import (
	"cmp"
	"net"
	"sync"
	"time"
)

const (
	// queueTime is how far a sender may run ahead of the link, like a router's
	// queue. It also keeps the link busy while a timer is late.
	queueTime = 5 * time.Millisecond
	// Bytes travel in packets of about a millisecond, within these sizes.
	minPacket = 1500
	maxPacket = 256 << 10
	// maxInFlight is the packets that one connection has under way, like TCP's window.
	maxInFlight = 1024
	// receiveBuffer is small, so that senders feel the link and not a buffer.
	receiveBuffer = 256 << 10
)

// lane is one direction of a link.
type lane struct {
	shape   Shape
	buffers sync.Pool

	mu   sync.Mutex
	free time.Time // when all that has been booked is on the wire
}

type packet struct {
	buffer *[]byte
	length int
	due    time.Time
}

func newLane(shape Shape) *lane {
	size := min(max(cmp.Or(shape.BytesPerSecond/1000, maxPacket), minPacket), maxPacket)
	return &lane{shape: shape, buffers: sync.Pool{New: func() any { return new(make([]byte, int(size))) }}}
}

// book returns when the last of so many bytes, offered now, is on the wire.
func (l *lane) book(now time.Time, bytes int) time.Time {
	if l.shape.BytesPerSecond == 0 {
		return now
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.free.Before(now) {
		l.free = now
	}
	l.free = l.free.Add(time.Duration(float64(bytes) / l.shape.BytesPerSecond * float64(time.Second)))
	return l.free
}

// carry copies a stream to its end, each byte arriving when the link would bring it.
func (l *lane) carry(to, from *net.TCPConn) {
	_ = from.SetReadBuffer(receiveBuffer) // only the queue's length depends on it
	flight := make(chan packet, maxInFlight)
	go func() {
		defer close(flight)
		for {
			buffer := l.buffers.Get().(*[]byte)
			n, err := from.Read(*buffer)
			sent := l.book(time.Now(), n)
			flight <- packet{buffer, n, sent.Add(l.shape.RTT / 2)}
			if err != nil {
				return
			}
			time.Sleep(time.Until(sent) - queueTime)
		}
	}()
	for p := range flight {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write((*p.buffer)[:p.length]); err != nil {
			from.Close()
		}
		l.buffers.Put(p.buffer)
	}
	_ = to.CloseWrite() // its peer may have gone first
}
