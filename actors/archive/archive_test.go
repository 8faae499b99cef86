package archive

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

func open(t *testing.T, dir string) *Archive {
	t.Helper()
	a, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func digestOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func inputsOf(content string) Item { return Item(digestOf(content) + inputsSuffix) }

// put stores an item that was last used some time ago.
func put(t *testing.T, a *Archive, item Item, content string, age time.Duration) Item {
	t.Helper()
	if err := errors.Join(a.Put(item, strings.NewReader(content)), os.Chtimes(a.path(item), time.Time{}, time.Now().Add(-age))); err != nil {
		t.Fatal(err)
	}
	return item
}

func wantKept(t *testing.T, a *Archive, want map[Item]bool) {
	t.Helper()
	for item, kept := range want {
		if a.Touch(item) != kept {
			t.Errorf("%s: kept = %t", item, !kept)
		}
	}
}

func TestChunksMayRepeatButLeaveNoGap(t *testing.T) {
	dir, log := t.TempDir(), Log(scheduler.RunID{Task: 1, Epoch: 1})
	for _, c := range []struct {
		offset int64
		chunk  string
		length int64
	}{{3, "def", 0}, {0, "abc", 3}, {0, "ab", 3}, {2, "cde", 5}, {6, "g", 5}} {
		if length, err := open(t, dir).Append(log, c.offset, strings.NewReader(c.chunk)); err != nil || length != c.length {
			t.Errorf("%q at %d: length = %d, %v; want %d", c.chunk, c.offset, length, err, c.length)
		}
	}
	if got, err := os.ReadFile(open(t, dir).path(log)); string(got) != "abcde" {
		t.Errorf("log = %q, %v", got, err)
	}
}

func TestPutIsWholeOrNothing(t *testing.T) {
	a := open(t, t.TempDir())
	results := put(t, a, Results(scheduler.RunID{Task: 1, Epoch: 1}), "whole", 0)
	broken := io.MultiReader(strings.NewReader("ha"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if err := a.Put(results, broken); err == nil || a.Size(results) != 5 {
		t.Errorf("after a broken stream: %d bytes, %v", a.Size(results), err)
	}
	if err := a.Put(inputsOf("this"), strings.NewReader("that")); !errors.Is(err, ErrDigest) || a.Touch(inputsOf("this")) {
		t.Errorf("other bytes than were named: %v", err)
	}
	if left, _ := os.ReadDir(a.partial); len(left) != 0 {
		t.Errorf("left %v", left)
	}
}

func TestPruneKeepsWhatTasksNeed(t *testing.T) {
	state := scheduler.NewState()
	state.Apply(scheduler.Record{Change: &scheduler.Submitted{Task: 2, Spec: &scheduler.Spec{Inputs: digestOf("used")}}})
	state.Apply(scheduler.Record{Change: &scheduler.Forgotten{Task: 3, Last: 3}})
	a, day := open(t, t.TempDir()), 24*time.Hour
	want := map[Item]bool{
		put(t, a, "1.1.log", "forgotten", 0):             false,
		put(t, a, "2.1.log", "known", day):               true,
		put(t, a, "2.1.results", "known", day):           true,
		put(t, a, "3.1.results", "forgotten", day):       false,
		put(t, a, "4.1.log", "not met yet", day):         true,
		put(t, a, inputsOf("used"), "used", day):         true,
		put(t, a, inputsOf("unused"), "unused", day):     false,
		put(t, a, inputsOf("just came"), "just came", 0): true,
	}
	if err := <-a.Prune(state); err != nil {
		t.Fatal(err)
	}
	wantKept(t, a, want)
}

func TestTrimDropsWhatWasUsedLongestAgo(t *testing.T) {
	a := open(t, t.TempDir())
	used, old, recent := put(t, a, inputsOf("aaaa"), "aaaa", 3*time.Hour), put(t, a, inputsOf("bbbb"), "bbbb", 2*time.Hour), put(t, a, inputsOf("cccc"), "cccc", time.Hour)
	a.Touch(used)
	if err := a.Trim(8); err != nil || a.Size(recent) == 0 || a.Size(old) > 0 {
		t.Errorf("with room for two: %v", err)
	}
	if err := a.Trim(1); err != nil {
		t.Error(err)
	}
	wantKept(t, a, map[Item]bool{used: true, recent: false})
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "v2"), 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "format v2") {
		t.Errorf("err = %v", err)
	}
}

func FuzzParseItem(f *testing.F) {
	for _, seed := range []string{"7.1.log", "../7.1.log", "7.1.log\n", string(inputsOf(""))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if _, err := ParseItem(name); err == nil && (!filepath.IsLocal(name) || strings.ContainsAny(name, "/\n")) {
			t.Errorf("%q was accepted", name)
		}
	})
}
