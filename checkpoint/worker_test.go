package checkpoint

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errorOf[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one that says %q", err, text)
	}
}

func TestOutsideDroverTheStateIsPlainMemory(t *testing.T) {
	t.Setenv("DROVER_SOCKET", "")
	w := must(Open(13))
	w.Safepoint()
	w.Go(w.Safepoint)
	w.Wait()
	start := time.Now()
	if paused := w.Sleep(3 * time.Millisecond); paused != 0 || time.Since(start) < 3*time.Millisecond {
		t.Errorf("slept %v, of which %v paused", time.Since(start), paused)
	}
	if w.Resumed() || string(w.Bytes()) != strings.Repeat("\x00", 13) {
		t.Errorf("resumed %v with %v", w.Resumed(), w.Bytes())
	}
	wantError(t, errorOf(Open(0)), "must be positive")
}

func TestViews(t *testing.T) {
	state := plainMemory(21)
	words := must(View[uint64](state))
	if words[1] = 1<<64 - 1; len(words) != 2 || state[7] != 0 || state[8] != 255 {
		t.Errorf("%v is not a view of %v", words, state)
	}
	type particle struct{ Tags [2]struct{ name string } }
	wantError(t, errorOf(View[particle](state)), "particle.Tags[].name is of type string")
	wantError(t, errorOf(View[time.Time](state)), "holds a pointer")
	wantError(t, errorOf(View[uint64](state[1:])), "multiple of")
	wantError(t, errorOf(View[uint64](state[:7])), "cannot view 7 bytes")
	wantError(t, errorOf(View[struct{}](state)), "which takes 0")
	_, _, err := OpenAs[[]int]()
	wantError(t, err, "holds a pointer")
}

func TestOpenValueRefusesWhatItWouldLose(t *testing.T) {
	t.Setenv("DROVER_SOCKET", "")
	type hidden struct{ count int }
	wantError(t, errorOf(OpenValue(&map[int][]*hidden{1: {{count: 1}}})), "[][].count would not be saved")
	wantError(t, errorOf(OpenValue(&struct{ Next func() }{})), "cannot be saved")
	type tree struct {
		Children []*tree
		Made     time.Time
		Random   rand.PCG
	}
	must(OpenValue(&tree{}))
}

func BenchmarkSafepoint(b *testing.B) {
	w := must(Open(1))
	for b.Loop() {
		w.Safepoint()
	}
}
