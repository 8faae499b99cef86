package transfer

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"time"
)

// A session is the connections and goroutines of one end of a move. Its context
// ends with the first failure, which is its cause.
type session struct {
	ctx     context.Context
	fail    context.CancelCauseFunc
	timeout time.Duration
	workers sync.WaitGroup
}

// errOver ends a session whose move has succeeded.
var errOver = errors.New("the move is over")

func newSession(ctx context.Context, timeout time.Duration) *session {
	s := &session{timeout: cmp.Or(timeout, DefaultTimeout)}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	return s
}

// spawn runs f beside the move, which fails if f does.
func (s *session) spawn(f func() error) {
	s.workers.Go(func() {
		if err := f(); err != nil {
			s.fail(err)
		}
	})
}

// adopt makes conn part of the session, which closes it when it ends.
func (s *session) adopt(conn net.Conn) *wire {
	w := newWire(conn, s.timeout)
	s.workers.Go(func() { w.keepAlive(s.ctx) })
	s.workers.Go(func() {
		<-s.ctx.Done()
		if cause := context.Cause(s.ctx); errors.Is(cause, errOver) {
			w.close()
		} else {
			w.abort(cause)
		}
	})
	return w
}

// end stops the session, and returns the first cause of its failure if err is
// not nil.
func (s *session) end(err error) error {
	if errors.Is(err, errWrite) {
		select { // the peer may have said why it hung up
		case <-s.ctx.Done():
		case <-time.After(farewell):
		}
	}
	s.fail(cmp.Or(err, errOver))
	s.workers.Wait()
	if err == nil {
		return nil
	}
	return context.Cause(s.ctx)
}

// await receives from c unless the session fails first.
func await[T any](s *session, c <-chan T) (v T, err error) {
	select {
	case v = <-c:
		return v, nil
	case <-s.ctx.Done():
		return v, context.Cause(s.ctx)
	}
}
