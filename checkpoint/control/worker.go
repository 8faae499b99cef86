package control

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// ErrExited is returned once the worker's process has ended.
var ErrExited = errors.New("the worker has exited")

// A Worker is the agent's handle on the worker of one task. Its life is one of
//
//	first start:       Listen, start the process, Start
//	move or recovery:  Listen, start the process, Load, Resume
//	adoption:          Listen, Status, then Start or Resume if it should run
//
// followed by any number of Pause and Resume, and Close. Calls wait for the
// worker as long as their context allows. A process that ends before it opens
// its state never connects, so cancel the context or call Close when the task
// ends. A Worker is safe for concurrent use, but pauses do not nest: let one
// move or checkpoint use it at a time.
type Worker struct {
	path     string
	listener *net.UnixListener

	mu         sync.Mutex
	changed    chan struct{} // closed and replaced when a field below changes
	err        error
	conn       *net.UnixConn
	memory     Memory // Size is set by the first hello, the rest along with page
	page       []byte
	files      []*os.File
	offered    bool   // a state has been sent
	reported   uint32 // the word that the worker last obeyed
	reportedAt time.Time
	declined   uint32 // the word that the worker last declined
	excuse     string
}

// Status is what a worker is doing.
type Status int

// The statuses of a worker.
const (
	Waiting Status = iota // it has asked for a state and has none
	Loaded                // it was given a state by Load, perhaps not yet whole, and has never run
	Running
	Paused // it is at a safe point, or will stop at its next
)

// Status waits until the worker has connected and says what it is doing.
func (w *Worker) Status(ctx context.Context) (Status, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.awaitHello(ctx); err != nil || w.page == nil {
		return Waiting, err
	}
	switch word := wordOf(w.page).Load(); {
	case word == wordLoaded:
		return Loaded, nil
	case Pausing(word):
		return Paused, nil
	}
	return Running, nil
}

// Start waits until the worker asks for its state and lets it run on zeroed
// memory. It does nothing to a worker that has a state already.
func (w *Worker) Start(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.awaitHello(ctx); err != nil || w.offered || w.page != nil {
		return err
	}
	memory, err := NewMemory(w.memory.Size)
	if err != nil {
		return w.turnAway(err)
	}
	defer memory.File.Close()
	return w.offer(memory, wordFresh)
}

// Load gives the worker the state of an earlier run, and returns when the
// worker has mapped it and waits for Resume. Until then the caller may go on
// filling memory. The caller still has to close memory.File.
func (w *Worker) Load(ctx context.Context, memory Memory) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.awaitHello(ctx); err != nil {
		return err
	}
	if w.offered || w.page != nil {
		return errors.New("the worker has a state already")
	}
	if w.memory.Size != memory.Size {
		return w.turnAway(fmt.Errorf("the worker asks for %d bytes of state but its saved state has %d; it must ask for the same size on every host",
			w.memory.Size, memory.Size))
	}
	if err := w.offer(memory, wordLoaded); err != nil {
		return err
	}
	return w.await(ctx, "map its state", func() bool { return w.reported == wordLoaded })
}

func (w *Worker) turnAway(reason error) error {
	refuse(w.conn, reason)
	w.fail(reason)
	return reason
}

func (w *Worker) offer(memory Memory, word uint32) error {
	page, err := NewMemory(PageSize)
	if err != nil {
		return w.turnAway(err)
	}
	defer page.File.Close()
	if _, err := page.File.WriteAt(binary.NativeEndian.AppendUint32(nil, word), 0); err != nil {
		return w.turnAway(err)
	}
	resumed := "0"
	if word == wordLoaded {
		resumed = "1"
	}
	w.offered = true
	if err := send(w.conn, message{verbState, resumed, []*os.File{memory.File, page.File}}); err != nil {
		return fmt.Errorf("%w: %w", ErrExited, err)
	}
	return nil
}

// Memory waits until the worker has a state and returns it. Its files stay
// open until Close.
func (w *Worker) Memory(ctx context.Context) (Memory, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.awaitState(ctx)
	return w.memory, err
}

// Pause stops the worker at its next safe point and returns the time of its
// last step, by the worker's own reading of the wall clock. The worker stays
// paused until Resume, whatever becomes of this process. After an error the
// request is withdrawn and the worker runs on.
func (w *Worker) Pause(ctx context.Context) (lastStep time.Time, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.awaitState(ctx); err != nil {
		return time.Time{}, err
	}
	word, asked := w.request(true)
	err = w.await(ctx, "reach a safe point", func() bool { return w.reported == word || w.declined == word })
	if err == nil && w.reported != word {
		err = fmt.Errorf("the worker cannot pause: %s", w.excuse)
	}
	if err != nil {
		if asked && w.page != nil {
			w.request(false)
		}
		return time.Time{}, err
	}
	return w.reportedAt, nil
}

// Resume lets a paused or loaded worker run, and returns the time of its first
// step. An error means that the worker has taken no step. The time is zero if
// the worker was not paused, or was released but ctx ended before it answered.
func (w *Worker) Resume(ctx context.Context) (firstStep time.Time, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.awaitState(ctx); err != nil {
		return time.Time{}, err
	}
	word, asked := w.request(false)
	if !asked || w.reported != word-1 {
		return time.Time{}, nil
	}
	// A worker reports before it steps, so one that exits in silence never ran.
	err = w.await(ctx, "resume", func() bool { return w.reported != word-1 })
	switch {
	case w.reported == word:
		return w.reportedAt, nil
	case errors.Is(err, ErrExited):
		return time.Time{}, err
	}
	return time.Time{}, nil
}

// Throttle slows the worker to about a sixteenth of its speed by holding it at
// safe points, each time briefly. It returns when ctx ends, with the worker
// running.
func (w *Worker) Throttle(ctx context.Context) {
	const run, hold = 2 * time.Millisecond, 30 * time.Millisecond
	for ctx.Err() == nil {
		if _, err := w.Pause(ctx); err != nil {
			return
		}
		sleep(ctx, hold)
		if _, err := w.Resume(ctx); err != nil {
			return
		}
		sleep(ctx, run)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// request makes the control word ask for a pause or for running. It returns
// the word, and whether it had to change.
func (w *Worker) request(pause bool) (word uint32, changed bool) {
	if word = wordOf(w.page).Load(); Pausing(word) == pause {
		return word, false
	}
	word = wordOf(w.page).Add(1)
	// A full socket means that the worker has wake-ups enough, so do not wait
	// for room. If the worker is gone, serve sees that.
	if raw, err := w.conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.Write(int(fd), []byte(verbWake)) })
	}
	return word, true
}

func (w *Worker) awaitHello(ctx context.Context) error {
	return w.await(ctx, "open its state", func() bool { return w.memory.Size > 0 })
}

func (w *Worker) awaitState(ctx context.Context) error {
	return w.await(ctx, "open its state", func() bool { return w.page != nil })
}

// await gives up w.mu until done is true, the worker is lost or ctx ends.
func (w *Worker) await(ctx context.Context, goal string, done func() bool) error {
	for w.err == nil && !done() {
		if ctx.Err() != nil {
			return fmt.Errorf("the worker did not %s: %w", goal, context.Cause(ctx))
		}
		changed := w.changed
		w.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		w.mu.Lock()
	}
	return w.err
}
