package workers

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/checkpoint/control"
	"github.com/drover-sched/drover/checkpoint/pages"
	"github.com/drover-sched/drover/checkpoint/transfer"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestGo(t *testing.T) {
	program := filepath.Join(t.TempDir(), "collatz")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", program, "./go").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	testExample(t, program)
}

func TestPython(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("python3 is not installed")
	}
	testExample(t, "python3", "-B", "python/collatz.py")
}

func testExample(t *testing.T, command ...string) {
	ctx := t.Context()
	start := func(socket, limit string) (*exec.Cmd, *bytes.Buffer) {
		cmd, out := exec.CommandContext(ctx, command[0], append(command[1:], limit)...), new(bytes.Buffer)
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), control.EnvSocket+"="+socket), out, os.Stderr
		must(0, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
		return cmd, out
	}
	listen := func(socket string) *control.Worker {
		w := must(control.Listen(socket))
		t.Cleanup(func() { _ = w.Close() })
		return w
	}
	if cmd, out := start("", "1000"); cmd.Wait() != nil || out.String() != "871 takes 178 steps\n" {
		t.Fatalf("outside drover: %q", out)
	}

	// The source cannot finish, and is adopted by a second agent while paused.
	dir := filepath.Join(t.TempDir(), strings.Repeat("deep", 30))
	must(0, os.Mkdir(dir, 0o700))
	socket := filepath.Join(dir, "source")
	source := listen(socket)
	start(socket, "4000000000")
	must(0, source.Start(ctx))
	for searchOf(t, source)[0] < 1000 {
		time.Sleep(time.Millisecond)
	}
	must(source.Pause(ctx))
	must(0, source.Close())
	source = listen(socket)
	if status := must(source.Status(ctx)); status != control.Paused {
		t.Fatalf("the next agent found status %v", status)
	}
	must(source.Resume(ctx))

	// The destination's limit is already passed, so it prints what it was given.
	socket = filepath.Join(dir, "destination")
	destination := listen(socket)
	cmd, out := start(socket, "1")
	move(t, source, destination)
	s := searchOf(t, source)
	if want := fmt.Sprintf("resumed after %d\n%d takes %d steps\n", s[0], s[1], s[2]); cmd.Wait() != nil || out.String() != want {
		t.Errorf("the destination printed %q, not %q", out, want)
	}
}

func searchOf(t *testing.T, w *control.Worker) (search [3]uint64) {
	must(0, binary.Read(io.NewSectionReader(must(w.Memory(t.Context())).File, 0, 24), binary.NativeEndian, &search))
	return search
}

func move(t *testing.T, source, destination *control.Worker) {
	near, far := net.Pipe()
	conns, received := make(chan net.Conn, 1), make(chan error)
	conns <- far
	go func() {
		_, err := transfer.Receive(t.Context(), transfer.Destination{
			Conns: conns, Prepare: destination.Load,
			Resume: func(ctx context.Context, _ []byte) (time.Time, error) { return destination.Resume(ctx) },
		})
		received <- err
	}()
	_, _, err := transfer.Send(t.Context(), transfer.Source{
		Dial:   func(context.Context) (net.Conn, error) { return near, nil },
		Memory: must(pages.NewSource(must(source.Memory(t.Context())), pages.Auto)),
		Pause: func(ctx context.Context) (transfer.Paused, error) {
			last, err := source.Pause(ctx)
			return transfer.Paused{LastStep: last}, err
		},
	})
	if err := errors.Join(err, <-received); err != nil {
		t.Fatal(err)
	}
}
