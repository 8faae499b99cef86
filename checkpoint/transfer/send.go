package transfer

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"time"

	"github.com/drover-sched/drover/checkpoint/files"
	"github.com/drover-sched/drover/checkpoint/pages"
)

// Source is the sending end of a move. Dial and Pause are required.
type Source struct {
	// Dial opens a connection to the destination. It is called once for a small
	// state and up to eight times, concurrently, for a large one, and never
	// during the pause. Its context bounds only the dialling. Send closes the
	// connections.
	Dial func(context.Context) (net.Conn, error)
	// Dir is the task's directory, or empty to send none.
	Dir string
	// Stage, if set, adds to Dir what should be sent while the task runs. It is
	// called once the destination is connected, and must return when its context ends.
	Stage func(context.Context)
	// Memory is a live task's state, or nil.
	Memory *pages.Source
	// Pause stops the task, so that neither memory nor directory changes any
	// more; for a live task with control.Worker.Pause. It is called at most once,
	// when the destination is ready, and must return when its context ends.
	Pause func(context.Context) (Paused, error)
	// Throttle slows the task until its context ends, and returns with the task
	// running: pass control.Worker.Throttle. It is called only if the task
	// outruns the link. Without it such a task has a longer pause.
	Throttle func(context.Context)
	// OnPhase, if set, is called as each phase begins. It holds up the move.
	OnPhase func(Phase)
	// Timeout is how long the peer may be silent; zero means DefaultTimeout.
	// Give both ends the same.
	Timeout time.Duration
}

// Paused is what the Pause hook reports.
type Paused struct {
	// LastStep is when the task stopped working. Zero means when the hook was called.
	LastStep time.Time
	// Note reaches the destination's Resume hook. It has at most MaxNote bytes.
	Note []byte
	// Settle, if set, is called before the last frame, which its error holds back.
	Settle func() error
}

// Send moves a task to the Receive at the other end of src.Dial. The error is
// nil exactly if the outcome is Moved. Send never resumes the task; see Outcome
// for when the caller does. It waits for a task that is slow to start or to
// pause for as long as ctx allows, and calls no hook after it has returned.
func Send(ctx context.Context, src Source) (Outcome, Figures, error) {
	s := &sender{
		Source:  src,
		session: newSession(ctx, src.Timeout),
		ready:   make(chan struct{}, 1),
		resumed: make(chan resumption, 1),
	}
	s.watch = stopwatch{figures: &s.figures, onPhase: src.OnPhase}
	err := s.end(s.run())
	s.watch.stop()
	if s.tracker != nil {
		s.tracker.Close()
	}
	return s.outcome, s.figures, err
}

type sender struct {
	Source
	*session
	streams []*stream // the first carries all but pages alone
	tracker *pages.Tracker
	scanned time.Time // when the tracker last looked
	dir     *files.Sender
	lastDir round // the latest pass
	batches int64 // sent on streams other than the first

	ready   chan struct{}
	resumed chan resumption
	outcome Outcome
	figures Figures
	largest int64 // bytes in the round that gave the link rate
	watch   stopwatch
}

// A stream is a wire of the source.
type stream struct {
	*wire
	encoder *pages.Encoder
	synced  chan struct{}
}

type resumption struct{ firstStep, heard time.Time }

func (s *sender) run() error {
	s.watch.enter(PhasePrepare)
	if err := s.prepare(); err != nil {
		return err
	}
	if err := s.announce(PhasePrecopy); err != nil {
		return err
	}
	if err := s.precopy(); err != nil {
		return err
	}
	if err := s.announce(PhasePause); err != nil {
		return err
	}
	called := time.Now()
	paused, err := s.Pause(s.ctx)
	if err != nil {
		return fmt.Errorf("pause the task: %w", err)
	}
	if len(paused.Note) > MaxNote {
		return fmt.Errorf("the note has %d bytes; the limit is %d", len(paused.Note), MaxNote)
	}
	if paused.LastStep.IsZero() {
		paused.LastStep = called
	}
	if err := s.sendRest(); err != nil {
		return err
	}
	if paused.Settle != nil {
		if err := paused.Settle(); err != nil {
			return err
		}
	}
	return s.handOver(paused)
}

// announce enters a phase at both ends.
func (s *sender) announce(p Phase) error {
	s.watch.enter(p)
	if p == PhaseTransfer { // it can go with the first pages
		return s.streams[0].queue(tagPhase, numbers(int64(p)), nil)
	}
	return s.streams[0].send(tagPhase, numbers(int64(p)))
}

func (s *sender) prepare() error {
	var size, hasDir int64
	var blocks []byte
	count := 1
	if s.Dir != "" {
		s.dir, hasDir = files.NewSender(s.Dir), 1
	}
	if s.Memory != nil {
		var err error
		s.scanned = time.Now()
		if s.tracker, err = s.Memory.Track(); err != nil {
			return err
		}
		size, count = s.Memory.Size(), streamsFor(s.tracker.Pending())
		s.figures.Tracker, s.figures.StateBytes = s.Memory.Kind(), size
		blocks = s.tracker.FullBlocks()
	}
	s.streams, s.figures.Streams = make([]*stream, count), count
	err := s.onStreams(count, func(i int) error {
		ctx, cancel := context.WithTimeout(s.ctx, s.timeout)
		defer cancel()
		conn, err := s.Dial(ctx)
		if err != nil {
			return fmt.Errorf("connect to the destination: %w", err)
		}
		st := &stream{wire: s.adopt(conn), synced: make(chan struct{}, 1)}
		s.streams[i] = st
		s.spawn(func() error { return s.listen(st) })
		if s.tracker != nil {
			st.encoder = pages.NewEncoder(s.tracker)
		}
		if i > 0 {
			return st.send(tagJoin, numbers(Version))
		}
		terms := append(numbers(Version, size, hasDir), blocks...)
		return st.send(tagOffer, terms[:min(len(terms), maxBody)]) // the blocks are only a hint
	})
	if err != nil || s.dir == nil {
		return err
	}
	if s.Stage != nil {
		s.Stage(s.ctx)
	}
	err = s.sendDir()
	if s.Memory == nil {
		s.figures.StateBytes = s.lastDir.bytes
	}
	return err
}

// listen reads the destination's answers on one stream.
func (s *sender) listen(st *stream) error {
	for {
		t, body, err := st.next()
		if err != nil {
			return err
		}
		expected := false
		switch t {
		case tagSynced:
			expected = offer(st.synced, struct{}{})
		case tagReady:
			expected = offer(s.ready, struct{}{})
		case tagResumed:
			var ns int64
			if _, err := scanNumbers(body, &ns); err != nil {
				return err
			}
			expected = offer(s.resumed, resumption{time.Unix(0, ns), time.Now()})
		}
		if !expected {
			return unexpected(t)
		}
	}
}

// offer sends v on c if there is room.
func offer[T any](c chan<- T, v T) bool {
	select {
	case c <- v:
		return true
	default:
		return false
	}
}

// sendDir queues a pass of the directory.
func (s *sender) sendDir() error {
	start := time.Now()
	return s.streams[0].queue(tagFiles, nil, func(w io.Writer) error {
		stats, err := s.dir.Pass(s.ctx, w)
		s.figures.SentBytes += stats.Bytes
		s.lastDir = round{start: start, bytes: stats.Bytes, took: time.Since(start)}
		if err != nil {
			return fmt.Errorf("send the task's directory: %w", err)
		}
		return nil
	})
}

// sendRest sends what has changed, now that the task is paused. The pages that are
// known to have changed go first, and the directory is walked while the destination
// is busy with them. The scan for other pages runs beside both.
func (s *sender) sendRest() error {
	if err := s.announce(PhaseTransfer); err != nil {
		return err
	}
	if s.tracker == nil {
		return s.sendLastDir()
	}
	err := s.tracker.ScanBeside(func(known []pages.Run) error {
		if err := s.sendLastPages(known); err != nil {
			return err
		}
		return s.sendLastDir()
	})
	if err != nil {
		return err
	}
	// No page is in both batches, so they need no barrier between them.
	return s.sendLastPages(s.tracker.Take(math.MaxInt))
}

func (s *sender) sendLastPages(runs []pages.Run) (err error) {
	if len(runs) > 0 {
		_, err = s.sendPages(runs, (*stream).flush)
	}
	return err
}

func (s *sender) sendLastDir() error {
	if s.dir == nil {
		return nil
	}
	s.dir.Hurry()
	return s.sendDir()
}

// handOver sends the last frame and waits to hear that the task runs.
func (s *sender) handOver(paused Paused) error {
	s.watch.enter(PhaseResume)
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	s.outcome = InDoubt
	if err := s.streams[0].send(tagLast, append(numbers(s.batches), paused.Note...)); err != nil {
		return err
	}
	r, err := await(s.session, s.resumed)
	if err != nil {
		if len(s.resumed) == 0 {
			return err
		}
		r = <-s.resumed // it came just before the failure
	}
	s.outcome = Moved
	s.watch.stop()
	s.figures.Downtime, s.figures.DowntimeBound = r.firstStep.Sub(paused.LastStep), r.heard.Sub(paused.LastStep)
	if figures, err := json.Marshal(s.figures); err == nil {
		_ = s.streams[0].send(tagFigures, figures) // the task has moved whether or not they arrive
	}
	return nil
}
