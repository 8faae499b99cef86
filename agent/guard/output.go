package guard

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	// pipeBytes is what a pipe holds. Most tasks never need a buffer of that size.
	pipeBytes, firstBufferBytes = 64 << 10, 1 << 10
	// retryInterval spaces the writes to a log that refuses them.
	retryInterval = 100 * time.Millisecond
)

// An output copies what a task prints from a pipe to its log. Given the file
// itself, a task would empty it by opening /dev/stderr.
//
// It copies on a goroutine of its own, so that a slow disk delays no freeze.
type output struct {
	pipe    *os.File
	raw     syscall.RawConn // of pipe
	changed chan struct{}   // a write has failed, or the copying is over
	closed  chan struct{}

	// These belong to the goroutine that copies. The first output makes the log.
	logPath string
	log     *os.File

	mu sync.Mutex // never held across a write
	// taken counts the bytes that have left the pipe, and logged those in the log.
	taken, logged int64
	refusal       error // of the latest write
	refusedSince  time.Duration
}

// A tally says how far a log has come with the output of one process.
type tally struct {
	Printed, Logged int64
	// Refusal is why the log takes no more at present.
	Refusal string
}

// openOutput also returns the task's end of the pipe, which the caller closes.
func openOutput(task *Task) (*output, *os.File, error) {
	pipe, inlet, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	o := &output{pipe: pipe, logPath: task.LogPath(), changed: make(chan struct{}, 1), closed: make(chan struct{})}
	if o.raw, err = pipe.SyscallConn(); err == nil {
		err = task.recordPipe(pipe)
	}
	if err != nil {
		return nil, nil, errors.Join(err, pipe.Close(), inlet.Close())
	}
	go o.copy()
	return o, inlet, nil
}

// pipeName adds the boot to what /proc calls a pipe, since each boot counts afresh.
func pipeName(inProc string) string { return BootID() + " " + inProc }

// recordPipe notes the pipe's name for a sweep. That replaces the end of the process before a pause.
func (t *Task) recordPipe(pipe *os.File) error {
	info, err := pipe.Stat()
	if err != nil {
		return err
	}
	return note{Pipe: pipeName(fmt.Sprintf("pipe:[%d]", info.Sys().(*syscall.Stat_t).Ino))}.write(t.Home)
}

func (o *output) copy() {
	defer o.notify()
	defer func() { _ = o.log.Close() }() // of nil does nothing
	for buffer := make([]byte, firstBufferBytes); ; {
		n := o.take(buffer)
		if n == 0 || !o.put(buffer[:n]) {
			return
		}
		if n == len(buffer) && n < pipeBytes {
			buffer = make([]byte, pipeBytes)
		}
	}
}

// take waits for output, and returns 0 at its end. It reads and counts in one
// step, so that a tally finds each byte either in the pipe or taken.
func (o *output) take(buffer []byte) (n int) {
	_ = o.raw.Read(func(fd uintptr) bool { // fails once the pipe is closed
		o.mu.Lock()
		defer o.mu.Unlock()
		got, err := syscall.Read(int(fd), buffer)
		n = max(got, 0)
		o.taken += int64(n)
		return !errors.Is(err, syscall.EAGAIN)
	})
	return n
}

// put tries until the log has all of text, or the output is closed.
func (o *output) put(text []byte) bool {
	for {
		n, err := o.write(text)
		o.mu.Lock()
		if err != nil && (o.refusal == nil || n > 0) {
			o.refusedSince = Now()
		}
		o.logged, o.refusal, text = o.logged+int64(n), err, text[n:]
		o.mu.Unlock()
		if err == nil {
			return true
		}
		o.notify()
		select {
		case <-time.After(retryInterval):
		case <-o.closed:
			return false
		}
	}
}

func (o *output) write(text []byte) (_ int, err error) {
	if o.log == nil {
		if o.log, err = os.OpenFile(o.logPath, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
			return 0, err
		}
	}
	return o.log.Write(text)
}

func (o *output) notify() {
	select {
	case o.changed <- struct{}{}:
	default:
	}
}

// tally, like the methods below, takes nil for the output of a task that has none.
func (o *output) tally() (t tally) {
	if o == nil {
		return t
	}
	_ = o.raw.Control(func(fd uintptr) { // fails only after close
		o.mu.Lock()
		defer o.mu.Unlock()
		t.Printed, t.Logged = o.taken+unread(fd), o.logged
		if o.refusal != nil {
			t.Refusal = fmt.Sprintf("the task's output cannot be logged: %v; free space in the agent's directory", errors.Unwrap(o.refusal))
		}
	})
	return t
}

// refusedFor reports whether the log has taken nothing that it was given for so long.
func (o *output) refusedFor(d time.Duration) bool {
	if o == nil {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.refusal != nil && Now()-o.refusedSince >= d
}

func (o *output) close() {
	if o != nil {
		close(o.closed)
		_ = o.pipe.Close()
	}
}
