package worker

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"
	"unsafe"

	"github.com/drover-sched/drover/checkpoint"
)

// Main runs a worker with the arguments from [Config.Args] and returns its exit
// status. [Parse] reads what it prints.
func Main(args []string) int {
	c, err := parseArgs(ownArgs(args), os.Stdout)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		fmt.Fprintf(os.Stderr, "worker: %v; see --help\n", err)
		return 2
	}
	if err := run(c, os.Stdout); err != nil && !errors.Is(err, errStopped) {
		fmt.Fprintln(os.Stderr, "worker:", err)
		return 1
	}
	return 0
}

// header lies at the start of the state, in the first page of the hot set.
type header struct {
	filled   int64  // words
	done     uint64 // steps
	fillTime time.Duration
	elapsed  time.Duration // active life up to the last pause

	// The run that is under way. A source never learns that it has stepped for
	// the last time, so its successor prints this.
	run         int64
	first, last int64 // Unix nanoseconds
	stall       time.Duration
}

const (
	headerWords = int(unsafe.Sizeof(header{}) / wordBytes)
	// sliceWords is how much is filled or digested between safe points.
	sliceWords = 256 << 10 / wordBytes
	// timerSlack is how late a long sleep may end.
	timerSlack = 1500 * time.Microsecond
)

// A life is one run of a worker: its part of the computation in one process.
type life struct {
	Config
	plan
	*header
	w      *checkpoint.Worker
	state  []uint64
	out    io.Writer
	began  time.Time
	told   time.Time     // when it last reported progress
	before time.Duration // active life of earlier runs
	files  *stateFiles   // in the files mode
	log    logWatch      // in the criu mode
}

func run(c Config, out io.Writer) error {
	p := c.plan()
	w, err := checkpoint.Open(p.words * wordBytes)
	if err != nil {
		return err
	}
	base := unsafe.Pointer(&w.Bytes()[0])
	l := &life{
		Config: c, plan: p, w: w, out: out, began: time.Now(),
		header: (*header)(base), state: unsafe.Slice((*uint64)(base), p.words),
	}
	resumed := w.Resumed()
	if c.Files > 0 {
		l.files, resumed = newStateFiles(p, l.state, c.Files), os.Getenv("DROVER_RESUMED") != ""
		if resumed {
			if err := l.files.copyHot(load); err != nil {
				return err
			}
		}
	}
	if resumed {
		l.printRun()
		l.run++
	}
	l.before, l.first, l.stall = l.elapsed, l.began.UnixNano(), 0
	w.OnPause(func() error {
		l.stamp()
		return nil
	})

	if err := l.fillState(); err != nil {
		return err
	}
	if err := l.work(); err != nil {
		return err
	}
	if l.files != nil { // the digest is of what the files hold
		if err := errors.Join(l.files.copyHot(save), l.files.copyWords(load, headerWords, l.words)); err != nil {
			return err
		}
	}
	digest := l.finish()
	l.stamp()
	l.printRun()
	_, err = fmt.Fprintf(out, resultFormat+"\n", uint64(digest), l.done)
	return err
}

func (l *life) active() time.Duration { return l.before + time.Since(l.began) - l.w.Paused() }

func (l *life) stamp() { l.elapsed, l.last = l.active(), time.Now().UnixNano() }

func (l *life) printRun() {
	fmt.Fprintf(l.out, runFormat+"\n", l.run, l.first, l.last, int64(l.stall))
}

// idleUntil rests until the active life reaches t.
func (l *life) idleUntil(t time.Duration) {
	if nap := t - l.active(); nap > 0 {
		l.w.Sleep(nap)
	}
}

func (l *life) fillState() error {
	for int(l.filled) < l.words {
		l.w.Safepoint()
		from := max(int(l.filled), headerWords)
		to := min(from+sliceWords, l.words)
		l.fill(l.state, from, to)
		if l.filled = int64(to); to == l.words {
			if l.files != nil {
				if err := l.files.copyWords(save, 0, l.words); err != nil {
					return err
				}
			}
			l.fillTime = l.active()
			fmt.Fprintln(l.out, filledLine)
		}
	}
	return nil
}

// work takes the steps, each when it is due. Since they are due by the clock and
// not after one another, a worker that was starved catches up.
func (l *life) work() error {
	witness, err := openWitness(l.Witness)
	if err == nil {
		err = witness.note(time.Now(), l.w.Paused())
	}
	period := l.period * float64(time.Second)
	if l.Moves == 0 {
		period = float64(max(l.digestDue()-l.fillTime, 0)) / float64(l.steps)
	}
	previous := time.Now()
	if l.CRIU {
		l.log.replaced()
	}
	for err == nil && (l.done < l.steps || l.run < int64(l.Moves)) {
		due := l.fillTime + time.Duration(float64(l.done)*period)
		nap := max(due-l.active(), 0)
		if l.files != nil && l.files.stopped(nap) {
			l.stamp()
			return cmp.Or(l.files.copyHot(save), errStopped)
		}
		l.idleUntil(due)
		l.step(l.state, l.done)
		l.done++
		now := time.Now()
		if l.CRIU && l.log.replaced() {
			now = time.Now() // the move may have come after the reading above
			l.last = previous.UnixNano()
			l.printRun()
			l.run, l.first, l.stall, previous = l.run+1, now.UnixNano(), 0, now
		}
		l.stall, previous = max(l.stall, now.Sub(previous)-nap), now
		l.tellProgress(now)
		err = witness.note(now, l.w.Paused())
		l.w.Safepoint()
	}
	return err
}

// digestDue leaves as long for the digest as the filling took, which is ample.
func (l *life) digestDue() time.Duration { return l.Duration - l.fillTime - timerSlack }

// finish digests the state and waits out the worker's life. The digest is not
// kept in the state, so that a move at the very end is checked like any other.
func (l *life) finish() (digest Digest) {
	if l.Moves == 0 {
		l.idleUntil(l.digestDue())
	}
	for from := headerWords; from < l.words; from += sliceWords {
		digest += sum(l.state, from, min(from+sliceWords, l.words))
		l.w.Safepoint()
	}
	if l.Moves == 0 {
		l.idleUntil(l.Duration - timerSlack)
		l.idleUntil(l.Duration)
	}
	return digest
}
