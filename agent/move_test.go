//go:build linux

package agent

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/checkpoint/pages"
	"github.com/drover-sched/drover/scheduler"
)

// A move is one attempt. Its hooks run as either end enters the phase at.
type move struct {
	at                  scheduler.MovePhase
	onSource, onArrival func()
	ctx                 context.Context
	cancel              context.CancelFunc

	phases              []scheduler.MovePhase
	figures             scheduler.MoveFigures
	arrived             *Run
	sendErr, receiveErr error
}

func (m *move) run(t testing.TB, from *Run, to *Agent) *move {
	m.ctx, m.cancel = context.WithCancel(bounded(t))
	conns, received := make(chan net.Conn, 8), make(chan struct{})
	go func() {
		defer close(received)
		m.arrived, m.receiveErr = to.Receive(m.ctx, next(from.Order()), conns, func(phase scheduler.MovePhase) {
			if phase == m.at && m.onArrival != nil {
				m.onArrival()
			}
		})
	}()
	m.figures, m.sendErr = from.Send(bounded(t), pipeTo(conns), func(phase scheduler.MovePhase) {
		m.phases = append(m.phases, phase)
		if phase == m.at && m.onSource != nil {
			m.onSource()
		}
	})
	<-received
	return m
}

func (m *move) wantSuccess(t testing.TB) *Run {
	t.Helper()
	check(t, errors.Join(m.sendErr, m.receiveErr))
	return m.arrived
}

func (m *move) wantFailure(t testing.TB, to *Agent, inDoubt bool) {
	t.Helper()
	if m.sendErr == nil || m.receiveErr == nil || errors.Is(m.sendErr, ErrInDoubt) != inDoubt {
		t.Fatalf("Send gave %v and Receive %v; want failures, in doubt: %v", m.sendErr, m.receiveErr, inDoubt)
	}
	if left, _ := os.ReadDir(filepath.Join(to.config.Dir, "runs")); len(left) > 0 {
		t.Errorf("the destination kept %v", left)
	}
}

func TestMoveThereAndBack(t *testing.T) {
	eachMode(t, func(t *testing.T, mode scheduler.Mode, newAgent func() *Agent) {
		a, b := newAgent(), newAgent()
		r, log := startCounting(t, a, counter(t, mode)), ""
		for _, to := range []*Agent{b, a} {
			m := new(move).run(t, r, to)
			arrived := m.wantSuccess(t)
			if want := []scheduler.MovePhase{"prepare", "precopy", "pause", "transfer", "resume"}; !slices.Equal(m.phases, want) {
				t.Errorf("phases %v", m.phases)
			}
			if f := m.figures; f.Downtime <= 0 || f.SentBytes <= 0 || (f.Tracker != "") != (mode == scheduler.Live) {
				t.Errorf("figures %+v", f)
			}
			left := counted(t, r)
			awaitProgress(t, arrived)
			if wantPaused(t, r); counted(t, r) != left {
				t.Error("the task also ran on at its source")
			}
			log += read(r.LogPath())
			check(t, r.Discard(bounded(t)))
			wantEnd(t, r, Stopped, map[bool]int{true: 0, false: 137}[mode == scheduler.Files])
			r = arrived
		}
		finishCounting(t, r)
		if log += read(r.LogPath()); log != read(filepath.Join(r.Dir(), "lines")) {
			t.Errorf("the logs add up to %q", log)
		}
	})
}

func TestMoveInASharedDirectory(t *testing.T) {
	eachMode(t, func(t *testing.T, mode scheduler.Mode, newAgent func() *Agent) {
		shared := t.TempDir()
		check(t, os.WriteFile(filepath.Join(shared, "big"), slices.Repeat([]byte("x"), 8<<20), 0o600))
		r := startCounting(t, newAgent(), counter(t, mode, func(s *scheduler.Spec) { s.Cwd = shared }))
		m := new(move).run(t, r, newAgent())
		finishCounting(t, m.wantSuccess(t))
		if m.figures.SentBytes >= 8<<20 {
			t.Errorf("sent %d bytes", m.figures.SentBytes)
		}
	})
}

func TestMoveWithTheHashTracker(t *testing.T) {
	r := startCounting(t, newAgentWith(t, Config{Tracker: pages.Hash}), counter(t, scheduler.Live))
	m := new(move).run(t, r, newAgent(t))
	finishCounting(t, m.wantSuccess(t))
	if m.figures.Tracker != "hash" || m.figures.StateBytes != 1<<20 {
		t.Errorf("figures %+v", m.figures)
	}
}

func TestMemoryOfACRIUTaskIsSentBeforeItsPause(t *testing.T) {
	if err := criuWorks(); err != nil {
		t.Skip(err)
	}
	a, b := newAgent(t), newAgent(t)
	a.criu, b.criu = criuWorks, criuWorks
	r := startCounting(t, a, counter(t, scheduler.CRIU))
	var ahead []string
	m := &move{at: scheduler.PhasePrecopy}
	m.onArrival = func() {
		ahead, _ = filepath.Glob(filepath.Join(b.config.Dir, "runs/*/dump/images/*"))
		m.cancel()
	}
	m.run(t, r, b).wantFailure(t, b, false)
	if len(ahead) == 0 {
		t.Error("the destination had no image while the task ran")
	}
	check(t, r.Resume(bounded(t)))
	if left, _ := os.ReadDir(r.imageDir()); len(left) > 0 {
		t.Errorf("the source kept %v", left)
	}
	finishCounting(t, r)
}

func TestPrecopyOfADeadAgentIsRemoved(t *testing.T) {
	if err := criuWorks(); err != nil {
		t.Skip(err)
	}
	a := newAgent(t)
	a.criu = criuWorks
	r := startCounting(t, a, counter(t, scheduler.CRIU))
	if r.precopyTree(bounded(t)); r.precopy == nil {
		t.Fatal("the task got no precopy")
	}
	_, r = restart(t, a)
	if left, _ := os.ReadDir(r.imageDir()); len(left) > 0 {
		t.Errorf("the next agent kept %v", left)
	}
	finishCounting(t, r)
}

func TestMoveThatIsCalledOffCostsNoState(t *testing.T) {
	eachMode(t, func(t *testing.T, mode scheduler.Mode, newAgent func() *Agent) {
		r, b := startCounting(t, newAgent(), counter(t, mode)), newAgent()
		for _, phase := range []scheduler.MovePhase{scheduler.PhasePrecopy, scheduler.PhaseResume} {
			m := &move{at: phase}
			m.onArrival = func() { m.cancel() }
			m.run(t, r, b).wantFailure(t, b, phase == scheduler.PhaseResume)
			if phase == scheduler.PhaseResume {
				wantPaused(t, r)
			}
			check(t, r.Resume(bounded(t)))
			awaitProgress(t, r)
		}
		finishCounting(t, new(move).run(t, r, b).wantSuccess(t))
	})
}

func TestDestinationWithoutALeaseRefuses(t *testing.T) {
	eachMode(t, func(t *testing.T, mode scheduler.Mode, newAgent func() *Agent) {
		b := newAgent()
		m := &move{at: scheduler.PhaseResume, onArrival: func() { lapse(b) }}
		m.run(t, startCounting(t, newAgent(), counter(t, mode)), b).wantFailure(t, b, true)
		if !errors.Is(m.receiveErr, ErrNoLease) {
			t.Errorf("Receive gave %v", m.receiveErr)
		}
	})
}

func TestPauseOutlastsAgentAndThaw(t *testing.T) {
	eachMode(t, func(t *testing.T, mode scheduler.Mode, newAgent func() *Agent) {
		a := newAgent()
		r := startCounting(t, a, counter(t, mode))
		arrived := new(move).run(t, r, newAgent()).wantSuccess(t)
		left := counted(t, r)
		lapse(a)
		awaitGuard(t, r)

		a, r = restart(t, a)
		wantPaused(t, r)
		if err := r.Resume(bounded(t)); !errors.Is(err, ErrNoLease) {
			t.Fatalf("Resume without a lease gave %v", err)
		}
		renew(a)
		check(t, r.Thaw(bounded(t)))
		awaitProgress(t, arrived)
		if wantPaused(t, r); counted(t, r) != left {
			t.Fatal("the paused task has run")
		}
		check(t, r.Resume(bounded(t)))
		check(t, r.Resume(bounded(t)))
		finishCounting(t, r)
	})
}

func TestAdoptedTaskMoves(t *testing.T) {
	eachMode(t, func(t *testing.T, mode scheduler.Mode, newAgent func() *Agent) {
		b := newAgent()
		new(move).run(t, startCounting(t, newAgent(), counter(t, mode)), b).wantSuccess(t)
		b, r := restart(t, b)
		renew(b)
		awaitProgress(t, r)
		finishCounting(t, new(move).run(t, r, newAgent()).wantSuccess(t))
	})
}

func TestStopOfAPausedTask(t *testing.T) {
	eachMode(t, func(t *testing.T, mode scheduler.Mode, newAgent func() *Agent) {
		r := startCounting(t, newAgent(), counter(t, mode, grace(time.Hour)))
		new(move).run(t, r, newAgent()).wantSuccess(t)
		check(t, r.Stop(bounded(t)))
		wantEnd(t, r, Stopped, map[bool]int{true: 0, false: 143}[mode == scheduler.Files])
	})
}

func TestTaskThatEndsDuringPrecopyDoesNotMove(t *testing.T) {
	eachMode(t, func(t *testing.T, mode scheduler.Mode, newAgent func() *Agent) {
		r, b := startCounting(t, newAgent(), counter(t, mode)), newAgent()
		m := &move{at: scheduler.PhasePause, onSource: func() {
			letGo(t, r)
			<-r.Done()
		}}
		m.run(t, r, b).wantFailure(t, b, false)
		wantEnd(t, r, Exited, 0)
	})
}

func TestHalfReceivedRunIsNotAdopted(t *testing.T) {
	eachMode(t, func(t *testing.T, mode scheduler.Mode, newAgent func() *Agent) {
		r, b := startCounting(t, newAgent(), counter(t, mode)), newAgent()
		// A closed agent leaves its files and guards just as one that crashed does.
		m := (&move{at: scheduler.PhasePause, onSource: b.Close}).run(t, r, b)
		if m.sendErr == nil || m.receiveErr == nil {
			t.Fatalf("Send gave %v and Receive %v", m.sendErr, m.receiveErr)
		}
		_, half := restart(t, b)
		wantEnd(t, half, Dead, 0)
		if log := read(half.LogPath()); log != "" {
			t.Errorf("the destination ran the task: %q", log)
		}
	})
}

func TestHalfWrittenCheckpointDoesNotMove(t *testing.T) {
	for trap, c := range map[string]struct {
		grace time.Duration
		want  string
	}{
		"echo half >state":                {50 * time.Millisecond, "longer --grace"},
		"echo half >state; kill -KILL $$": {time.Hour, "died while it wrote its checkpoint"},
	} {
		r, b := start(t, newAgent(t), shell(`trap '`+trap+`' TERM; echo >ready; `+untilGo, inMode(scheduler.Files), grace(c.grace))), newAgent(t)
		awaitFile(t, r, "ready")
		m := new(move).run(t, r, b)
		m.wantFailure(t, b, false)
		check(t, r.Resume(bounded(t)))
		if why := wantEnd(t, r, Dead, 0).Why; !strings.Contains(why, c.want) || !strings.Contains(m.sendErr.Error(), c.want) {
			t.Errorf("why = %q and Send gave %q, want %q", why, m.sendErr, c.want)
		}
	}
}

func TestResumeCommand(t *testing.T) {
	run := func(resume ...string) (*move, *Agent) {
		b := newAgent(t)
		order := counter(t, scheduler.Files, func(s *scheduler.Spec) { s.ResumeCommand, s.Outputs = resume, []string{"result"} })
		return new(move).run(t, startCounting(t, newAgent(t), order), b), b
	}
	m, _ := run("cp", "state", "result")
	if end := wantEnd(t, m.wantSuccess(t), Exited, 0); end.Exit.Error != "" {
		t.Errorf("exit = %+v", end.Exit)
	}
	m, b := run("no-such-program")
	if m.wantFailure(t, b, true); !errors.Is(m.receiveErr, ErrUnfit) {
		t.Errorf("Receive gave %v", m.receiveErr)
	}
}

func TestGreetingNamesTheClock(t *testing.T) {
	otherClock, newer := ownGreeting(), ownGreeting()
	otherClock[1]++
	newer[0]++
	for hello, want := range map[greeting]struct{ shared, refused bool }{
		ownGreeting(): {shared: true}, otherClock: {}, newer: {refused: true},
	} {
		var peer peerClock
		_, err := peer.dialer(func(context.Context) (net.Conn, error) {
			near, far := net.Pipe()
			go func() { _, _ = far.Write(hello[:]) }()
			return near, nil
		})(bounded(t))
		if peer.shared.Load() != want.shared || (err != nil) != want.refused {
			t.Errorf("shared: %v, error: %v; want %+v", peer.shared.Load(), err, want)
		}
	}
}
