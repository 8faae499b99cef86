package store

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
)

func TestSaveThatIsCutOrGarbledHarmsNothing(t *testing.T) {
	// A garbled length can leave the holder waiting, so time is simulated.
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 0)
		r.save(1)
		for _, flip := range []bool{false, true} {
			for at := 0; ; at++ {
				check(os.RemoveAll(r.dir + "/lines"))
				_, err := r.trySave(gen(2), fault(faultyConn{untilWrite: at, untilRead: -1, flip: flip}))
				if err == nil {
					r.holds(1, 2)
					if size := must(os.Stat(r.store.Path(gen(2)))).Size(); int64(at) < size {
						t.Errorf("a save of %d bytes survived a fault at byte %d", size, at)
					}
					check(os.Remove(r.store.Path(gen(2))))
					break
				}
				r.holds(1)
			}
		}
	})
}

func TestEverythingIsSentAfterAFailedSave(t *testing.T) {
	r := newRig(t, 64)
	r.save(1)
	if _, err := r.trySave(gen(2), fault(faultyConn{untilWrite: 3000, untilRead: -1})); err == nil {
		t.Fatal("the cut save succeeded")
	}
	if !r.save(3).Whole {
		t.Error("a delta followed a failed save")
	}
	r.holds(1, 3)
}

func TestDamageIsReportedAndTheGenerationBeforeLoads(t *testing.T) {
	r := newRig(t, 20)
	r.save(1)
	r.save(2)
	path := r.store.Path(gen(2))
	good := must(os.ReadFile(path))
	expectDamage := func(what string, at int, content []byte) {
		check(os.WriteFile(path, content, 0o600))
		if err := r.load(gen(2), nil); !errors.Is(err, ErrDamaged) {
			t.Fatalf("%s at %d of %d: Load = %v", what, at, len(good), err)
		}
	}
	for at := 0; at < len(good); at++ {
		if at > 400 && at < len(good)-200 {
			at += 100 // the middle of a page
		}
		flipped := bytes.Clone(good)
		flipped[at] ^= 1 << (at % 8)
		expectDamage("flipped", at, flipped)
		expectDamage("truncated", at, good[:at])
	}
	for at, records := 0, newRecordReader(bytes.NewReader(good)); at < len(good); {
		end := at + len(must(records.next()))
		expectDamage("record lost", at, slices.Concat(good[:at], good[end:]))
		at = end
	}
	expectDamage("replaced", 0, must(os.ReadFile(r.store.Path(gen(1)))))
	check(r.load(gen(1), nil))

	check(os.Remove(r.store.Path(gen(1))))
	expectDamage("base lost", 0, good)
}

func TestNoDeltaIsBuiltOnDamage(t *testing.T) {
	r := newRig(t, 64)
	r.save(1)
	r.save(2)
	content := must(os.ReadFile(r.store.Path(gen(1))))
	content[len(content)/2]++
	check(os.WriteFile(r.store.Path(gen(1)), content, 0o600))
	r.save(3)
	check(r.store.Keep(task, gen(3)))
	r.holds(3)
}

func TestBrokenConnectionIsNotDamage(t *testing.T) {
	r := newRig(t, 20)
	size := int(r.save(1).Bytes)
	for _, at := range []int{0, 5, 200, size / 2, size - 1} {
		if err := r.load(gen(1), fault(faultyConn{untilWrite: -1, untilRead: at})); err == nil || errors.Is(err, ErrDamaged) {
			t.Errorf("cut at %d: Load = %v", at, err)
		}
	}
}

func TestHolderOutOfRoom(t *testing.T) {
	r := newRig(t, 2048)
	r.save(1)
	must(r.random.Read(r.state))

	var limit syscall.Rlimit
	check(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4 << 20, Max: limit.Max}))
	_, err := r.trySave(gen(2), nil)
	check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if err == nil || !strings.Contains(err.Error(), "file too large") {
		t.Errorf("Save = %v", err)
	}
	r.holds(1)
	r.save(3)
	r.holds(1, 3)
}

func TestOpenClearsWhatACrashLeft(t *testing.T) {
	r := newRig(t, 0)
	r.save(1)
	check(os.WriteFile(filepath.Join(r.store.taskDir(task), "123"+partialSuffix), []byte("H"), 0o600))
	r.store = must(Open(r.store.dir))
	r.holds(1)
}

func TestNewerFormatIsRefusedByName(t *testing.T) {
	r := newRig(t, 0)
	r.save(1)
	check(os.WriteFile(r.store.Path(gen(1)), appendRecord(nil, tagHeader, []byte(`{"version":2}`)), 0o600))
	if err := r.load(gen(1), nil); err == nil || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("Load = %v", err)
	}
}

// A scriptedConn reads from a script and ignores what is written.
type scriptedConn struct {
	net.Conn
	script io.Reader
}

func (c scriptedConn) Read(p []byte) (int, error) { return c.script.Read(p) }
func (scriptedConn) Write(p []byte) (int, error)  { return len(p), nil }

// FuzzPeer gives both ends a valid header and then bytes: as they are, and as a
// record whose checksum holds.
func FuzzPeer(f *testing.F) {
	f.Add(byte(tagFiles), []byte{1, 1, 0, 0, 0, 0, 0, 0, 0, 0})
	f.Add(byte(tagPages), []byte{1, 0, 1, 0, 0, 0, 0, 0, 9, 0, 0, 0, 1, 0, 1, 0})
	f.Add(byte(tagEnd), []byte{1})
	f.Fuzz(func(t *testing.T, kind byte, data []byte) {
		r := newRig(t, 0)
		h := header{Version: version, ID: gen(1), MemoryBytes: 1 << 14}.encode()
		peer := func(parts ...[]byte) net.Conn {
			conn, _ := net.Pipe()
			return scriptedConn{conn, bytes.NewReader(slices.Concat(parts...))}
		}
		for _, rest := range [][]byte{data, appendRecord(nil, tag(kind), data)} {
			start := appendRecord(nil, tagHeader, h)
			if r.store.Serve(t.Context(), peer(appendRecord(nil, tagSave, h), start, rest), r.access) == nil {
				t.Error("stored a generation that has no end")
			}
			if _, err := Load(t.Context(), peer(start, rest), gen(1), r.dir); err == nil {
				t.Error("loaded a generation that has no end")
			}
		}
		r.holds()
	})
}
