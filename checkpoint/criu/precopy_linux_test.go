package criu

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// precopyOf returns a precopy with the given content, and its file.
func precopyOf(t *testing.T, content []byte) (*Precopy, *os.File) {
	p := &Precopy{}
	for page := range slices.Chunk(content, pageSize) {
		p.hashes = append(p.hashes, xxh3.Hash128(page))
	}
	p.buildIndex()
	return p, fileOf(t, content)
}

func fileOf(t *testing.T, content []byte) *os.File {
	file := must(os.CreateTemp(t.TempDir(), ""))
	t.Cleanup(func() { check(file.Close()) })
	must(file.Write(content))
	return file
}

func patched(t *testing.T, patch []byte, precopy *os.File) ([]byte, error) {
	r, w, err := os.Pipe()
	check(err)
	defer r.Close()
	applied, file := make(chan error, 1), fileOf(t, patch)
	go func() { applied <- errors.Join(applyPatch(w, file, precopy), w.Close()) }()
	return must(io.ReadAll(r)), <-applied
}

func TestPatchHoldsOnlyWhatThePrecopyLacks(t *testing.T) {
	old, fresh := make([]byte, 200*pageSize), make([]byte, 100*pageSize)
	must(rand.Read(old[:150*pageSize]))
	must(rand.Read(fresh))
	pages := func(b []byte, from, to int) []byte { return b[from*pageSize : to*pageSize] }
	p, file := precopyOf(t, old)
	for name, c := range map[string]struct {
		image         []byte
		pieces, added int
	}{
		"empty":     {nil, 0, 0},
		"same":      {old, 1, 0},
		"inserted":  {slices.Concat(pages(old, 0, 3), pages(fresh, 0, 1), pages(old, 3, 200)), 3, pageSize},
		"reordered": {slices.Concat(pages(old, 150, 200), pages(old, 70, 150), pages(old, 0, 60)), 3, 0},
		"new":       {pages(fresh, 0, 3), 1, 3 * pageSize},
		"ragged":    {slices.Concat(old, fresh[:5]), 2, 5},
	} {
		var patch bytes.Buffer
		check(p.writePatch(&patch, bytes.NewReader(c.image)))
		if want := c.pieces*pieceSize + c.added; patch.Len() != want {
			t.Errorf("%s: the patch has %d bytes, want %d", name, patch.Len(), want)
		}
		if got, err := patched(t, patch.Bytes(), file); err != nil || !bytes.Equal(got, c.image) {
			t.Errorf("%s: the image comes back as another: %v", name, err)
		}
		if patch.Len() > 0 {
			if _, err := patched(t, patch.Bytes()[:patch.Len()-1], file); err == nil {
				t.Errorf("%s: a patch that is cut short was applied", name)
			}
		}
	}
}

func TestPagesAreNotTakenWhileCRIUAltersThem(t *testing.T) {
	page := must(unix.Mmap(-1, 0, pageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON))
	defer func() { check(unix.Munmap(page)) }()
	r, w, err := os.Pipe()
	check(err)
	defer r.Close()
	copy(page, "altered")
	vector := unix.Iovec{Base: unsafe.SliceData(page)}
	vector.SetLen(len(page))
	must(unix.Vmsplice(int(w.Fd()), []unix.Iovec{vector}, 0))
	check(w.Close())

	exited := make(chan struct{})
	pages := must(newPageReader(r, exited))
	defer pages.close()
	time.AfterFunc(50*time.Millisecond, func() {
		copy(page, "correct")
		close(exited)
	})
	if got := must(io.ReadAll(pages)); !bytes.HasPrefix(got, []byte("correct")) || len(got) != pageSize {
		t.Errorf("read %d bytes that start with %.7q", len(got), got)
	}
	<-exited
}

func TestMemoryThatIsRewrittenIsNotWorthAPrecopy(t *testing.T) {
	memory := must(unix.Mmap(-1, 0, 4*pageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON))
	defer func() { check(unix.Munmap(memory)) }()
	var probes []probe
	for page := range slices.Chunk(memory, pageSize) {
		probes = append(probes, probe{os.Getpid(), span{int(uintptr(unsafe.Pointer(&page[0]))), pageSize}, xxh3.Hash128(page)})
	}
	for changed, want := range []bool{true, true, false, false} {
		if got := mostlyCurrent(probes); got != want {
			t.Errorf("with %d of 4 pages changed, mostlyCurrent = %v", changed, got)
		}
		memory[changed*pageSize] = 1
	}
	if few, many := worthSending(probes), worthSending(slices.Repeat(probes, fewProbes)); !few || many {
		t.Errorf("with all pages changed, worthSending = %v for a small task and %v for a large one", few, many)
	}
}

func TestPrecopyLeavesTheMemoryOfAForkShared(t *testing.T) {
	const size = 8 << 20
	shell := exec.Command("sh", "-c", `hoard=$(head -c $0 /dev/zero | tr '\0' x); (echo; read end); :`, strconv.Itoa(size))
	end, forked := must(shell.StdinPipe()), must(shell.StdoutPipe())
	check(shell.Start())
	defer func() { check(errors.Join(end.Close(), shell.Wait())) }()
	must(forked.Read(make([]byte, 1)))
	private := func() int {
		usage := must(os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", children(shell.Process.Pid)[0])))
		return must(strconv.Atoi(string(regexp.MustCompile(`Private_Dirty: *(\d+)`).FindSubmatch(usage)[1]))) << 10
	}

	before := private()
	if copied := len(must(NewPrecopy(t.Context(), shell.Process.Pid, t.TempDir())).hashes) * pageSize; copied < size {
		t.Fatalf("the precopy has %d bytes of %d", copied, size)
	}
	if grown := private() - before; grown > size/2 {
		t.Errorf("the precopy made the task take %d bytes more", grown)
	}
}

func TestDumpAddsLittleToItsPrecopy(t *testing.T) {
	needCRIU(t)
	n := newNode(t)
	n.ahead = true
	n.start(Command(n.dir, programs["python with much memory"](t, n.dir)))
	n.awaitProgress()
	check(n.dump())
	var added int64
	for _, patch := range must(filepath.Glob(filepath.Join(n.images(), "pages-*"))) {
		added += must(os.Stat(patch)).Size()
	}
	if all := must(os.Stat(filepath.Join(n.images(), precopyName))).Size(); added == 0 || added > all/4 {
		t.Errorf("the dump adds %d bytes of pages to %d", added, all)
	}
}

func TestTaskSurvivesAFullDiskInItsDump(t *testing.T) {
	needCRIU(t)
	n := newNode(t)
	n.start(Command(n.dir, programs["go"](t, n.dir)))
	n.awaitProgress()
	precopy := must(NewPrecopy(t.Context(), n.cmd.Process.Pid, n.images()))
	check(os.Symlink("/dev/full", filepath.Join(n.images(), "pages-2.img"+patchSuffix)))
	if err := Dump(n.cmd.Process.Pid, n.images(), precopy); !errors.Is(err, unix.ENOSPC) {
		t.Errorf("Dump = %v", err)
	}
	n.awaitProgress()
	if _, err := os.Stat(n.images()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the images remain: %v", err)
	}
}

func TestRestoreFailsOnAPrecopyThatIsCutShort(t *testing.T) {
	needCRIU(t)
	n := newNode(t)
	n.ahead = true
	n.start(Command(n.dir, programs["go"](t, n.dir)))
	n.awaitProgress()
	check(n.dump())
	n.kill()
	check(os.Truncate(filepath.Join(n.images(), precopyName), int64(pageSize)))
	if err := n.restore(); err == nil || !strings.Contains(err.Error(), precopyName) {
		t.Errorf("Wait = %v", err)
	}
}
