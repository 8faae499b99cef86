package control

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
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

func wantStatus(t *testing.T, w *Worker, want Status) {
	t.Helper()
	if got, err := w.Status(t.Context()); got != want || err != nil {
		t.Fatalf("status %v, %v; want %v", got, err, want)
	}
}

// deepPath is longer than a socket address can be.
func deepPath(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), strings.Repeat("deep", 40))
	must(0, os.Mkdir(dir, 0o700))
	return filepath.Join(dir, "socket")
}

func listen(t *testing.T, path string) *Worker {
	w := must(Listen(path))
	t.Cleanup(func() { _ = w.Close() })
	return w
}

// count runs a worker that counts its steps in its first byte.
func count(ctx context.Context, path string) {
	l := must(Dial(path, 10))
	for ctx.Err() == nil {
		if Pausing(l.Word.Load()) {
			l.Hold(time.Now())
		}
		l.State[0]++
		time.Sleep(50 * time.Microsecond)
	}
}

func steps(t *testing.T, w *Worker) byte {
	var b [1]byte
	must(must(w.Memory(t.Context())).File.ReadAt(b[:], 0))
	return b[0]
}

func TestEachNewAgentFindsTheWorkerAsItWasLeft(t *testing.T) {
	ctx, path := t.Context(), deepPath(t)
	go count(ctx, path) // before any agent listens
	w := listen(t, path)
	replace := func(want Status) {
		must(0, w.Close())
		w = listen(t, path)
		wantStatus(t, w, want)
	}
	wantStatus(t, w, Waiting)
	replace(Waiting)
	must(0, w.Start(ctx))
	tracked := must(w.Memory(ctx)).Pagemap != nil
	replace(Running)

	before := time.Now()
	last := must(w.Pause(ctx))
	stopped := steps(t, w)
	replace(Paused)
	if again := must(w.Pause(ctx)); !again.Equal(last) || last.Before(before) || steps(t, w) != stopped {
		t.Errorf("asked at %v, paused at %v, then at %v", before, last, again)
	}
	if memory := must(w.Memory(ctx)); memory.Size != 10 || memory.Address == 0 || (memory.Pagemap != nil) != tracked {
		t.Errorf("adopted %+v", memory)
	}
	before = time.Now()
	if first := must(w.Resume(ctx)); first.Before(before) {
		t.Errorf("resumed at %v, first step at %v", before, first)
	}
	for steps(t, w) == stopped {
		time.Sleep(time.Millisecond)
	}
}

func TestALoadedWorkerWaitsForResumeAcrossAgents(t *testing.T) {
	ctx, path := t.Context(), deepPath(t)
	w, memory := listen(t, path), must(NewMemory(10))
	go count(ctx, path)
	must(0, w.Load(ctx, memory))
	must(memory.File.WriteAt([]byte{42}, 0))
	must(0, w.Close())
	w = listen(t, path)
	must(0, w.Start(ctx))
	wantStatus(t, w, Loaded)
	if got := steps(t, w); got != 42 {
		t.Errorf("the state holds %d", got)
	}
	must(w.Resume(ctx))
	wantStatus(t, w, Running)
}

func TestAnUnhelpfulWorkerFailsTheCallInTime(t *testing.T) {
	path := deepPath(t)
	w := listen(t, path)
	soon := func() context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	wantError(t, w.Load(soon(), must(NewMemory(1))), "did not open its state")
	go func() { _ = w.Start(t.Context()) }()
	must(Dial(path, 1))
	must(w.Memory(t.Context()))
	wantError(t, errorOf(w.Pause(soon())), "did not reach a safe point")
	wantStatus(t, w, Running)
	wantError(t, errorOf(Dial(path, 1)), "opened its state already")
	wantError(t, errorOf(Dial(path+"/missing/socket", 1)), "unset DROVER_SOCKET")
}

func TestBothEndsHearOfADifferentSize(t *testing.T) {
	path := deepPath(t)
	w, loaded := listen(t, path), make(chan error)
	go func() { loaded <- w.Load(t.Context(), must(NewMemory(20))) }()
	const want = "asks for 10 bytes of state but its saved state has 20"
	wantError(t, errorOf(Dial(path, 10)), want)
	wantError(t, <-loaded, want)
}

func TestBadMessagesEndTheConversation(t *testing.T) {
	for text, want := range map[string]string{
		"hello 2 and more":          "protocol version 2",
		"hello 1 0 0":               "not between",
		"hello 1 99999999999999 0":  "not between",
		"hello":                     "malformed",
		"paused 1 yesterday":        "malformed",
		"goodbye":                   "unknown message",
		"running 1 1":               ErrExited.Error(),
		strings.Repeat("long", 999): "unknown message",
	} {
		path := deepPath(t)
		w := listen(t, path)
		conn := must(atSocket(path, func(a *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix(a.Net, nil, a) }))
		must(conn.Write([]byte(text)))
		must(0, conn.Close())
		wantError(t, w.Start(t.Context()), want)
	}
}

func TestCloseFailsWaitingCalls(t *testing.T) {
	w := listen(t, deepPath(t))
	go w.Close()
	if _, err := w.Pause(t.Context()); !errors.Is(err, net.ErrClosed) {
		t.Error(err)
	}
}

func FuzzMessage(f *testing.F) {
	f.Add(verbHello, "1 4096 0")
	f.Add(verbDeclined, "3 no room")
	f.Fuzz(func(t *testing.T, verb, args string) {
		var w Worker
		if err := w.handle(&message{verb: verb, args: args}); err == nil && (w.memory.Size < 0 || w.memory.Size > MaxSize) {
			t.Errorf("accepted a size of %d", w.memory.Size)
		}
	})
}
