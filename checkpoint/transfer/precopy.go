package transfer

import (
	"context"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/checkpoint/pages"
)

const (
	maxRounds = 10
	// budget is how many times the state may be sent before the pause. The pause
	// sends it at most once more, so with framing the sum stays under three.
	budget = 1.95
	// fewPages are not worth another round.
	fewPages = 16
	// shortPause is a pause that is not worth slowing the worker to avoid.
	shortPause = 20 * time.Millisecond
	// slowLink is the rate in bytes per second below which finding the changed
	// bytes of a page is quicker than sending it.
	slowLink = 400e6
	// staleDir is the age at which a copy of the directory is refreshed before
	// the pause, up to maxDirPasses times.
	staleDir     = 20 * time.Millisecond
	maxDirPasses = 4

	// pagesPerStream is how much state it takes to pay for another handshake.
	pagesPerStream = 4 << 20 / pages.Size
	// pagesPerShare is how much of a round it takes to wake another stream.
	pagesPerShare = 2 << 20 / pages.Size
)

func streamsFor(pending int) int {
	return max(1, min(pending/pagesPerStream, max(2, runtime.GOMAXPROCS(0)), maxStreams))
}

// A round is one pass over the memory or the directory.
type round struct {
	start time.Time
	took  time.Duration
	pages int
	bytes int64
}

// precopy sends state while the task runs, until the destination is ready and
// another round would not shorten the pause.
func (s *sender) precopy() error {
	if s.tracker != nil {
		return s.precopyMemory()
	}
	if s.dir != nil {
		if err := s.syncDir(); err != nil {
			return err
		}
	}
	return s.catchUp()
}

// catchUp waits for the destination to be ready and refreshes its directory.
func (s *sender) catchUp() error {
	if _, err := await(s.session, s.ready); err != nil || s.dir == nil {
		return err
	}
	for pass := range maxDirPasses {
		before := s.lastDir
		if time.Since(before.start) < staleDir {
			break
		}
		if err := s.sendDir(); err != nil {
			return err
		}
		if err := s.syncDir(); err != nil {
			return err
		}
		if pass == 0 && s.tracker == nil {
			s.figures.DirtyRate = float64(s.lastDir.bytes) / s.lastDir.start.Sub(before.start).Seconds()
		}
		if s.lastDir.bytes <= fewPages*pages.Size || !shrinks(s.lastDir.bytes, before.bytes) {
			break
		}
	}
	return nil
}

func shrinks[N int | int64](now, before N) bool { return now < before*3/4 }

// syncDir waits until the latest pass of the directory is applied.
func (s *sender) syncDir() error {
	if err := s.sync(s.streams[0]); err != nil {
		return err
	}
	s.lastDir.took = time.Since(s.lastDir.start)
	if s.tracker == nil {
		s.count(s.lastDir)
	}
	return nil
}

func (s *sender) sync(st *stream) error {
	if err := st.send(tagSync, nil); err != nil {
		return err
	}
	_, err := await(s.session, st.synced)
	return err
}

func (s *sender) count(r round) {
	s.figures.Rounds++
	if r.bytes > s.largest {
		s.largest, s.figures.LinkRate = r.bytes, float64(r.bytes)/r.took.Seconds()
	}
}

func (s *sender) precopyMemory() error {
	var throttle sync.WaitGroup
	defer throttle.Wait()
	throttleCtx, stopThrottle := context.WithCancel(s.ctx)
	defer stopThrottle()

	allowance := max(s.tracker.Pending(), int(budget*float64(s.Memory.Size()/pages.Size)))
	for n := 1; ; n++ {
		// The barrier after each round keeps an old version of a page on one
		// stream from overtaking a new one on another.
		r, err := s.sendPages(s.tracker.Take(allowance), s.sync)
		if err != nil {
			return err
		}
		s.count(r)
		allowance -= r.pages
		if n == 1 {
			if err := s.catchUp(); err != nil {
				return err
			}
		}
		if err := s.tracker.Scan(); err != nil {
			return err
		}
		left, since := s.tracker.Pending(), s.scanned
		s.scanned = time.Now()
		if !s.figures.Throttled {
			s.figures.DirtyRate = max(s.figures.DirtyRate, float64(left*pages.Size)/s.scanned.Sub(since).Seconds())
		}
		if left <= fewPages || allowance == 0 || n == maxRounds {
			return nil
		}
		long := r.took/time.Duration(max(r.pages, 1))*time.Duration(left) > shortPause
		if long && s.figures.LinkRate < slowLink {
			s.tracker.Remember()
		}
		if shrinks(left, r.pages) {
			continue
		}
		if !long || s.figures.Throttled || s.Throttle == nil {
			return nil
		}
		s.figures.Throttled = true
		throttle.Go(func() { s.Throttle(throttleCtx) })
	}
}

// sendPages sends pages over as many streams as they are worth, and calls finish
// on each of those.
func (s *sender) sendPages(runs []pages.Run, finish func(*stream) error) (round, error) {
	r := round{start: time.Now()}
	for _, run := range runs {
		r.pages += run.Count
	}
	shares := pages.Split(runs, pages.BlockPages)
	var taken, sent atomic.Int64
	next := func(yield func([]pages.Run) bool) {
		for i := taken.Add(1) - 1; i < int64(len(shares)) && yield(shares[i]); i = taken.Add(1) - 1 {
		}
	}
	used := max(1, min(len(s.streams), r.pages/pagesPerShare))
	s.batches += int64(used - 1)
	err := s.onStreams(used, func(i int) error {
		st := s.streams[i]
		err := st.queue(tagPages, nil, func(w io.Writer) error {
			n, err := st.encoder.EncodeAll(w, next)
			sent.Add(n)
			return err
		})
		if err != nil {
			return err
		}
		return finish(st)
	})
	r.bytes, r.took = sent.Load(), time.Since(r.start)
	s.figures.SentBytes += r.bytes
	return r, err
}

// onStreams calls f for the first n streams at once.
func (s *sender) onStreams(n int, f func(i int) error) error {
	if n == 1 {
		return f(0)
	}
	var group errgroup.Group
	for i := range n {
		group.Go(func() error { return f(i) })
	}
	return group.Wait()
}
