package pages

import (
	"cmp"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// onEveryCore calls f for each number below n, or until f fails. The numbers are
// handed out one by one, so that a core that is busy or slow to wake holds up nothing.
func onEveryCore(n int, f func(i int) error) error {
	var taken atomic.Int64
	work := func() error {
		for i := int(taken.Add(1) - 1); i < n; i = int(taken.Add(1) - 1) {
			if err := f(i); err != nil {
				return err
			}
		}
		return nil
	}
	var helpers errgroup.Group
	for range min(runtime.GOMAXPROCS(0), n) - 1 {
		helpers.Go(work)
	}
	return cmp.Or(work(), helpers.Wait())
}
