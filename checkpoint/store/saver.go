package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/drover-sched/drover/checkpoint/files"
	"github.com/drover-sched/drover/checkpoint/pages"
)

// Source is the state of one run of a task.
type Source struct {
	// Dir is the task's directory, or empty to save none.
	Dir string
	// Filter, if set, limits what is saved of Dir.
	Filter files.Filter
	// Memory is a live task's state, or nil. Give moves of the task this same
	// value: it then tells the Saver of the writes that they found, so a delta is
	// still right after a move that was aborted.
	Memory *pages.Source
}

// Hooks stop and continue a task for one save. Leave both nil for a task that is
// still already, or whose saved files are only ever replaced atomically.
type Hooks struct {
	// Pause stops the task, so that neither memory nor directory changes, and
	// returns the generation's note, of at most MaxNote bytes. It is called at
	// most once and must return when its context ends. If it fails, the save does.
	Pause func(context.Context) (note []byte, err error)
	// Resume lets the task go on. It is called exactly once if Pause succeeded,
	// even when the save fails or its context has ended.
	Resume func()
}

// Saved describes a generation that the holder has synced.
type Saved struct {
	Whole  bool          // it rests on no other
	Bytes  int64         // sent and stored
	Paused time.Duration // from the call of Pause to the return of Resume
}

// A Saver saves the generations of one run of a task, one at a time.
//
// It sends only what changed since its last generation. It sends everything the
// first time, after a failure, to a holder that lacks that generation or finds it
// damaged, and once a chain has 32 generations or its deltas outweigh its start.
type Saver struct {
	source Source

	// The chain so far; wholeBytes is 0 if there is none.
	last                   header
	wholeBytes, deltaBytes int64
	dir                    *files.Sender
	tracker                *pages.Tracker
	encoder                *pages.Encoder
}

const (
	// smallChain is a size at which deltas save too little to be worth having
	// generations depend on each other.
	smallChain = 64 << 10
	// smallRound is not worth pre-copying: it takes milliseconds to capture in
	// the pause, and would probably have to be stored twice.
	smallRound = 16 << 20
	maxRounds  = 3
	// pauseBuffer is how much of a pause's data waits in memory, so that the task
	// need not wait for the network or the holder's disk.
	pauseBuffer = 64 << 20
)

// NewSaver returns a Saver for one run. Close it before the task's worker.
func NewSaver(source Source) *Saver { return &Saver{source: source} }

// Close releases what the Saver holds to track changes.
func (s *Saver) Close() {
	if s.tracker != nil {
		s.tracker.Close()
	}
	*s = Saver{source: s.source}
}

// Save stores the task's state as generation id, with the [Store.Serve] at the
// other end of conn, and closes conn. It copies what it can while the task runs,
// takes the rest between the two hooks, and returns when the holder has synced.
// Only then does the generation count. Each id should be newer than the last.
func (s *Saver) Save(ctx context.Context, conn net.Conn, id ID, hooks Hooks) (Saved, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	l := newLink(ctx, conn)
	defer l.close()
	saved, err := s.save(ctx, fail, l, id, hooks)
	if err != nil {
		s.Close() // changes have been counted as sent that the holder may lack
		return Saved{}, fmt.Errorf("save %v: %w", id, explain(ctx, err))
	}
	return saved, nil
}

func (s *Saver) save(ctx context.Context, fail func(error), l *link, id ID, hooks Hooks) (Saved, error) {
	h, err := s.negotiate(l, id)
	if err != nil {
		return Saved{}, err
	}
	verdict := make(chan error, 1)
	go func() { // the holder may give up at any point
		_, err := l.expect(tagStored)
		if verdict <- err; err != nil {
			fail(err)
		}
	}()

	saved := Saved{Whole: h.Depth == 0}
	out := &generationWriter{w: l, limit: writeSize / 4}
	var note []byte
	err = l.keepingAlive(func() (err error) {
		if err := out.add(tagHeader, h.encode()); err != nil {
			return err
		}
		if err := s.precopy(ctx, out); err != nil {
			return err
		}
		note, saved.Paused, err = s.capture(ctx, out, hooks)
		return err
	})
	if err != nil {
		return Saved{}, err
	}
	if err := out.end(note); err != nil {
		return Saved{}, err
	}
	if err := <-verdict; err != nil {
		return Saved{}, err
	}
	s.last, saved.Bytes = h, out.written
	if saved.Whole {
		s.wholeBytes = saved.Bytes
	} else {
		s.deltaBytes += saved.Bytes
	}
	return saved, nil
}

// negotiate offers the holder a delta if one is in order, and returns the header
// of the generation to send.
func (s *Saver) negotiate(l *link, id ID) (header, error) {
	whole := header{Version: version, ID: id, Chain: rand.Text()}
	if s.source.Memory != nil {
		whole.MemoryBytes = s.source.Memory.Size()
	}
	offer := whole
	if s.wholeBytes > max(smallChain, s.deltaBytes) && s.last.Depth+1 < maxChain {
		offer.Chain, offer.Depth, offer.Base = s.last.Chain, s.last.Depth+1, s.last.ID
	}
	if err := l.send(tagSave, offer.encode()); err != nil {
		return header{}, err
	}
	answer, err := l.expect(tagSendDelta, tagSendWhole)
	if err != nil || answer == tagSendDelta && offer.Depth > 0 {
		return offer, err
	}
	return whole, s.startChain()
}

func (s *Saver) startChain() (err error) {
	s.Close()
	if s.source.Dir != "" {
		s.dir = files.NewFilteredSender(s.source.Dir, s.source.Filter)
	}
	if s.source.Memory != nil {
		if s.tracker, err = s.source.Memory.Track(); err != nil {
			return err
		}
		s.encoder = pages.NewEncoder(s.tracker)
	}
	return nil
}

// precopy sends state while the task runs, for as long as that halves what is left.
func (s *Saver) precopy(ctx context.Context, out *generationWriter) error {
	var before int64
	for round := range maxRounds {
		start := out.written
		if err := s.sendDir(ctx, out); err != nil {
			return err
		}
		sent := out.written - start
		if sent <= smallRound || round > 0 && sent > before/2 {
			break
		}
		before = sent
	}
	for round := 0; round < maxRounds && s.tracker != nil; round++ {
		if err := s.tracker.Scan(); err != nil {
			return err
		}
		left := s.pendingBytes()
		if left <= smallRound || round > 0 && left > before/2 {
			break
		}
		before = left
		if err := s.sendPages(out); err != nil {
			return err
		}
	}
	return out.flush()
}

// capture pauses the task and takes what the holder still lacks.
func (s *Saver) capture(ctx context.Context, out *generationWriter, hooks Hooks) (note []byte, paused time.Duration, err error) {
	if hooks.Pause != nil {
		out.limit = pauseBuffer
		out.buf = slices.Grow(out.buf, int(min(s.pendingBytes(), pauseBuffer))+maxPayload)
		start := time.Now()
		if note, err = hooks.Pause(ctx); err != nil {
			return nil, 0, fmt.Errorf("pause the task: %w", err)
		}
		defer func() {
			if hooks.Resume != nil {
				hooks.Resume()
			}
			paused = time.Since(start)
		}()
	}
	if len(note) > MaxNote {
		return nil, 0, fmt.Errorf("the note has %d bytes; the limit is %d", len(note), MaxNote)
	}
	if s.tracker != nil {
		if err := s.tracker.Scan(); err != nil {
			return nil, 0, err
		}
		if err := s.sendPages(out); err != nil {
			return nil, 0, err
		}
	}
	return note, 0, s.sendDir(ctx, out)
}

func (s *Saver) pendingBytes() int64 {
	if s.tracker == nil {
		return 0
	}
	return int64(s.tracker.Pending()) * pages.Size
}

func (s *Saver) sendPages(out *generationWriter) error {
	_, err := s.encoder.Encode(sectionWriter{out, tagPages}, s.tracker.Take(s.tracker.Pending()))
	return err
}

func (s *Saver) sendDir(ctx context.Context, out *generationWriter) error {
	if s.dir == nil {
		return nil
	}
	_, err := s.dir.Pass(ctx, sectionWriter{out, tagFiles})
	return err
}
