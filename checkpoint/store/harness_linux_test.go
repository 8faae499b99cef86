package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/drover-sched/drover/checkpoint/control"
	"github.com/drover-sched/drover/checkpoint/pages"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

const task = 7

func gen(number uint64) ID { return ID{Task: task, Epoch: 1, Number: number} }

// A rig is a task with its Saver, and a holder.
type rig struct {
	t      testing.TB
	store  *Store
	access Access
	saver  *Saver
	dir    string
	state  []byte
	random *rand.ChaCha8
	want   map[ID]string
}

// newRig makes a task whose memory, of the given number of pages, is all in use.
func newRig(t testing.TB, statePages int) *rig {
	r := &rig{
		t: t, store: must(Open(t.TempDir())), dir: t.TempDir(),
		access: Access{Task: task, MaySave: func(ID) error { return nil }},
		random: rand.NewChaCha8([32]byte{}), want: map[ID]string{},
	}
	source := Source{Dir: r.dir}
	if statePages > 0 {
		memory := must(control.NewMemory(int64(statePages) * pages.Size))
		image := must(pages.NewImage(memory))
		t.Cleanup(func() { image.Close(); check(memory.File.Close()) })
		r.state, source.Memory = image.Bytes(), must(pages.NewSource(memory, pages.Hash))
		must(r.random.Read(r.state))
	}
	r.saver = NewSaver(source)
	t.Cleanup(func() { r.saver.Close() })
	return r
}

// step changes one page, and appends a line to a file.
func (r *rig) step() {
	if len(r.state) > 0 {
		r.state[r.random.Uint64()%uint64(len(r.state))]++
	}
	f := must(os.OpenFile(filepath.Join(r.dir, "lines"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644))
	must(fmt.Fprintln(f, r.random.Uint64()%10))
	check(f.Close())
}

func describe(dir string, state, note []byte) string {
	text := fmt.Sprintf("note %q, memory %x", note, sha256.Sum256(state))
	for _, name := range must(fs.Glob(os.DirFS(dir), "*")) {
		text += fmt.Sprintf(", %s %x", name, sha256.Sum256(must(os.ReadFile(filepath.Join(dir, name)))))
	}
	return text
}

// serve calls client with a connection to the holder, and waits for both.
func (r *rig) serve(client func(net.Conn)) {
	near, far := net.Pipe()
	var holder sync.WaitGroup
	holder.Go(func() { _ = r.store.Serve(r.t.Context(), far, r.access) })
	client(near)
	holder.Wait()
}

// trySave saves a task that takes a step just before its pause and one just after.
func (r *rig) trySave(id ID, wrap func(net.Conn) net.Conn) (saved Saved, err error) {
	paused, want := false, ""
	hooks := Hooks{
		Pause: func(context.Context) ([]byte, error) {
			r.step()
			note := []byte(id.String())
			paused, want = true, describe(r.dir, r.state, note)
			return note, nil
		},
		Resume: func() {
			paused = false
			r.step()
		},
	}
	r.serve(func(conn net.Conn) {
		if wrap != nil {
			conn = wrap(conn)
		}
		saved, err = r.saver.Save(r.t.Context(), conn, id, hooks)
	})
	if paused {
		r.t.Errorf("%v left the task paused", id)
	}
	if err == nil {
		r.want[id] = want
	}
	return saved, err
}

func (r *rig) save(number uint64) Saved { return must(r.trySave(gen(number), nil)) }

// load fails the test if a load succeeds with the wrong state, or fails untidily.
func (r *rig) load(id ID, wrap func(net.Conn) net.Conn) (err error) {
	r.t.Helper()
	dir := filepath.Join(r.dir, "../loaded")
	defer os.RemoveAll(dir)
	var loaded Loaded
	r.serve(func(conn net.Conn) {
		if wrap != nil {
			conn = wrap(conn)
		}
		loaded, err = Load(r.t.Context(), conn, id, dir)
	})
	if err != nil {
		if left := must(os.ReadDir(dir)); len(left) > 0 {
			r.t.Errorf("a failed load left %v", left)
		}
		return err
	}
	var state bytes.Buffer
	if loaded.Memory.File != nil {
		must(state.ReadFrom(loaded.Memory.File))
		check(loaded.Memory.File.Close())
	}
	if got := describe(dir, state.Bytes(), loaded.Note); got != r.want[id] {
		r.t.Errorf("%v loads as\n%s\nwant\n%s", id, got, r.want[id])
	}
	return nil
}

// holds checks that the holder has these generations and no other file, and
// that each loads.
func (r *rig) holds(numbers ...uint64) {
	r.t.Helper()
	var want []ID
	for _, number := range numbers {
		want = append(want, gen(number))
		check(r.load(gen(number), nil))
	}
	entries, _ := os.ReadDir(r.store.taskDir(task))
	if got := must(r.store.List(task)); !slices.Equal(got, want) || len(entries) != len(want) {
		r.t.Errorf("the store lists %v in files %v, want %v", got, entries, want)
	}
}

// A faultyConn breaks, or flips a bit, after a number of bytes in either direction.
type faultyConn struct {
	net.Conn
	untilWrite, untilRead int // negative for never
	flip                  bool
}

func (c *faultyConn) Write(p []byte) (int, error) {
	at := c.untilWrite
	c.untilWrite -= len(p)
	switch {
	case at < 0 || at >= len(p):
		return c.Conn.Write(p)
	case c.flip:
		p = bytes.Clone(p)
		p[at] ^= 1
		return c.Conn.Write(p)
	}
	n, _ := c.Conn.Write(p[:at])
	check(c.Close())
	return n, net.ErrClosed
}

func (c *faultyConn) Read(p []byte) (int, error) {
	if c.untilRead == 0 {
		return 0, net.ErrClosed
	} else if c.untilRead > 0 {
		p = p[:min(len(p), c.untilRead)]
	}
	n, err := c.Conn.Read(p)
	c.untilRead -= n
	return n, err
}

func fault(c faultyConn) func(net.Conn) net.Conn {
	return func(conn net.Conn) net.Conn {
		c.Conn = conn
		return &c
	}
}
