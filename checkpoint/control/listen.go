package control

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Listen creates the socket for one task's worker, in place of any that an
// earlier agent left. Start the worker afterwards with path in [EnvSocket]; a
// worker that is already running connects by itself within 100 ms. The path
// may be of any length. Keep it outside the task's directory, and where only
// the agent's user can reach it.
func Listen(path string) (*Worker, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := atSocket(path, func(a *net.UnixAddr) (*net.UnixListener, error) {
		return net.ListenUnix(a.Net, a)
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // its address may name a descriptor that is closed by now
	w := &Worker{path: path, listener: listener, changed: make(chan struct{})}
	go w.accept()
	return w, nil
}

// Close releases the socket and the worker's memory, and fails the calls that
// are waiting. It leaves the worker as it is, running or paused.
func (w *Worker) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.listener.Close(); err != nil {
		return err
	}
	w.fail(net.ErrClosed)
	if w.conn != nil {
		_ = w.conn.Close()
	}
	if w.page != nil {
		_ = unix.Munmap(w.page)
		w.page = nil
	}
	closeAll(w.files)
	return os.Remove(w.path)
}

// accept serves the first process that connects and turns away the others.
func (w *Worker) accept() {
	for {
		conn, err := w.listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(maxRedialDelay) // out of descriptors, for now
			continue
		}
		w.mu.Lock()
		switch {
		case errors.Is(w.err, net.ErrClosed):
			_ = conn.Close()
		case w.conn != nil:
			refuse(conn, errors.New("this task has opened its state already; a task has one state, in one process"))
		default:
			w.conn = conn
			go w.serve(conn)
		}
		w.mu.Unlock()
	}
}

func refuse(conn *net.UnixConn, reason error) {
	_ = send(conn, message{verb: verbRefuse, args: reason.Error()})
	_ = conn.Close()
}

func (w *Worker) serve(conn *net.UnixConn) {
	for {
		m, err := receive(conn)
		w.mu.Lock()
		if err != nil || w.err != nil {
			err = ErrExited
		} else if err = w.handle(&m); err != nil {
			refuse(conn, err)
		}
		closeAll(m.files)
		w.fail(err)
		w.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// fail wakes the waiting calls and, unless err is nil, ends the conversation.
func (w *Worker) fail(err error) {
	if w.err == nil || errors.Is(err, net.ErrClosed) {
		w.err = err
	}
	close(w.changed)
	w.changed = make(chan struct{})
}

// handle records a message, and takes out of it the files that it keeps.
func (w *Worker) handle(m *message) error {
	switch m.verb {
	case verbHello:
		return w.handleHello(m)
	case verbPaused, verbRunning:
		var word uint32
		var ns int64
		if err := m.scan(&word, &ns); err != nil {
			return err
		}
		w.reported, w.reportedAt = word, time.Unix(0, ns)
		return nil
	case verbDeclined:
		_, w.excuse, _ = strings.Cut(m.args, " ")
		return m.scan(&w.declined)
	default:
		return fmt.Errorf("the worker sent the unknown message %q", m.verb)
	}
}

func (w *Worker) handleHello(m *message) error {
	var version int
	var memory Memory
	if err := m.scan(&version); err == nil && version != Version {
		return fmt.Errorf("the worker speaks protocol version %d and this agent %d; use the same release for both", version, Version)
	}
	if err := m.scan(&version, &memory.Size, &memory.Address); err != nil {
		return err
	}
	switch {
	case memory.Size <= 0 || memory.Size > MaxSize:
		return fmt.Errorf("the worker asks for %d bytes of state, which is not between 1 byte and 1 TiB", memory.Size)
	case w.page != nil || len(m.files) == 1:
		return errors.New("the worker sent an unexpected hello")
	case len(m.files) == 0:
		w.memory = memory
		return nil
	case len(m.files) > 2:
		memory.Pagemap = m.files[2]
	}
	memory.File = m.files[0]
	if err := checkLength(memory.File, int64(memory.Pages())*PageSize); err != nil {
		return err
	}
	page, err := mapShared(m.files[1], PageSize)
	if err != nil {
		return err
	}
	w.memory, w.page, w.files, m.files = memory, page, m.files, nil
	return nil
}
