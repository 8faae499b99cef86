package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/drover-sched/drover/checkpoint/transfer"
	"github.com/drover-sched/drover/scheduler"
)

// ErrInDoubt marks a failed move whose last frame may have left, so that the
// destination may be running the task.
var ErrInDoubt = errors.New("the destination may have the task")

var errNotMovable = errors.New("the task has no checkpoint mode")

// A Dialer opens a connection to another node. A move may open several at once.
type Dialer = func(context.Context) (net.Conn, error)

// Send moves the task to the [Agent.Receive] at the other end of dial. Unless its
// error is [ErrInDoubt], the destination will never run the task after a failure.
// Whatever the result, a task that was paused stays so until Resume or Discard.
//
// onPhase may be nil. It holds up the move, also while the task is paused.
func (r *Run) Send(ctx context.Context, dial Dialer, onPhase func(scheduler.MovePhase)) (scheduler.MoveFigures, error) {
	if r.order.Spec.Mode == scheduler.None {
		return scheduler.MoveFigures{}, errNotMovable
	}
	var peer peerClock
	var figures transfer.Figures
	err := r.exclusively(ctx, r.alive, func(ctx context.Context) (err error) {
		source := transfer.Source{
			Dial: peer.dialer(dial), Dir: r.luggage(), OnPhase: relay(onPhase),
			Pause: func(ctx context.Context) (transfer.Paused, error) {
				lastStep, err := r.pause(ctx)
				if err != nil {
					return transfer.Paused{}, err
				}
				// The task must not leave output behind that its log may yet refuse.
				// The guard is asked while the rest of the state is sent.
				flush := sync.OnceValue(func() error { return r.current().Flush(ctx) })
				go flush() //nolint:errcheck // Settle returns it.
				return transfer.Paused{LastStep: lastStep, Settle: flush}, nil
			},
		}
		if source.Memory, err = r.trackedMemory(ctx); err != nil {
			return err
		}
		if source.Memory != nil && !r.Paused() { // slowing a task also lets it run
			source.Throttle = r.worker.Throttle
		}
		if r.order.Spec.Mode == scheduler.CRIU && !r.Paused() {
			source.Stage = r.precopyTree
			defer r.dropPrecopy()
		}
		var outcome transfer.Outcome
		if outcome, figures, err = transfer.Send(ctx, source); outcome == transfer.InDoubt {
			return fmt.Errorf("%w: %w", ErrInDoubt, err)
		}
		return err
	})
	if !peer.shared.Load() {
		figures.Downtime = figures.DowntimeBound
	}
	return scheduler.MoveFigures{
		Tracker: string(figures.Tracker), StateBytes: figures.StateBytes, SentBytes: figures.SentBytes,
		DirtyRate: figures.DirtyRate, LinkRate: figures.LinkRate, Rounds: figures.Rounds,
		Prepare: figures.Prepare, Precopy: figures.Precopy, Pause: figures.Pause,
		Transfer: figures.Transfer, Resume: figures.Resume, Downtime: figures.Downtime,
	}, err
}

// Receive takes a task from the [Run.Send] that dials conns. Its result is final:
// either the task runs here, or it never will and nothing of it is left. It closes
// the connections that it takes.
func (a *Agent) Receive(ctx context.Context, order scheduler.Order, conns <-chan net.Conn, onPhase func(scheduler.MovePhase)) (*Run, error) {
	if order.Spec.Mode == scheduler.None {
		return nil, errNotMovable
	}
	return a.create(ctx, order, func(ctx context.Context, r *Run) error {
		var helpers sync.WaitGroup
		defer helpers.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		greeted := make(chan net.Conn)
		helpers.Go(func() { greetAll(ctx, conns, greeted) })

		_, err := transfer.Receive(ctx, transfer.Destination{
			Conns: greeted, Dir: r.luggage(), OnPhase: relay(onPhase), Prepare: r.expect,
			Resume: func(ctx context.Context, _ []byte) (time.Time, error) {
				firstStep, err := r.proceed(ctx)
				if err == nil {
					helpers.Go(r.confirm) // the source is waiting to hear
				}
				return firstStep, err
			},
		})
		return err
	})
}

func relay(onPhase func(scheduler.MovePhase)) func(transfer.Phase) {
	if onPhase == nil {
		return nil
	}
	return func(phase transfer.Phase) { onPhase(scheduler.MovePhase(phase.String())) }
}
