// Package checkpoint makes a program movable: drover can carry it from host to
// host while it runs, and resume it after a crash.
//
// The program keeps all that it needs to continue in one block of memory, and
// says when that block is consistent:
//
//	w, err := checkpoint.Open(64 << 20)
//	if err != nil {
//		log.Fatal(err)
//	}
//	state := w.Bytes()
//	for !done(state) {
//		step(state)
//		w.Safepoint()
//	}
//
// After a move the program starts again from main on the new host, and Open
// returns the state as it was at a safe point. Only the state and the task's
// directory move: variables, open files and unflushed buffers do not. Outside
// drover the same program runs on plain memory.
package checkpoint

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// A Worker holds a program's movable state. It lasts as long as the process.
type Worker struct {
	word    *atomic.Uint32 // odd while the agent wants a pause
	state   []byte
	resumed bool
	agent   agent
	paused  atomic.Int64 // nanoseconds, in all
	others  sync.WaitGroup

	mu       sync.Mutex // held throughout a pause
	onPause  []func() error
	declined uint32 // the last value of word for which one of them failed
	members  int    // goroutines that may touch the state
	arrived  int    // those of them that wait at a safe point
	released chan struct{}
}

// agent is what a Worker needs of control.Link, which not every system has.
type agent interface {
	Hold(lastStep time.Time)
	Decline(word uint32, reason error)
	Woken() <-chan struct{}
}

// Open returns the program's state of size bytes: zeroed on the first start,
// and as it was left after a move or a crash. Call it once, with the same size
// on every host. Pages that are never written cost nothing.
//
// On the destination of a move the program is started early and waits in Open
// while the source still runs. So do slow preparation, such as reading inputs,
// before Open, and open or change output files only after it.
func Open(size int) (*Worker, error) {
	if size <= 0 {
		return nil, fmt.Errorf("checkpoint: the size of the state must be positive, not %d", size)
	}
	w := &Worker{word: new(atomic.Uint32), members: 1, released: make(chan struct{})}
	if err := w.attach(size); err != nil {
		return nil, fmt.Errorf("checkpoint: %w", err)
	}
	return w, nil
}

// Bytes returns the state, aligned for any Go type. It must hold no pointers,
// since it lies at another address after a move.
func (w *Worker) Bytes() []byte { return w.state }

// Resumed reports whether the state comes from an earlier run.
func (w *Worker) Resumed() bool { return w.resumed }

// Safepoint declares that the state and the task's files are consistent. A
// move or a checkpoint can happen only here, and in Sleep and Wait. When none
// is due it costs one atomic load.
func (w *Worker) Safepoint() {
	if w.pausing() {
		w.arrive()
	}
}

func (w *Worker) pausing() bool { return w.word.Load()&1 != 0 }

// Paused returns how long this process has been held at safe points in all.
func (w *Worker) Paused() time.Duration { return time.Duration(w.paused.Load()) }

// OnPause adds a function to call at each safe point where the worker really
// stops, before the state is taken: the place to flush a buffered file or to
// write down a clock. Its time adds to the pause. If it fails, so does the move
// or checkpoint, and the program runs on. It must not call w's methods other
// than Bytes, Resumed and Paused.
func (w *Worker) OnPause(f func() error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.onPause = append(w.onPause, f)
}

// Sleep idles for d as one long safe point, so that a move need not wait for
// the nap to end. Time spent paused is added to the nap, and returned.
func (w *Worker) Sleep(d time.Duration) (paused time.Duration) {
	// The runtime's timers can be a millisecond late, so a short sleep is taken
	// in system calls, each brief enough not to hold up a pause.
	const shortSleep, shortNap = 2 * time.Millisecond, 250 * time.Microsecond
	start, before := time.Now(), w.Paused()
	for {
		var woken <-chan struct{}
		if w.agent != nil {
			woken = w.agent.Woken()
		}
		w.Safepoint()
		paused = w.Paused() - before
		switch left := d + paused - time.Since(start); {
		case left <= 0:
			return paused
		case left <= shortSleep:
			nap(min(left, shortNap))
		default:
			select {
			case <-woken:
			case <-time.After(left):
			}
		}
	}
}

// plainMemory allocates whole words, since a small byte slice may be unaligned.
func plainMemory(size int) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&make([]uint64, (size+7)/8)[0])), size)
}
