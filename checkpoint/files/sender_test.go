package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestOnlyChangedBlocksFollow(t *testing.T) {
	m := newMirror(t)
	data := noise(1, 100*blockSize)
	write(m.from, "state", data)
	m.exactPass()

	data[7*blockSize]++
	data[60*blockSize+5]++
	check(os.Rename(write(m.from, "state.new", data), filepath.Join(m.from, "state")))
	if sent := m.exactPass().Bytes; sent < 2*blockSize || sent > 2*blockSize+100 {
		t.Errorf("two changed blocks cost %d bytes", sent)
	}
}

func TestALargeDirectoryIsListedWhole(t *testing.T) {
	m := newMirror(t)
	const count = 2*statsPerCore + 1
	for i := range count {
		write(m.from, fmt.Sprint(i), nil)
	}
	if got := m.exactPass().Entries; got != count {
		t.Errorf("sent %d entries of %d", got, count)
	}
}

func TestAPipeInPlaceOfADirectoryDoesNotHangTheWalk(t *testing.T) {
	root := must(os.OpenRoot(t.TempDir()))
	defer root.Close()
	check(syscall.Mkfifo(root.Name()+"/was-a-directory", 0o600))
	if _, err := (entry{root: root, name: "was-a-directory"}).list(); !errors.Is(err, syscall.ENOTDIR) {
		t.Errorf("list: %v", err)
	}
}

func TestSparseFileStaysSparse(t *testing.T) {
	m := newMirror(t)
	f := must(os.Create(filepath.Join(m.from, "disk")))
	defer f.Close()
	must(f.WriteAt([]byte("middle"), 1<<35))
	check(f.Truncate(1 << 36))
	if sent := m.pass().Bytes; sent > 2*blockSize {
		t.Errorf("sent %d bytes", sent)
	}
	copied := must(os.Open(filepath.Join(m.to, "disk")))
	defer copied.Close()
	info, got := must(copied.Stat()), make([]byte, 6)
	must(copied.ReadAt(got, 1<<35))
	if used := info.Sys().(*syscall.Stat_t).Blocks * 512; info.Size() != 1<<36 || used > 1<<20 || string(got) != "middle" {
		t.Errorf("the copy has size %d, uses %d bytes and holds %q", info.Size(), used, got)
	}
}

func TestWritesThroughAMappingAreSeen(t *testing.T) {
	m := newMirror(t)
	const size = 2 * firstSurveyBytes
	f := must(os.OpenFile(write(m.from, "mapped", noise(1, size)), os.O_RDWR, 0))
	memory := must(unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED))
	check(f.Close())
	memory[0]++ // the only write that the kernel notices

	time.Sleep(30 * time.Millisecond) // past the tick, or that rule would catch it too
	m.exactPass()
	memory[1]++
	check(unix.Munmap(memory))
	m.exactPass()
}

func TestSurveyVouchesOnlyForFilesAtRest(t *testing.T) {
	f := must(os.Open(write(t.TempDir(), "f", nil)))
	defer f.Close()
	s := survey{at: time.Unix(100, 500e6), device: 1, mapped: map[uint64]bool{9: true}}
	for name, c := range map[string]struct {
		stamp stamp
		want  bool
	}{
		"at rest":               {stamp{device: 1, ctime: 100_400e6}, true},
		"within a tick":         {stamp{device: 1, ctime: 100_495e6}, false},
		"within a coarse tick":  {stamp{device: 1, ctime: 99e9}, false},
		"changed since":         {stamp{device: 1, ctime: 100_600e6}, false},
		"mapped":                {stamp{device: 1, inode: 9, ctime: 1}, false},
		"on another filesystem": {stamp{device: 2, ctime: 1}, false},
	} {
		if got := s.vouches(f, c.stamp); got != c.want {
			t.Errorf("%s: vouches = %v", name, got)
		}
	}
}

func TestRewriteThatRestoresTheTimeIsSeen(t *testing.T) {
	m := newMirror(t)
	for seed := range byte(3) {
		check(os.Chtimes(write(m.from, "f", noise(seed, 2*firstSurveyBytes)), time.Time{}, time.Unix(5, 0)))
		time.Sleep(30 * time.Millisecond) // so that the first pass trusts the stamp
		m.exactPass()
	}
}

func TestReadOnlyTreeIsUpdated(t *testing.T) {
	m := newMirror(t)
	dir := filepath.Join(m.from, "d")
	for round, name := range []string{"f", "f", "g"} {
		check(os.MkdirAll(dir, 0o755))
		check(os.Chmod(dir, 0o755))
		check(os.RemoveAll(filepath.Join(dir, "f")))
		check(os.Chmod(write(dir, name, noise(byte(round), 100)), 0o444))
		check(os.Chmod(dir, 0o555))
		m.exactPass()
	}
}

func TestFailedPassIsFinal(t *testing.T) {
	s := NewSender(t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, ctx := range []context.Context{ctx, t.Context()} {
		if _, err := s.Pass(ctx, io.Discard); !errors.Is(err, context.Canceled) {
			t.Errorf("Pass = %v", err)
		}
	}
}

func unpack(t *testing.T, stream []byte) string {
	dir := tempDir(t)
	rc := must(NewReceiver(dir))
	defer rc.Close()
	check(rc.Pass(bytes.NewReader(stream)))
	return dir
}

func TestFilters(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.o", "log", "out/a.txt", "out/b.o", "out/log/x"} {
		write(dir, name, nil)
	}
	for want, keep := range map[string]Filter{
		"log out out/a.txt out/log out/log/x":             must(Exclude("*.o")),
		"a.o log out out/a.txt out/b.o":                   must(Exclude("log/")),
		"a.o out out/a.txt out/b.o out/log":               must(Exclude("/log", "log/x")),
		"log out out/a.txt":                               must(Only("./log", "out/*.txt")),
		"out out/a.txt out/b.o out/log out/log/x":         must(Only("out/", "log/")),
		"a.o log out out/a.txt out/b.o out/log out/log/x": must(Only(".")),
	} {
		var stream bytes.Buffer
		must(NewFilteredSender(dir, keep).Pass(t.Context(), &stream))
		if got := names(unpack(t, stream.Bytes())); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for _, bad := range []string{"", "../x", "a/["} {
		if _, err := Only(bad); err == nil {
			t.Errorf("pattern %q was accepted", bad)
		}
	}
}

func TestPackDependsOnlyOnTheTree(t *testing.T) {
	pack := func(paths ...string) []byte {
		var stream bytes.Buffer
		must(Pack(t.Context(), &stream, paths, must(Exclude("*.o"))))
		return stream.Bytes()
	}
	dir := t.TempDir()
	write(dir, "deep/src/main.c", noise(1, 100))
	write(dir, "deep/src/main.o", nil)
	check(os.Symlink(write(dir, "real", append(make([]byte, 2*readSize), 1)), dir+"/input"))
	first := pack(dir+"/input", dir+"/deep/src/")

	copied := unpack(t, first) // in which input has a hole
	if got := names(copied); got != "input src src/main.c" {
		t.Errorf("packed %q", got)
	}
	if !bytes.Equal(first, pack(copied+"/src", copied+"/input")) {
		t.Error("a copy of the tree packs to other bytes")
	}
	for want, paths := range map[string][]string{
		"would both arrive": {dir + "/input", copied + "/input"},
		"no such file":      {dir + "/missing"},
		"has no name":       {"/"},
		"neither a file":    {os.DevNull},
	} {
		if _, err := Pack(t.Context(), io.Discard, paths, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Pack(%q) = %v, want %q", paths, err, want)
		}
	}
}

var shapes = []struct{ files, size int }{{0, 0}, {5, 1 << 10}, {1, 1 << 30}, {10_000, 1 << 30 / 10_000}}

func benchmarkShapes(b *testing.B, run func(b *testing.B, dir string)) {
	for _, shape := range shapes {
		b.Run(fmt.Sprintf("%dx%d", shape.files, shape.size), func(b *testing.B) {
			dir, data := b.TempDir(), bytes.Repeat([]byte{1}, shape.size)
			for i := range shape.files {
				write(dir, fmt.Sprintf("%d/%d", i/100, i), data)
			}
			run(b, dir)
		})
	}
}

func BenchmarkFirstPass(b *testing.B) {
	benchmarkShapes(b, func(b *testing.B, dir string) {
		for b.Loop() {
			rc := must(NewReceiver(b.TempDir()))
			r, w := io.Pipe()
			go func() {
				_, err := NewSender(dir).Pass(b.Context(), w)
				w.CloseWithError(err)
			}()
			check(errors.Join(rc.Pass(r), rc.Close()))
		}
	})
}

func BenchmarkUnchangedPass(b *testing.B) {
	benchmarkShapes(b, func(b *testing.B, dir string) {
		time.Sleep(30 * time.Millisecond)
		s := NewSender(dir)
		must(s.Pass(b.Context(), io.Discard))
		for b.Loop() {
			must(s.Pass(b.Context(), io.Discard))
		}
	})
}

func BenchmarkPassAfterOneFileChanged(b *testing.B) {
	benchmarkShapes(b, func(b *testing.B, dir string) {
		time.Sleep(30 * time.Millisecond)
		s := NewSender(dir)
		must(s.Pass(b.Context(), io.Discard))
		check(os.MkdirAll(dir+"/0", 0o755))
		f := must(os.OpenFile(dir+"/0/0", os.O_WRONLY|os.O_CREATE, 0o644))
		defer f.Close()
		for b.Loop() {
			must(f.WriteString("changed"))
			must(s.Pass(b.Context(), io.Discard))
		}
	})
}
