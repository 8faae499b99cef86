package transfer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/drover-sched/drover/checkpoint/control"
	"github.com/drover-sched/drover/checkpoint/files"
	"github.com/drover-sched/drover/checkpoint/pages"
)

// Destination is the receiving end of a move. Conns and Resume are required.
type Destination struct {
	// Conns delivers the move's connections, at most eight, in any order. The
	// first must come within Timeout. Receive closes those that it takes; the
	// caller closes any that are left when it returns.
	Conns <-chan net.Conn
	// Dir receives the task's directory. It is created if the source sends one.
	Dir string
	// Prepare, if set, is called when the first copy of the directory is there,
	// and runs while the memory arrives. For a live task it starts the worker and
	// calls control.Worker.Load. memory.File is nil if the source sends no memory,
	// and Receive closes it. The source does not pause before Prepare has
	// returned. Its context ends with the move, and it must return then.
	Prepare func(ctx context.Context, memory control.Memory) error
	// Resume lets the task run, for a live task with control.Worker.Resume. It is
	// called at most once, when everything has arrived, with the source's note.
	// It returns when the task took its first step; zero means now. It may fail
	// only if the task has not run and never will.
	Resume func(ctx context.Context, note []byte) (firstStep time.Time, err error)
	// OnPhase, if set, is called as each phase begins. It holds up the move.
	OnPhase func(Phase)
	// Timeout is how long the peer may be silent; zero means DefaultTimeout.
	Timeout time.Duration
}

// Receive takes a task from the Send at the other end of dst.Conns. Its result
// is final. Nil means that the Resume hook succeeded. After an error the task
// has not been resumed and never will be, and the caller discards the directory
// and what Prepare started. No hook is called after Receive has returned.
//
// The figures are the source's. If the source is lost before it sends them they
// hold only the size of the state and the phases as seen from here.
func Receive(ctx context.Context, dst Destination) (Figures, error) {
	r := &receiver{
		Destination: dst,
		session:     newSession(ctx, dst.Timeout),
		first:       make(chan opening, 1),
		opened:      make(chan struct{}),
		progress:    make(chan struct{}, 1),
	}
	r.watch = stopwatch{figures: &r.figures, onPhase: dst.OnPhase}
	r.spawn(r.accept)
	err := r.end(r.run())
	r.watch.stop()
	if r.image != nil {
		r.image.Close()
	}
	if r.memory.File != nil {
		_ = r.memory.File.Close()
	}
	if r.dir != nil {
		_ = r.dir.Close()
	}
	return r.figures, err
}

type receiver struct {
	Destination
	*session
	first chan opening

	opened chan struct{} // closed when the next three are set
	memory control.Memory
	image  *pages.Image
	dir    *files.Receiver

	prepared atomic.Bool   // Prepare has succeeded
	batches  atomic.Int64  // applied from streams other than the first
	progress chan struct{} // signals a change of batches
	complete atomic.Bool   // everything has arrived
	phase    Phase
	figures  Figures
	watch    stopwatch
}

// An opening is the first stream with the terms of its offer.
type opening struct {
	*wire
	size, hasDir int64
	blocks       []byte // see pages.Tracker.FullBlocks
}

func (r *receiver) accept() error {
	for range maxStreams {
		conn, err := await(r.session, r.Conns)
		if err != nil || conn == nil {
			return err
		}
		w := r.adopt(conn)
		r.spawn(func() error { return r.greet(w) })
	}
	return nil
}

// greet reads what a connection is for, and serves it unless it is the first.
func (r *receiver) greet(w *wire) error {
	t, body, err := w.next()
	if err != nil {
		return err
	}
	if t != tagOffer && t != tagJoin {
		return unexpected(t)
	}
	var version int64
	if body, err = scanNumbers(body, &version); err != nil {
		return err
	}
	if version != Version {
		return fmt.Errorf("the source speaks transfer version %d and the destination %d; run the same release on both", version, Version)
	}
	if t == tagJoin {
		return r.servePages(w)
	}
	o := opening{wire: w}
	if o.blocks, err = scanNumbers(bytes.Clone(body), &o.size, &o.hasDir); err != nil {
		return err
	}
	if !offer(r.first, o) {
		return unexpected(t)
	}
	return nil
}

func (r *receiver) servePages(w *wire) error {
	if _, err := await(r.session, r.opened); err != nil {
		return err
	}
	var decoder pages.Decoder
	for {
		t, _, err := w.next()
		switch {
		case err != nil:
			return r.lost(err)
		case t == tagSync:
			err = w.send(tagSynced, nil)
		case t == tagPages && r.image != nil:
			if err = decoder.Decode(w.in, r.image); err == nil {
				r.batches.Add(1)
				offer(r.progress, struct{}{})
			}
		default:
			err = unexpected(t)
		}
		if err != nil {
			return err
		}
	}
}

func (r *receiver) run() error {
	r.watch.enter(PhasePrepare)
	var o opening
	select {
	case o = <-r.first:
	case <-r.ctx.Done():
		return context.Cause(r.ctx)
	case <-time.After(r.timeout):
		return fmt.Errorf("the source did not connect within %v", r.timeout)
	}
	if err := r.open(o); err != nil {
		return err
	}
	var decoder pages.Decoder
	for {
		t, body, err := o.next()
		switch {
		case err != nil:
		case t == tagSync:
			err = o.send(tagSynced, nil)
		case t == tagPages && r.image != nil:
			err = decoder.Decode(o.in, r.image)
		case t == tagFiles && r.dir != nil:
			if err = r.dir.Pass(o.in); err != nil {
				err = fmt.Errorf("receive the task's directory: %w", err)
			}
		case t == tagPhase:
			err = r.advance(o.wire, body)
		case t == tagLast && r.phase == PhaseTransfer:
			return r.takeOver(o.wire, body)
		default:
			err = unexpected(t)
		}
		if err != nil {
			return err
		}
	}
}

func (r *receiver) open(o opening) (err error) {
	if o.hasDir != 0 {
		if r.Dir == "" {
			return errors.New("the source sends a directory, and the destination has no place for it")
		}
		if r.dir, err = files.NewReceiver(r.Dir); err != nil {
			return err
		}
	}
	if o.size != 0 {
		if r.memory, err = control.NewMemory(o.size); err != nil {
			return err
		}
		if r.image, err = pages.NewImage(r.memory); err != nil {
			return err
		}
		r.figures.StateBytes = o.size
		r.workers.Go(func() { r.image.Reserve(r.ctx, o.blocks) })
	}
	close(r.opened)
	return nil
}

// advance follows the source into its next phase.
func (r *receiver) advance(w *wire, body []byte) error {
	var next int64
	if _, err := scanNumbers(body, &next); err != nil {
		return err
	}
	if r.phase++; next != int64(r.phase) || r.phase > PhaseTransfer {
		return unexpected(tagPhase)
	}
	r.watch.enter(r.phase)
	if r.phase != PhasePrecopy {
		return nil
	}
	r.spawn(func() error {
		if r.Prepare != nil {
			if err := r.Prepare(r.ctx, r.memory); err != nil {
				return fmt.Errorf("prepare the task on the destination: %w", err)
			}
		}
		r.prepared.Store(true)
		_ = w.send(tagReady, nil) // run notices a broken connection
		return nil
	})
	return nil
}

// takeOver resumes the task once all that the last frame counts has arrived.
func (r *receiver) takeOver(w *wire, body []byte) error {
	var batches int64
	note, err := scanNumbers(body, &batches)
	if err != nil {
		return err
	}
	// An honest source waits for Prepare, and uses every stream before the pause.
	if !r.prepared.Load() || batches > 0 && r.batches.Load() == 0 {
		return unexpected(tagLast)
	}
	for r.batches.Load() < batches {
		if _, err := await(r.session, r.progress); err != nil {
			return err
		}
	}
	r.watch.enter(PhaseResume)
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	r.complete.Store(true)
	firstStep, err := r.Resume(r.ctx, bytes.Clone(note))
	if err != nil {
		return fmt.Errorf("resume the task on the destination: %w", err)
	}
	if firstStep.IsZero() {
		firstStep = time.Now()
	}
	r.watch.stop()

	// The task runs here now, so nothing that follows is a failure.
	defer time.AfterFunc(farewell, func() { r.fail(errOver) }).Stop()
	if w.send(tagResumed, numbers(firstStep.UnixNano())) == nil {
		if t, body, err := w.next(); err == nil && t == tagFigures {
			_ = json.Unmarshal(body, &r.figures)
		}
	}
	return nil
}

// lost returns the error of a page stream unless its work is done.
func (r *receiver) lost(err error) error {
	if r.complete.Load() {
		return nil
	}
	return err
}
