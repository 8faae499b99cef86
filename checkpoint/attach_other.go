//go:build !linux

package checkpoint

import "time"

// attach uses plain memory, since agents run only on Linux.
func (w *Worker) attach(size int) error {
	w.state = plainMemory(size)
	return nil
}

func nap(d time.Duration) { time.Sleep(d) }
