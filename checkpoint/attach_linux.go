package checkpoint

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/checkpoint/control"
)

// attach gets the state from the agent, if there is one.
func (w *Worker) attach(size int) error {
	path := os.Getenv(control.EnvSocket)
	if path == "" {
		w.state = plainMemory(size)
		return nil
	}
	link, err := control.Dial(path, size)
	if err != nil {
		return err
	}
	w.word, w.state, w.resumed, w.agent = link.Word, link.State, link.Resumed, link
	if w.resumed {
		link.Hold(time.Now())
	}
	return nil
}

// nap sleeps for up to d, more exactly than time.Sleep.
func nap(d time.Duration) {
	span := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&span, nil) // the caller looks at the clock again
}
