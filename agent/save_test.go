//go:build linux

package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/drover-sched/drover/checkpoint/store"
	"github.com/drover-sched/drover/scheduler"
)

// keeper returns a Dialer for an agent's store.
func keeper(t *testing.T, a *Agent, task scheduler.TaskID) Dialer {
	access := store.Access{Task: uint64(task), MaySave: func(store.ID) error { return nil }}
	return func(context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		served := make(chan struct{})
		t.Cleanup(func() { <-served })
		go func() {
			defer close(served)
			_ = a.Store().Serve(t.Context(), far, access) // the peer is told
		}()
		return near, nil
	}
}

func save(t *testing.T, r *Run, number uint64, to *Agent, stay bool) scheduler.Generation {
	t.Helper()
	g, err := r.Save(bounded(t), scheduler.GenerationID{RunID: r.ID(), Number: number}, keeper(t, to, r.ID().Task), stay)
	check(t, err)
	return g
}

// restore continues a run on the node that keeps its checkpoint.
func restore(t *testing.T, r *Run, g scheduler.Generation, on *Agent) (*Run, error) {
	return on.Restore(bounded(t), next(r.Order()), g.ID, keeper(t, on, r.ID().Task))
}

func TestRestoreTakesBackStateFilesAndLogTogether(t *testing.T) {
	eachMode(t, func(t *testing.T, mode scheduler.Mode, newAgent func() *Agent) {
		r, b := startCounting(t, newAgent(), counter(t, mode)), newAgent()
		first := save(t, r, 1, b, true)
		awaitProgress(t, r)
		second := save(t, r, 2, b, true)
		awaitProgress(t, r)
		check(t, r.Kill(bounded(t)))
		if first.LogBytes <= 0 || second.LogBytes <= first.LogBytes || second.SentBytes <= 0 || second.Pause <= 0 || second.Total < second.Pause {
			t.Errorf("generations %+v and %+v", first, second)
		}

		check(t, os.Truncate(b.Store().Path(StoreID(second.ID)), 40))
		if _, err := restore(t, r, second, b); !errors.Is(err, ErrDamaged) {
			t.Fatalf("a truncated generation gave %v", err)
		}
		restored, err := restore(t, r, first, b)
		check(t, err)
		finishCounting(t, restored)
		if log := read(r.LogPath())[:first.LogBytes] + read(restored.LogPath()); log != read(filepath.Join(restored.Dir(), "lines")) {
			t.Errorf("the logs add up to %q", log)
		}
	})
}

func TestParkedTaskStaysPaused(t *testing.T) {
	eachMode(t, func(t *testing.T, mode scheduler.Mode, newAgent func() *Agent) {
		for _, cwd := range []string{"", t.TempDir()} {
			r, b := startCounting(t, newAgent(), counter(t, mode, func(s *scheduler.Spec) { s.Cwd = cwd })), newAgent()
			g := save(t, r, 1, b, false)
			restored, err := restore(t, r, g, b)
			check(t, err)
			finishCounting(t, restored)
			if wantPaused(t, r); int64(len(read(r.LogPath()))) != g.LogBytes {
				t.Error("the parked task has run on")
			}
		}
	})
}

func TestUnreachableKeeper(t *testing.T) {
	a := newAgent(t)
	r := startCounting(t, a, counter(t, scheduler.Live))
	id := scheduler.GenerationID{RunID: r.ID(), Number: 1}
	hangUp := func(context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		return near, far.Close()
	}
	if _, err := r.Save(bounded(t), id, hangUp, true); err == nil {
		t.Error("Save succeeded")
	}
	if _, err := a.Restore(bounded(t), next(r.Order()), id, hangUp); err == nil || errors.Is(err, ErrDamaged) {
		t.Errorf("Restore gave %v", err)
	}
	finishCounting(t, r)
}

func TestSaveAfterACheckpointExit(t *testing.T) {
	a := newAgent(t)
	run := func(code string) *Run {
		r := start(t, a, shell(`[ -z "$DROVER_RESUMED" ] || exec cat state; echo saved >state; exit `+code, func(s *scheduler.Spec) {
			s.Mode, s.CheckpointCodes = scheduler.Files, []int{85}
		}))
		<-r.Done()
		return r
	}
	r := run("85")
	restored, err := restore(t, r, save(t, r, 1, a, false), a)
	check(t, err)
	if wantEnd(t, restored, Exited, 0); read(restored.LogPath()) != "saved\n" {
		t.Errorf("log = %q", read(restored.LogPath()))
	}
	r = run("1")
	if _, err := r.Save(bounded(t), scheduler.GenerationID{RunID: r.ID(), Number: 1}, keeper(t, a, r.ID().Task), false); !errors.Is(err, errEnded) {
		t.Errorf("saving a task that failed gave %v", err)
	}
}

func TestAtomicFilesAreSavedWithoutAStop(t *testing.T) {
	const script = `[ -z "$DROVER_RESUMED" ] || { echo $(cat input state) $(tail -n 1 lines); exit; }
		echo kept >input; while n=$((n+1)); do echo $n >>lines; echo $n >new; mv new state; done`
	a := newAgent(t)
	r := startCounting(t, a, shell(script, func(s *scheduler.Spec) { s.Mode, s.AtomicFiles = scheduler.Files, []string{"state"} }))
	pid := r.PID()
	g := save(t, r, 1, a, true)
	if awaitProgress(t, r); r.PID() != pid {
		t.Error("the task was started again")
	}
	restored, err := restore(t, r, g, a)
	check(t, err)
	wantEnd(t, restored, Exited, 0)
	var state, written int
	if _, err := fmt.Sscanf(read(restored.LogPath()), "kept %d %d", &state, &written); err != nil || written < state || written > state+1 {
		t.Errorf("the copy has checkpoint %d beside %d lines (%v)", state, written, err)
	}
}
