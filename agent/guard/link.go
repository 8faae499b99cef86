package guard

import (
	"context"
	"encoding/gob"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"
)

// greetingTimeout is how long a guard may keep a new agent waiting before it is
// taken for dead.
const greetingTimeout = 30 * time.Second

// A link is an agent's connection to one guard.
type link struct {
	pool     *Pool
	socket   string
	conn     net.Conn
	statuses *gob.Decoder
	child    *exec.Cmd // nil for an adopted guard
	process  atomic.Pointer[Process]
	restedAt time.Time // guarded by pool.mu

	life   context.Context
	hangUp context.CancelFunc

	renewed chan struct{}
	calls   chan call
	open    chan chan status // where the answers go, oldest first
	closed  chan struct{}    // the link is down and its Process dealt with
}

type call struct {
	request
	answer chan status
}

func newLink(pool *Pool, socket string, conn net.Conn) *link {
	l := &link{
		pool: pool, socket: socket, conn: conn, statuses: gob.NewDecoder(conn),
		renewed: make(chan struct{}, 1), calls: make(chan call),
		open: make(chan chan status, 16), closed: make(chan struct{}),
	}
	l.life, l.hangUp = context.WithCancel(pool.life)
	context.AfterFunc(l.life, func() { _ = conn.Close() })
	return l
}

func (l *link) greeting() (hello status, err error) {
	defer time.AfterFunc(greetingTimeout, l.hangUp).Stop()
	err = l.statuses.Decode(&hello)
	return hello, err
}

func (l *link) run() {
	go l.write()
	l.pool.workers.Go(l.read)
}

// write has a goroutine of its own, so that a guard that hangs holds up no other.
func (l *link) write() {
	for requests := gob.NewEncoder(l.conn); ; {
		var c call
		select {
		case <-l.renewed:
		case c = <-l.calls:
			select {
			case l.open <- c.answer:
			case <-l.life.Done():
			}
		case <-l.life.Done():
			return
		}
		c.Lease = l.pool.Lease()
		if requests.Encode(c.request) != nil {
			return // read fails too, after it has had what the guard last said
		}
	}
}

func (l *link) read() {
	for {
		var s status
		if l.statuses.Decode(&s) != nil {
			break
		}
		if process := l.process.Load(); process != nil && s.Home == process.task.Home {
			process.update(s)
			if s.End != nil {
				l.pool.rest(l) // first, so that the next task finds this guard
				process.finish(*s.End)
			}
		}
		if s.Answer {
			<-l.open <- s
		}
	}
	l.hangUp()
	l.pool.forget(l)
	l.bury()
	close(l.closed)
}

// bury clears up after a guard that has died or was let go.
func (l *link) bury() {
	process := l.process.Load()
	if process != nil && l.pool.life.Err() != nil {
		if l.child != nil {
			go l.child.Wait() //nolint:errcheck // It stays with its task, for the next agent.
		}
		return
	}
	if l.child != nil {
		_ = l.child.Process.Kill()
		_ = l.child.Wait()
	}
	_ = os.Remove(filepath.Join(l.pool.dir.Name(), l.socket))
	if process != nil {
		process.finish(Recover(process.task))
	}
}

// call returns once the guard has carried out a request, or has died.
func (l *link) call(ctx context.Context, req request) error {
	answer := make(chan status, 1)
	for calls := l.calls; ; calls = nil {
		select {
		case calls <- call{req, answer}:
		case s := <-answer:
			if s.NoLease {
				return ErrNoLease
			}
			return nil
		case <-l.closed:
			if l.pool.life.Err() != nil {
				return ErrClosed
			}
			if process := l.process.Load(); process != nil && req.Task == process.task {
				// The guard may have died before it was given this task.
				process.finish(End{Cause: Lost, Error: "its guard process died"})
			}
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
