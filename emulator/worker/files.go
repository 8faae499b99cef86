package worker

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
	"unsafe"
)

// errStopped ends the run of a worker that has saved its files on a stop signal.
var errStopped = errors.New("stopped")

// stateFiles is the checkpoint of a worker that stands for an unmodified program:
// its state, cut into files of equal size in the working directory. Between the
// filling and the digest only the hot set is read and written.
type stateFiles struct {
	plan
	state []byte
	each  int // bytes in a file
	stop  chan os.Signal
}

func newStateFiles(p plan, state []uint64, count int) *stateFiles {
	f := &stateFiles{plan: p, state: unsafe.Slice((*byte)(unsafe.Pointer(&state[0])), len(state)*wordBytes), stop: make(chan os.Signal, 1)}
	f.each = int(divideUp(int64(len(f.state)), int64(count)))
	signal.Notify(f.stop, syscall.SIGTERM)
	return f
}

// A direction is a way to open a file, and what to do with it.
type direction struct {
	flag int
	copy func(*os.File, []byte, int64) (int, error)
}

var (
	load = direction{os.O_RDONLY, (*os.File).ReadAt}
	save = direction{os.O_WRONLY | os.O_CREATE, (*os.File).WriteAt}
)

// copyWords loads or saves a range of the state.
func (f *stateFiles) copyWords(d direction, from, to int) error {
	for at, end := from*wordBytes, to*wordBytes; at < end; {
		file, err := os.OpenFile(fmt.Sprintf("state-%05d", at/f.each), d.flag, 0o666)
		if err != nil {
			return err
		}
		n, err := d.copy(file, f.state[at:min(end, (at/f.each+1)*f.each)], int64(at%f.each))
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		at += n
	}
	return nil
}

// copyHot loads or saves all that steps change.
func (f *stateFiles) copyHot(d direction) error {
	for from, to := range f.spans(headerWords, f.hot) {
		if err := f.copyWords(d, from, to); err != nil {
			return err
		}
	}
	return f.copyWords(d, 0, headerWords)
}

// stopped waits for up to d, and reports whether the stop signal has come.
func (f *stateFiles) stopped(d time.Duration) bool {
	if d <= 0 {
		return len(f.stop) > 0
	}
	select {
	case <-f.stop:
		return true
	case <-time.After(d):
		return false
	}
}
