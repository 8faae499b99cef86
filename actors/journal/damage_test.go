package journal

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"

	"github.com/drover-sched/drover/actors/credential"
)

// TestMain doubles as a server that appends until it is killed.
func TestMain(m *testing.M) {
	dir := os.Getenv("JOURNAL_TEST_WRITER")
	if dir == "" {
		os.Exit(m.Run())
	}
	key = must(credential.Parse(must(io.ReadAll(os.Stdin))))
	s := must(tryOpen(dir, "a", anyPort, true))
	term := <-s.Leadership()
	for n := len(s.all()); term.Append([]byte(strconv.Itoa(n))).Wait() == nil; n++ {
		fmt.Println(n + 1)
	}
}

func TestAKilledServerKeepsWhatItAcknowledged(t *testing.T) {
	dir := t.TempDir()
	for round := range 4 {
		writer := exec.CommandContext(t.Context(), must(os.Executable()))
		writer.Env = append(os.Environ(), "JOURNAL_TEST_WRITER="+dir)
		writer.Stdin, writer.Stderr = bytes.NewReader(key.Marshal()), os.Stderr
		lines := bufio.NewScanner(must(writer.StdoutPipe()))
		check(t, writer.Start())
		acknowledged := 0
		for read := 0; lines.Scan(); read++ {
			acknowledged = must(strconv.Atoi(lines.Text()))
			if read == 5+round {
				check(t, writer.Process.Kill())
			}
		}
		wantError(t, writer.Wait(), "killed")
		s, _ := openAlone(t, dir)
		s.holds(t, numbers(0, max(acknowledged, len(s.all()))))
		check(t, s.Close())
	}
}

// filled returns a closed journal with branch, overflow and free pages.
func filled(t *testing.T) (path string, entries []string) {
	t.Helper()
	s, term := openAlone(t, t.TempDir())
	for n := range 120 {
		entries = append(entries, strings.Repeat(strconv.Itoa(n), 100))
	}
	entries[60] = strings.Repeat("large", 3000)
	appendAll(t, term, entries[:119])
	appendAll(t, term, entries[119:])
	check(t, s.Close())
	return filepath.Join(s.dir, databaseName), entries
}

// refusedOrWhole opens a journal with the given bytes, and reports whether it
// was refused. Damage to bytes that are not in use may pass.
func refusedOrWhole(t *testing.T, content []byte, entries []string) bool {
	t.Helper()
	path := filepath.Join(t.TempDir(), databaseName)
	check(t, os.WriteFile(path, content, 0o600))
	s, err := tryOpen(filepath.Dir(path), "a", anyPort, true)
	if err == nil {
		s.news(t)
		s.holds(t, entries)
		check(t, s.Close())
		return false
	}
	wantError(t, err, path+" is damaged", "drover recover")
	if !errors.Is(err, ErrDamaged) || !bytes.Equal(must(os.ReadFile(path)), content) {
		t.Errorf("%v is not ErrDamaged, or the file was changed", err)
	}
	return true
}

func TestATruncatedFileLosesNothingSilently(t *testing.T) {
	path, entries := filled(t)
	content := must(os.ReadFile(path))
	for size := 0; size < len(content); size += 3 * pageBytes / 2 {
		if !refusedOrWhole(t, content[:size], entries) && size < len(strings.Join(entries, "")) {
			t.Errorf("%d bytes were accepted", size)
		}
	}
}

func TestAZeroedBlockLosesNothingSilently(t *testing.T) {
	path, entries := filled(t)
	content := must(os.ReadFile(path))
	used := len(bytes.TrimRight(content, "\x00"))
	for _, hole := range []struct{ offset, size int }{{0, pageBytes}, {0, 512}, {512, 512}, {16, 48}} {
		for page := 0; page*pageBytes < used; page++ {
			holed := bytes.Clone(content)
			clear(holed[page*pageBytes+hole.offset:][:hole.size])
			if bytes.Equal(holed, content) {
				continue
			}
			if !refusedOrWhole(t, holed, entries) && page < 2 {
				t.Errorf("header page %d was accepted with hole %v", page, hole)
			}
		}
	}
}

func TestTruncationUnderARunningServerStopsIt(t *testing.T) {
	s, term := openAlone(t, t.TempDir())
	check(t, os.Truncate(s.disk.store.path, 2*pageBytes))
	if err := term.Append([]byte("0")).Wait(); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestAFailedWriteStopsTheJournal(t *testing.T) {
	s, term := openAlone(t, t.TempDir())
	check(t, s.disk.store.db.Update(func(tx *bbolt.Tx) error { // under the writers' lock
		tx.DB().MaxSize = 1 << 20
		return nil
	}))
	appendAll(t, term, []string{"0"})
	wantError(t, term.Append(make([]byte, 2<<20)).Wait(), s.disk.store.path, "free space")
	check(t, s.Close())
	s, _ = openAlone(t, s.dir)
	s.holds(t, []string{"0"})
}

func TestDamageAroundASnapshotIsNamed(t *testing.T) {
	s, term := openAlone(t, t.TempDir())
	appendAll(t, term, numbers(0, 2000))
	check(t, errors.Join(s.raft.Snapshot().Error(), s.Close()))
	cut := func(path string) error { return os.Truncate(path, 10) }
	for _, c := range []struct {
		pattern string
		harm    func(string) error
		want    string
	}{
		{"snapshots/*/state.bin", cut, "state.bin is damaged"},
		{"snapshots/*/meta.json", cut, "meta.json is damaged"},
		{"snapshots/*", os.RemoveAll, "entry 1 is neither there nor in a snapshot"},
		{databaseName, os.Remove, "it is missing"},
	} {
		dir := t.TempDir()
		check(t, os.CopyFS(dir, os.DirFS(s.dir)))
		check(t, c.harm(must(filepath.Glob(filepath.Join(dir, c.pattern)))[0]))
		_, err := tryOpen(dir, "a", anyPort, true)
		wantError(t, err, dir, c.want)
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	path, _ := filled(t)
	db := must(bbolt.Open(path, 0, nil))
	check(t, db.Update(func(tx *bbolt.Tx) error {
		record := seal(ownerKey)
		record[checksumBytes]++
		binary.BigEndian.PutUint32(record, checksum(ownerKey, record[checksumBytes:]))
		return tx.Bucket(stateBucket).Put(ownerKey, record)
	}))
	check(t, db.Close())
	_, err := tryOpen(filepath.Dir(path), "a", anyPort, true)
	wantError(t, err, path, "format version 2", "upgrade drover")
	if errors.Is(err, ErrDamaged) {
		t.Error("a newer journal is not a damaged one")
	}
}

func FuzzDecodeLog(f *testing.F) {
	_, record := encodeLog(&raft.Log{Index: 1, Term: 2, Data: []byte("entry"), Extensions: stamp{marker, 2}.encode()})
	f.Add(record[checksumBytes+1:])
	f.Fuzz(func(t *testing.T, content []byte) {
		_, _ = decodeLog(1, content)
		record := seal(logKey(1), content)
		log, err := decodeLog(1, record)
		if err != nil {
			return
		}
		_, _ = decodeStamp(log.Extensions)
		if _, again := encodeLog(&log); !bytes.Equal(again, record) {
			t.Fatalf("%x came back as %x", record, again)
		}
	})
}
