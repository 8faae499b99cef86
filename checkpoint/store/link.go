package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

// Timeout is how long a peer may be silent, or take nothing, before a save or
// load fails. A peer that waits for a pause or a sync is not silent.
const Timeout = 30 * time.Second

// writeSize is the most that must be written within one Timeout.
const writeSize = 512 << 10

// A link is the connection of one save or load.
type link struct {
	conn    net.Conn
	in      *recordReader
	writing sync.Mutex
	close   func()
}

// newLink takes over conn, and closes it as soon as ctx ends.
func newLink(ctx context.Context, conn net.Conn) *link {
	hangUp := func() { _ = conn.Close() }
	stop := context.AfterFunc(ctx, hangUp)
	l := &link{conn: conn, close: func() {
		if stop() {
			hangUp()
		}
	}}
	l.in = newRecordReader(l)
	return l
}

func (l *link) Read(p []byte) (int, error) {
	_ = l.conn.SetReadDeadline(time.Now().Add(Timeout)) // fails only if the read will too
	return l.conn.Read(p)
}

// Write writes whole records.
func (l *link) Write(records []byte) (written int, err error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	for part := range slices.Chunk(records, writeSize) {
		_ = l.conn.SetWriteDeadline(time.Now().Add(Timeout))
		n, err := l.conn.Write(part)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (l *link) send(t tag, payload []byte) error {
	_, err := l.Write(appendRecord(nil, t, payload))
	return err
}

// next returns the next record that is neither a sign of life nor a failure.
func (l *link) next() (record, error) {
	for {
		rec, err := l.in.next()
		if err != nil {
			return nil, err
		}
		switch rec.tag() {
		case tagAlive:
		case tagFailed:
			return nil, fmt.Errorf("the holder failed: %s", rec.payload())
		case tagDamaged:
			return nil, fmt.Errorf("%w%s", ErrDamaged, rec.payload())
		default:
			return rec, nil
		}
	}
}

// expect returns the tag of the next record, which must be one of those given.
func (l *link) expect(tags ...tag) (tag, error) {
	rec, err := l.next()
	if err != nil {
		return 0, err
	}
	if !slices.Contains(tags, rec.tag()) {
		return 0, rec.unexpected()
	}
	return rec.tag(), nil
}

// refuse tells the peer why its request failed. It then reads until the peer
// hangs up, since closing on unread bytes would reset the connection and lose
// the reason.
func (l *link) refuse(reason error) {
	t, text := tagFailed, reason.Error()
	if errors.Is(reason, ErrDamaged) {
		t, text = tagDamaged, strings.TrimPrefix(text, ErrDamaged.Error())
	}
	const patience = 2 * time.Second
	defer time.AfterFunc(patience, func() { _ = l.conn.Close() }).Stop()
	var drain sync.WaitGroup
	drain.Go(func() { _, _ = io.Copy(io.Discard, l) })
	_ = l.send(t, []byte(text))
	drain.Wait()
}

// keepingAlive runs f and sends signs of life meanwhile. The peer must be reading.
func (l *link) keepingAlive(f func() error) error {
	done := make(chan struct{})
	var sender sync.WaitGroup
	defer sender.Wait()
	defer close(done)
	sender.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(Timeout / 4):
				_ = l.send(tagAlive, nil) // the reader notices a broken connection
			}
		}
	})
	return f()
}

// explain prefers the reason why ctx ended to the broken connection that followed.
func explain(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
