// Package control is the protocol between a movable worker and its agent, both
// ends of it: [Worker] is the agent's handle and [Link] the worker's.
//
// The agent listens on a Unix socket and the worker dials it, again and again
// if need be, so a worker outlives its agent and the next agent adopts it. The
// two share the worker's state and a control word. The word only counts up,
// and an odd value asks the worker to stay at a safe point. Since the request
// lives in shared memory, a pause outlasts the agent that asked for it.
//
// docs/worker-protocol.md specifies the messages.
package control

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// EnvSocket names the environment variable that gives a worker the absolute
// path of its agent's socket.
const EnvSocket = "DROVER_SOCKET"

// Version is the version of the protocol.
const Version = 1

// The verbs that start messages.
const (
	verbHello    = "hello"    // worker: VERSION SIZE ADDRESS, with its files once it has any
	verbPaused   = "paused"   // worker: WORD UNIX_NS
	verbRunning  = "running"  // worker: WORD UNIX_NS
	verbDeclined = "declined" // worker: WORD REASON
	verbState    = "state"    // agent: RESUMED, with the state and the control page
	verbWake     = "wake"     // agent: the word has changed
	verbRefuse   = "refuse"   // agent: REASON
)

// The control word's first value.
const (
	wordLoaded = 1 // the worker waits for the rest of its state
	wordFresh  = 2 // the worker runs at once
)

const (
	maxMessage = 512
	maxFiles   = 3
)

// Pausing reports whether a value of the control word asks for a pause.
func Pausing(word uint32) bool { return word&1 != 0 }

// A message is one packet: a verb, its arguments as text, and open files.
type message struct {
	verb, args string
	files      []*os.File
}

func (m message) scan(args ...any) error {
	if _, err := fmt.Sscan(m.args, args...); err != nil {
		return fmt.Errorf("malformed message %q: %w", m.verb+" "+m.args, err)
	}
	return nil
}

func send(conn *net.UnixConn, m message) error {
	var rights []byte
	if len(m.files) > 0 {
		fds := make([]int, len(m.files))
		for i, f := range m.files {
			fds[i] = int(f.Fd())
		}
		rights = unix.UnixRights(fds...)
	}
	_, _, err := conn.WriteMsgUnix([]byte(strings.TrimSpace(m.verb+" "+m.args)), rights, nil)
	return err
}

func receive(conn *net.UnixConn) (message, error) {
	text, rights := make([]byte, maxMessage), make([]byte, unix.CmsgSpace(4*maxFiles))
	n, rightsLen, _, _, err := conn.ReadMsgUnix(text, rights)
	if errors.Is(err, unix.ECONNRESET) {
		// A peer that exits with mail unread causes one reset, which overtakes
		// its last messages.
		n, rightsLen, _, _, err = conn.ReadMsgUnix(text, rights)
	}
	if err != nil {
		return message{}, err
	}
	if n == 0 {
		return message{}, io.EOF
	}
	var m message
	m.verb, m.args, _ = strings.Cut(string(text[:n]), " ")
	parts, err := unix.ParseSocketControlMessage(rights[:rightsLen])
	for _, part := range parts {
		fds, _ := unix.ParseUnixRights(&part) // other kinds of part carry no files
		for _, fd := range fds {
			m.files = append(m.files, os.NewFile(uintptr(fd), "shared with worker"))
		}
	}
	return m, err
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// atSocket calls use with an address for path. An address holds only 108
// bytes, so it reaches the socket through a descriptor of its directory.
func atSocket[T any](path string, use func(*net.UnixAddr) (T, error)) (T, error) {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		var none T
		return none, fmt.Errorf("%w: %w", errNoDirectory, err)
	}
	defer dir.Close()
	if len(path) >= len(unix.RawSockaddrUnix{}.Path) {
		path = fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path))
	}
	return use(&net.UnixAddr{Net: "unixpacket", Name: path})
}

var errNoDirectory = errors.New("cannot reach the directory of the control socket")
