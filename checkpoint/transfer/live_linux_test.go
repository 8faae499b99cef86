package transfer_test

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drover-sched/drover/checkpoint/pages"
	"github.com/drover-sched/drover/checkpoint/transfer"
	"github.com/drover-sched/drover/emulator/worker"
)

func forBothTrackers(t *testing.T, test func(*testing.T, pages.Kind)) {
	for _, kind := range []pages.Kind{pages.Kernel, pages.Hash} {
		t.Run(string(kind), func(t *testing.T) { test(t, kind) })
	}
}

func TestMovesKeepTheResult(t *testing.T) {
	forBothTrackers(t, func(t *testing.T, kind pages.Kind) {
		for _, c := range []worker.Config{
			{State: 5000, Moves: 3},
			{State: 256 << 10, Hot: 64 << 10, DirtyRate: 1 << 20, Moves: 3},
			{State: 12 << 20, Hot: 5 << 20, Moves: 3},
		} {
			task := startTask(t, c, kind)
			must(0, os.WriteFile(filepath.Join(task.dir, "input"), []byte("kept"), 0o600))
			for range c.Moves {
				m := task.move(newLink(t, nil), nil)
				m.mustSucceed(t)
				f := m.sent
				if f.Tracker != kind || f.StateBytes != c.State || f.SentBytes < c.State || f.SentBytes > 3*c.State+8192 ||
					f.Downtime <= 0 || f.DowntimeBound < f.Downtime || (f.Streams > 1) != (c.State > 8<<20) {
					t.Errorf("figures for %+v: %+v", c, f)
				}
			}
			if runs := task.finish().Runs; len(runs) != c.Moves+1 {
				t.Errorf("%d moves gave runs %v", c.Moves, runs)
			}
			if got := must(os.ReadFile(filepath.Join(task.dir, "input"))); string(got) != "kept" {
				t.Errorf("the input arrived as %q", got)
			}
		}
	})
}

func TestAWorkerThatOutrunsTheLinkIsSlowedAndMoved(t *testing.T) {
	forBothTrackers(t, func(t *testing.T, kind pages.Kind) {
		const state, bytesPerSecond = 2 << 20, 16 << 20
		task := startTask(t, worker.Config{State: state, Hot: state, Moves: 1}, kind)
		var wire sync.Mutex
		m := task.move(newLink(t, tapped(func(n int) error {
			wire.Lock()
			defer wire.Unlock()
			time.Sleep(time.Duration(n) * time.Second / bytesPerSecond)
			return nil
		})), nil)
		m.mustSucceed(t)
		if !m.sent.Throttled || m.sent.SentBytes > 3*state || m.sent.LinkRate > bytesPerSecond {
			t.Errorf("figures: %+v", m.sent)
		}
		task.finish()
	})
}

func TestALinkCutInAnyPhaseLeavesOneOwner(t *testing.T) {
	forBothTrackers(t, func(t *testing.T, kind pages.Kind) {
		task := startTask(t, worker.Config{State: 9 << 20, Hot: 64 << 10, Moves: 1}, kind)
		for phase := transfer.PhasePrepare; phase <= transfer.PhaseResume; phase++ {
			var cut atomic.Bool
			l := newLink(t, func(conn net.Conn) net.Conn {
				return tap{conn, func(int) error {
					if cut.Load() {
						return errors.Join(errors.New("cut"), conn.Close())
					}
					return nil
				}}
			})
			m := task.move(l, func(m *move) {
				m.src.OnPhase = func(p transfer.Phase) { cut.Store(p >= phase) }
			})
			want := transfer.Kept
			if phase == transfer.PhaseResume {
				want = transfer.InDoubt
			}
			if m.outcome != want || m.sendErr == nil || m.recvErr == nil {
				t.Fatalf("cut in %v: %v, %v, %v", phase, m.outcome, m.sendErr, m.recvErr)
			}
		}
		task.move(newLink(t, nil), nil).mustSucceed(t)
		task.finish()
	})
}

func TestAStateOfAnotherSizeIsRefusedByName(t *testing.T) {
	task := startTask(t, worker.Config{State: 8192, Moves: 1}, pages.Auto)
	task.config.State = 16384
	m := task.move(newLink(t, nil), nil)
	if want := "asks for 16384 bytes of state but its saved state has 8192"; m.outcome != transfer.Kept || !says(m.recvErr, want) {
		t.Errorf("%v: %v", m.outcome, m.recvErr)
	}
}

func TestAWorkerThatDiesFailsTheMove(t *testing.T) {
	task := startTask(t, worker.Config{Moves: 1}, pages.Auto)
	l := newLink(t, nil)
	m := &move{
		src: transfer.Source{
			Dial: l.dial, Memory: must(pages.NewSource(must(task.Memory(t.Context())), pages.Auto)),
			Pause: func(ctx context.Context) (transfer.Paused, error) {
				_ = task.cmd.Process.Kill()
				_ = task.cmd.Wait()
				_, err := task.Pause(ctx)
				return transfer.Paused{}, err
			},
		},
		dst: transfer.Destination{Conns: l.conns},
	}
	if m.run(t.Context()); m.outcome != transfer.Kept || !says(m.sendErr, "exited") || m.recvErr == nil {
		t.Errorf("%v: %v, %v", m.outcome, m.sendErr, m.recvErr)
	}
}
