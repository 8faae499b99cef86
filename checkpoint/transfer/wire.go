package transfer

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"
)

// Version is the version of the stream.
//
// Each connection carries messages both ways: a tag, a little-endian u16 length
// and a body. A pass of the directory or a batch of pages follows its message
// directly. The first connection carries everything, the others only pages.
const Version = 1

type tag byte

// Messages of the source. A connection starts with tagOffer or tagJoin, whose
// body starts with the version.
const (
	tagOffer   tag = 'O' // version u64, bytes of memory u64, has a directory u64, then the blocks in use
	tagJoin    tag = 'J' // version u64
	tagFiles   tag = 'F'
	tagPages   tag = 'P'
	tagSync    tag = 'S' // asks for tagSynced once all before it is applied
	tagPhase   tag = 'H' // the phase u64
	tagLast    tag = 'L' // batches sent on other connections u64, then the note
	tagFigures tag = 'G' // JSON
)

// Messages of the destination.
const (
	tagSynced  tag = 's'
	tagReady   tag = 'r' // the task is prepared
	tagResumed tag = 'd' // time of its first step u64
)

// Messages of both.
const (
	tagAlive  tag = '.'
	tagFailed tag = '!' // the reason
)

const (
	maxStreams = 8
	maxBody    = 1<<16 - 1
	bulk       = 16 << 10 // a longer write takes several TLS records
	// farewell bounds the wait for a peer when the move is already decided.
	farewell = time.Second
)

// errWrite marks a failed write, whose cause the reading side will learn.
var errWrite = errors.New("write to the peer")

// errPeer marks a failure that the peer reported.
var errPeer = errors.New("the peer gave up")

// A wire is one connection. Reading from it fails when the peer falls silent.
// Writing needs no deadline, since every wire is being read.
type wire struct {
	conn    net.Conn
	beneath net.Conn // conn without its TLS
	timeout time.Duration
	in      *bufio.Reader
	body    []byte

	mu  sync.Mutex // held for a whole message and what follows it
	out *bufio.Writer
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

type writeFunc func([]byte) (int, error)

func (f writeFunc) Write(p []byte) (int, error) { return f(p) }

func newWire(conn net.Conn, timeout time.Duration) *wire {
	w := &wire{conn: conn, beneath: conn, timeout: timeout}
	if secure, ok := conn.(*tls.Conn); ok {
		w.beneath = secure.NetConn()
	}
	w.in, w.out = bufio.NewReader(readFunc(w.read)), bufio.NewWriter(writeFunc(w.write))
	return w
}

func (w *wire) read(p []byte) (int, error) {
	_ = w.conn.SetReadDeadline(time.Now().Add(w.timeout)) // fails only if the read will too
	n, err := w.conn.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the peer was silent for %v: %w", w.timeout, os.ErrDeadlineExceeded)
	}
	return n, err
}

func (w *wire) write(p []byte) (n int, err error) {
	if batch, ok := w.beneath.(*batched); ok && len(p) > bulk {
		batch.hold()
		n, err = w.conn.Write(p)
		err = cmp.Or(err, batch.release())
	} else {
		n, err = w.conn.Write(p)
	}
	if err != nil {
		err = fmt.Errorf("%w: %w", errWrite, err)
	}
	return n, err
}

// next returns the next message that is neither a sign of life nor a failure.
// The body is valid until the next call.
func (w *wire) next() (tag, []byte, error) {
	for {
		header, err := w.in.Peek(3)
		if errors.Is(err, io.EOF) {
			return 0, nil, fmt.Errorf("the peer hung up: %w", io.ErrUnexpectedEOF)
		} else if err != nil {
			return 0, nil, err
		}
		t, n := tag(header[0]), 3+int(binary.LittleEndian.Uint16(header[1:]))
		w.body = slices.Grow(w.body[:0], n)[:n]
		if _, err := io.ReadFull(w.in, w.body); err != nil {
			return 0, nil, err
		}
		switch t {
		case tagAlive:
		case tagFailed:
			return 0, nil, fmt.Errorf("%w: %s", errPeer, w.body[3:])
		default:
			return t, w.body[3:], nil
		}
	}
}

// queue buffers a message, and then whatever follow writes, if it is not nil.
func (w *wire) queue(t tag, body []byte, follow func(io.Writer) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	header := binary.LittleEndian.AppendUint16(append(w.out.AvailableBuffer(), byte(t)), uint16(len(body)))
	if _, err := w.out.Write(append(header, body...)); err != nil || follow == nil {
		return err
	}
	return follow(w.out)
}

func (w *wire) flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.out.Flush()
}

// send writes a message, and all that is queued, at once.
func (w *wire) send(t tag, body []byte) error {
	if err := w.queue(t, body, nil); err != nil {
		return err
	}
	return w.flush()
}

// keepAlive sends signs of life until ctx ends.
func (w *wire) keepAlive(ctx context.Context) {
	ticker := time.NewTicker(w.timeout / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			_ = w.send(tagAlive, nil) // the reader notices a broken connection
		}
	}
}

// abort tells the peer why the move failed, if it is listening, and hangs up.
func (w *wire) abort(reason error) {
	_ = w.conn.SetWriteDeadline(time.Now().Add(farewell / 10))
	if !errors.Is(reason, errPeer) {
		text := reason.Error()
		_ = w.send(tagFailed, []byte(text[:min(len(text), maxBody)]))
	}
	w.close()
}

// close hangs up beneath TLS, whose own goodbye can block for seconds.
func (w *wire) close() {
	_ = w.beneath.Close()
	_ = w.conn.Close()
}

func numbers(values ...int64) []byte {
	body := make([]byte, 0, 8*len(values))
	for _, v := range values {
		body = binary.LittleEndian.AppendUint64(body, uint64(v))
	}
	return body
}

// scanNumbers reads the numbers at the start of body and returns the rest.
func scanNumbers(body []byte, values ...*int64) ([]byte, error) {
	if len(body) < 8*len(values) {
		return nil, errors.New("the peer sent a message that is too short")
	}
	for _, v := range values {
		*v, body = int64(binary.LittleEndian.Uint64(body)), body[8:]
	}
	return body, nil
}

func unexpected(t tag) error { return fmt.Errorf("the peer sent message %q out of turn", byte(t)) }
