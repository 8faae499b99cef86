package transfer_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/drover-sched/drover/checkpoint/control"
	"github.com/drover-sched/drover/checkpoint/transfer"
)

// filesMove moves an empty directory with hooks that do nothing.
func filesMove(t *testing.T) *move {
	l := newLink(t, nil)
	return &move{
		src: transfer.Source{
			Dial: l.dial, Dir: t.TempDir(),
			Pause: func(context.Context) (transfer.Paused, error) { return transfer.Paused{}, nil },
		},
		dst: transfer.Destination{
			Conns: l.conns, Dir: filepath.Join(t.TempDir(), "task"),
			Resume: func(context.Context, []byte) (time.Time, error) { return time.Time{}, nil },
		},
	}
}

func TestADirectoryMovesWithoutMemory(t *testing.T) {
	m := filesMove(t)
	write := func(text string) { must(0, os.WriteFile(filepath.Join(m.src.Dir, "file"), []byte(text), 0o600)) }
	read := func() string { return string(must(os.ReadFile(filepath.Join(m.dst.Dir, "file")))) }
	var seen []string
	var phases [2][]transfer.Phase
	write("input")
	m.src.OnPhase = func(p transfer.Phase) { phases[0] = append(phases[0], p) }
	m.dst.OnPhase = func(p transfer.Phase) { phases[1] = append(phases[1], p) }
	m.dst.Prepare = func(context.Context, control.Memory) error {
		seen = append(seen, read())
		return nil
	}
	m.src.Pause = func(context.Context) (transfer.Paused, error) {
		write("last words")
		return transfer.Paused{LastStep: time.Unix(100, 0), Note: []byte("note")}, nil
	}
	m.dst.Resume = func(_ context.Context, note []byte) (time.Time, error) {
		seen = append(seen, read(), string(note))
		return time.Unix(103, 0), nil
	}
	m.run(t.Context())
	m.mustSucceed(t)
	if want := []string{"input", "last words", "note"}; !slices.Equal(seen, want) {
		t.Errorf("the destination saw %q", seen)
	}
	if want := []transfer.Phase{0, 1, 2, 3, 4}; !slices.Equal(phases[0], want) || !slices.Equal(phases[1], want) {
		t.Errorf("phases: %v", phases)
	}
	if m.sent != m.received || m.sent.Downtime != 3*time.Second || m.sent.SentBytes <= m.sent.StateBytes {
		t.Errorf("sent %+v, received %+v", m.sent, m.received)
	}
}

func TestAFailedHookEndsBothEnds(t *testing.T) {
	broken := errors.New("broken hook")
	for name, c := range map[string]struct {
		alter func(*move)
		want  transfer.Outcome
	}{
		"prepare": {func(m *move) {
			m.dst.Prepare = func(context.Context, control.Memory) error { return broken }
		}, transfer.Kept},
		"pause": {func(m *move) {
			m.src.Pause = func(context.Context) (transfer.Paused, error) { return transfer.Paused{}, broken }
		}, transfer.Kept},
		"resume": {func(m *move) {
			m.dst.Resume = func(context.Context, []byte) (time.Time, error) { return time.Time{}, broken }
		}, transfer.InDoubt},
	} {
		m := filesMove(t)
		c.alter(m)
		if m.run(t.Context()); m.outcome != c.want || !says(m.sendErr, "broken hook") || !says(m.recvErr, "broken hook") {
			t.Errorf("%s: %v: %v, %v", name, m.outcome, m.sendErr, m.recvErr)
		}
	}
}

func TestALostAnswerLeavesTheSourceInDoubtAndTheTaskMoved(t *testing.T) {
	m := filesMove(t)
	var socket net.Conn
	l := newLink(t, func(conn net.Conn) net.Conn { socket = conn; return conn })
	m.src.Dial, m.dst.Conns = l.dial, l.conns
	m.dst.Resume = func(context.Context, []byte) (time.Time, error) { return time.Time{}, socket.Close() }
	if m.run(t.Context()); m.outcome != transfer.InDoubt || m.sendErr == nil || m.recvErr != nil {
		t.Errorf("%v: %v, %v", m.outcome, m.sendErr, m.recvErr)
	}
}

func TestCancellingEndsAMoveThatWaitsForATask(t *testing.T) {
	m := filesMove(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	m.src.Pause = func(ctx context.Context) (transfer.Paused, error) {
		cancel()
		<-ctx.Done()
		return transfer.Paused{}, nil
	}
	if m.run(ctx); m.outcome != transfer.Kept || !errors.Is(m.sendErr, context.Canceled) || m.recvErr == nil {
		t.Errorf("%v: %v, %v", m.outcome, m.sendErr, m.recvErr)
	}
}

// piped returns a connection that delivers input and then ends, or stays silent
// if input is empty.
func piped(input []byte) net.Conn {
	near, far := net.Pipe()
	go func() { _, _ = io.Copy(io.Discard, far) }()
	if len(input) > 0 {
		go func() {
			_, _ = far.Write(input)
			_ = far.Close()
		}()
	}
	return near
}

func only(conn net.Conn) chan net.Conn {
	conns := make(chan net.Conn, 1)
	conns <- conn
	return conns
}

func TestASilentPeerTimesOutAndABusyOneDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := transfer.Source{Dial: func(context.Context) (net.Conn, error) { return piped(nil), nil }}
		if outcome, _, err := transfer.Send(t.Context(), src); outcome != transfer.Kept || !says(err, "silent for 20s") {
			t.Errorf("source: %v, %v", outcome, err)
		}
		for _, conns := range []chan net.Conn{nil, only(piped(nil))} {
			if _, err := transfer.Receive(t.Context(), transfer.Destination{Conns: conns}); !says(err, "20s") {
				t.Errorf("destination: %v", err)
			}
		}

		near, far := net.Pipe()
		m := &move{
			src: transfer.Source{
				Dial: func(context.Context) (net.Conn, error) { return near, nil },
				Pause: func(context.Context) (transfer.Paused, error) {
					time.Sleep(time.Hour + time.Second)
					return transfer.Paused{}, nil
				},
			},
			dst: transfer.Destination{
				Conns:  only(far),
				Resume: func(context.Context, []byte) (time.Time, error) { return time.Time{}, nil },
			},
		}
		m.run(t.Context())
		m.mustSucceed(t)
	})
}

const offerOfAPage = "O\x18\x00" + "\x01\x00\x00\x00\x00\x00\x00\x00" + "\x00\x10\x00\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00"

func receiveBytes(t *testing.T, input string) error {
	_, err := transfer.Receive(t.Context(), transfer.Destination{
		Conns: only(piped([]byte(input + ".\x00\x00"))), Timeout: time.Second,
		Resume: func(context.Context, []byte) (time.Time, error) { return time.Time{}, errors.New("resumed") },
	})
	return err
}

func TestStrangeStreamsAreRefused(t *testing.T) {
	for input, want := range map[string]string{
		"O\x08\x00\x02\x00\x00\x00\x00\x00\x00\x00": "transfer version 2",
		"O\x01\x00\x01":            "too short",
		offerOfAPage + "L\x00\x00": "out of turn",
		offerOfAPage + "F\x00\x00": "out of turn",
		offerOfAPage:               "hung up",
	} {
		if err := receiveBytes(t, input); !says(err, want) {
			t.Errorf("%q: %v", input, err)
		}
	}
}

func FuzzReceive(f *testing.F) {
	f.Add(offerOfAPage + "H\x08\x00\x01\x00\x00\x00\x00\x00\x00\x00" + "P\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00" + "S\x00\x00")
	f.Fuzz(func(t *testing.T, input string) {
		if receiveBytes(t, input) == nil {
			t.Error("a task that was not resumed counts as moved")
		}
	})
}
