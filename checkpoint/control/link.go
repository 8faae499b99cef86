package control

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxRedialDelay bounds how long a worker takes to find a new agent.
const maxRedialDelay = 100 * time.Millisecond

// A Link is the worker's end of the protocol. It lasts as long as the process.
// Programs use it through package checkpoint.
type Link struct {
	// State is the shared state.
	State []byte
	// Resumed says that State comes from an earlier run.
	Resumed bool
	// Word is the control word. Call Hold whenever [Pausing] is true of it.
	Word *atomic.Uint32

	path  string
	size  int
	files []*os.File // state, control page and, if there is one, pagemap

	mu     sync.Mutex
	conn   *net.UnixConn
	report message // the latest, which is repeated to a new agent
	woken  chan struct{}
}

// Dial asks the agent that listens at path for a state of the given size. It
// waits for as long as no agent is there. The state may still be arriving:
// call Hold before touching it.
func Dial(path string, size int) (*Link, error) {
	l := &Link{path: path, size: size, woken: make(chan struct{})}
	for {
		if err := l.connect(); err != nil {
			return nil, err
		}
		m, err := receive(l.conn)
		if err != nil {
			continue // the agent is gone; wait for the next
		}
		if err := l.attach(m); err != nil {
			closeAll(m.files)
			_ = l.conn.Close()
			return nil, err
		}
		l.greet()
		go l.listen()
		return l, nil
	}
}

// attach maps what the agent's first message brings.
func (l *Link) attach(m message) error {
	if m.verb == verbRefuse {
		return errors.New(m.args)
	}
	if m.verb != verbState || len(m.files) != 2 {
		return fmt.Errorf("the agent sent %q with %d files in place of the state", m.verb, len(m.files))
	}
	if err := m.scan(&l.Resumed); err != nil {
		return err
	}
	page, err := mapShared(m.files[1], PageSize)
	if err != nil {
		return err
	}
	if l.State, err = mapShared(m.files[0], l.size); err != nil {
		_ = unix.Munmap(page)
		return err
	}
	l.Word, l.files = wordOf(page), m.files
	if pagemap := trackWrites(l.State); pagemap != nil {
		l.files = append(l.files, pagemap)
	}
	return nil
}

// connect replaces the connection with one to the next agent that listens.
func (l *Link) connect() error {
	if l.conn != nil {
		_ = l.conn.Close()
	}
	for delay := time.Millisecond; ; delay = min(2*delay, maxRedialDelay) {
		conn, err := atSocket(l.path, func(a *net.UnixAddr) (*net.UnixConn, error) {
			return net.DialUnix(a.Net, nil, a)
		})
		if err == nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.conn = conn
			l.greet()
			return nil
		}
		absent := !errors.Is(err, errNoDirectory) && (errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ECONNREFUSED))
		if !absent && l.State == nil {
			return fmt.Errorf("%w; unset %s to run outside drover", err, EnvSocket)
		}
		time.Sleep(delay)
	}
}

// greet tells the agent all that it needs to adopt this worker. Here and in
// tell a failed send needs no handling: listen sees the connection end.
func (l *Link) greet() {
	_ = send(l.conn, message{verbHello, fmt.Sprint(Version, l.size, addressOf(l.State)), l.files})
	if l.report.verb != "" {
		_ = send(l.conn, l.report)
	}
}

func (l *Link) tell(verb string, word uint32, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.report = message{verb: verb, args: fmt.Sprint(word, at.UnixNano())}
	_ = send(l.conn, l.report)
}

// listen passes on wake-ups, and finds the next agent when one goes away.
func (l *Link) listen() {
	for {
		m, err := receive(l.conn)
		l.mu.Lock()
		close(l.woken) // also on an error: an agent may die between word and wake
		l.woken = make(chan struct{})
		l.mu.Unlock()
		if m.verb == verbRefuse {
			time.Sleep(maxRedialDelay)
		}
		if err != nil {
			_ = l.connect() // never gives up once there is a state
		}
	}
}

// Woken returns a channel that is closed when Word may have changed. Take the
// channel first and read Word second.
func (l *Link) Woken() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.woken
}

// Hold tells the agent that the worker took its last step at the given time
// and is at a safe point. It returns when an agent lets the worker run.
func (l *Link) Hold(lastStep time.Time) {
	var reported uint32
	for {
		woken, word := l.Woken(), l.Word.Load()
		if !Pausing(word) {
			if reported != 0 {
				l.tell(verbRunning, word, time.Now())
			}
			return
		}
		if word != reported {
			l.tell(verbPaused, word, lastStep)
			reported = word
		}
		<-woken
	}
}

// Decline tells the agent that the worker cannot make its state consistent for
// the pause that word asks for, and runs on.
func (l *Link) Decline(word uint32, reason error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = send(l.conn, message{verb: verbDeclined, args: fmt.Sprintf("%d %v", word, reason)})
}

func addressOf(b []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }
