package wire

import (
	"sync"
	"time"
)

const (
	// maxBacklogBytes bounds what waits for one peer. Each message counts
	// overheadBytes more than its content.
	maxBacklogBytes = 2 * MaxMessageBytes
	overheadBytes   = 256
	// staleAfter is how long a message may wait for its peer. By then its sender
	// has said something newer.
	staleAfter = 5 * time.Second
	// abandonAfter is how long an absent peer is redialled after the last Send to it.
	abandonAfter = 30 * time.Second
)

// A backlog is the messages that wait for one peer.
type backlog struct {
	// added wakes the one goroutine that takes.
	added chan struct{}

	mu       sync.Mutex
	messages []queued
	bytes    int
	lastSend time.Time
}

type queued struct {
	data []byte
	at   time.Time
}

func newBacklog() *backlog { return &backlog{added: make(chan struct{}, 1)} }

// add reports whether there was room.
func (b *backlog) add(data []byte, now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastSend = now
	size := len(data) + overheadBytes
	if b.bytes+size > maxBacklogBytes {
		return false
	}
	b.messages, b.bytes = append(b.messages, queued{data, now}), b.bytes+size
	select {
	case b.added <- struct{}{}:
	default:
	}
	return true
}

// take empties the backlog, and returns the messages that are not stale.
func (b *backlog) take(now time.Time) (fresh [][]byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, message := range b.messages {
		if now.Sub(message.at) <= staleAfter {
			fresh = append(fresh, message.data)
		}
	}
	b.messages, b.bytes = nil, 0
	return fresh
}

// wanted reports whether the peer is worth dialling.
func (b *backlog) wanted(now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.messages) > 0 && now.Sub(b.lastSend) < abandonAfter
}
