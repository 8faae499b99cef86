package checkpoint

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drover-sched/drover/checkpoint/control"
)

// listen returns an agent for the next Open in this process.
func listen(t *testing.T) *control.Worker {
	path := filepath.Join(t.TempDir(), "socket")
	t.Setenv(control.EnvSocket, path)
	agent := must(control.Listen(path))
	t.Cleanup(func() { _ = agent.Close() })
	return agent
}

func fresh(t *testing.T) *control.Worker {
	agent := listen(t)
	go func() { _ = agent.Start(t.Context()) }()
	return agent
}

// repeat calls f in a goroutine until the test ends.
func repeat(t *testing.T, f func()) {
	go func() {
		for t.Context().Err() == nil {
			f()
		}
	}()
}

func TestSleepAnswersAPauseAndAddsItsLength(t *testing.T) {
	agent := fresh(t)
	long := must(Open(1))
	go long.Sleep(time.Hour)
	must(agent.Pause(t.Context()))

	agent = fresh(t)
	w := must(Open(1))
	held := make(chan time.Duration, 1)
	go func() {
		last := must(agent.Pause(t.Context()))
		time.Sleep(5 * time.Millisecond)
		held <- must(agent.Resume(t.Context())).Sub(last)
	}()
	for {
		start := time.Now()
		if paused := w.Sleep(time.Millisecond); paused > 0 {
			if took := time.Since(start); paused < <-held || paused != w.Paused() || took < paused+time.Millisecond {
				t.Errorf("a sleep with a pause of %v took %v", paused, took)
			}
			return
		}
	}
}

func TestAPauseFindsEveryGoroutineAtASafePoint(t *testing.T) {
	agent := fresh(t)
	w, pairs, err := OpenAs[[3][2]atomic.Int64]()
	if err != nil {
		t.Fatal(err)
	}
	var stop atomic.Bool
	for i := range pairs {
		w.Go(func() {
			// The first leaves early, and the second rests between steps.
			for n := 0; !stop.Load() && (i > 0 || n < 20); n++ {
				pairs[i][0].Add(1)
				time.Sleep(time.Microsecond)
				pairs[i][1].Add(1)
				w.Sleep(time.Duration(i%2) * 3 * time.Millisecond)
			}
		})
	}
	done := make(chan struct{})
	go func() { w.Wait(); close(done) }()
	for round := 0; round < 100 || pairs[0][1].Load() < 20; round++ {
		withdrawn, cancel := context.WithTimeout(t.Context(), time.Duration(round%50)*time.Microsecond)
		_, _ = agent.Pause(withdrawn)
		cancel()
		must(agent.Pause(t.Context()))
		for i := range pairs {
			if a, b := pairs[i][0].Load(), pairs[i][1].Load(); a != b {
				t.Fatalf("goroutine %d was paused in a step: %d, %d", i, a, b)
			}
		}
		must(agent.Resume(t.Context()))
	}
	stop.Store(true)
	<-done
}

func TestAFailedHookFailsThePauseAndNotTheProgram(t *testing.T) {
	agent := fresh(t)
	w := must(Open(1))
	var calls atomic.Int64
	w.OnPause(func() error {
		if calls.Add(1) == 1 {
			return errors.New("disk full")
		}
		return nil
	})
	repeat(t, func() { w.Sleep(time.Millisecond) })
	wantError(t, errorOf(agent.Pause(t.Context())), "cannot pause: disk full")
	must(agent.Pause(t.Context()))
}

func TestAValueComesBackAsItWasAtThePause(t *testing.T) {
	type search struct {
		Seen   map[string]int
		Budget int
	}
	source, before := fresh(t), search{Budget: 10}
	w := must(OpenValue(&before))
	before = search{Seen: map[string]int{"a": 1}}
	go w.Sleep(time.Hour)
	must(source.Pause(t.Context()))

	destination, after := listen(t), search{Budget: 10}
	go func() {
		_ = destination.Load(t.Context(), must(source.Memory(t.Context())))
		_, _ = destination.Resume(t.Context())
	}()
	if w := must(OpenValue(&after)); !w.Resumed() || !reflect.DeepEqual(after, before) {
		t.Errorf("resumed %v with %+v", w.Resumed(), after)
	}
}
