package files

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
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

// tempDir is t.TempDir for trees with read-only directories.
func tempDir(t testing.TB) string {
	dir := t.TempDir()
	t.Cleanup(func() {
		_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, _ error) error {
			if d.IsDir() {
				return os.Chmod(path, 0o700)
			}
			return nil
		})
	})
	return dir
}

func write(dir, name string, data []byte) string {
	path := filepath.Join(dir, name)
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, data, 0o644))
	return path
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{seed}).Read(data))
	return data
}

// describe returns everything that a copy must keep, by path.
func describe(dir string) map[string]string {
	tree := map[string]string{}
	check(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		}
		text := fmt.Sprint(info.Mode(), " ", info.ModTime().UnixNano())
		if info.Mode().IsRegular() {
			text += fmt.Sprintf(" %d %x", info.Size(), sha256.Sum256(must(os.ReadFile(path))))
		} else if !info.IsDir() {
			text += " " + must(os.Readlink(path))
		}
		tree[path[len(dir)+1:]] = text
		return nil
	}))
	return tree
}

func names(dir string) string {
	return strings.Join(slices.Sorted(maps.Keys(describe(dir))), " ")
}

type mirror struct {
	t        *testing.T
	from, to string
	sender   *Sender
	receiver *Receiver
}

func newMirror(t *testing.T) *mirror {
	m := &mirror{t: t, from: tempDir(t), to: tempDir(t)}
	m.sender, m.receiver = NewSender(m.from), must(NewReceiver(m.to))
	t.Cleanup(func() { check(m.receiver.Close()) })
	return m
}

func (m *mirror) pass() Stats {
	m.t.Helper()
	var stream bytes.Buffer
	stats, err := m.sender.Pass(m.t.Context(), &stream)
	if err != nil || stats.Bytes != int64(stream.Len()) {
		m.t.Fatalf("Pass = %+v, %v, and wrote %d bytes", stats, err, stream.Len())
	}
	stream.WriteString("next")
	if err := m.receiver.Pass(&stream); err != nil || stream.String() != "next" {
		m.t.Fatalf("Pass = %v, and left %d bytes of 4", err, stream.Len())
	}
	return stats
}

func (m *mirror) exactPass() Stats {
	m.t.Helper()
	stats := m.pass()
	if want, got := describe(m.from), describe(m.to); !maps.Equal(got, want) {
		m.t.Fatalf("the copy is\n%q\nwant\n%q", got, want)
	}
	return stats
}

// mutate makes one random change. Names are few so that they collide, and many
// changes fail for that reason.
func mutate(root *os.Root, rng *rand.Rand) {
	pick := func() string {
		parts := make([]string, 1+rng.IntN(3))
		for i := range parts {
			parts[i] = []string{"a", "a.b", "c\n é"}[rng.IntN(3)]
		}
		return filepath.Join(parts...)
	}
	path := pick()
	size := func() int { return rng.IntN(20)*blockSize + rng.IntN(3)*rng.IntN(blockSize) }
	switch kind := rng.IntN(14); kind {
	case 0, 1:
		_ = root.MkdirAll(path, 0o755)
	case 2:
		_ = root.RemoveAll(path)
	case 3:
		_ = root.Rename(path, pick())
	case 4:
		_ = root.Symlink([]string{pick(), "..", "/nowhere"}[rng.IntN(3)], path)
	case 5:
		_ = root.Chmod(path, []fs.FileMode{0o500, 0o555, 0o700, 0o751}[rng.IntN(4)])
	case 6:
		_ = root.Chtimes(path, time.Time{}, time.Unix(rng.Int64N(1e9), rng.Int64N(1e9)))
	case 7:
		_ = root.RemoveAll(path)
		fallthrough
	default:
		f, err := root.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
		if err != nil {
			return
		}
		defer f.Close()
		switch kind {
		case 8:
			check(f.Truncate(int64(size())))
		case 9:
			must(f.WriteAt(make([]byte, size()), int64(size())))
		default:
			must(f.WriteAt(noise(byte(rng.Int()), size()/4), int64(size())))
		}
	}
}

func TestStillPassLeavesExactCopy(t *testing.T) {
	unmapped := takeSurvey(t.TempDir()) // once, since it reads every process of the host
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			m, rng := newMirror(t), rand.New(rand.NewPCG(seed, 0))
			root := must(os.OpenRoot(m.from))
			defer root.Close()
			churn := func() {
				for range 15 {
					mutate(root, rng)
				}
			}
			for range 8 {
				var task sync.WaitGroup
				task.Go(churn)
				m.pass()
				task.Wait()
				unmapped.at = time.Now()
				m.sender.survey = unmapped
				m.exactPass()
				churn()
				m.exactPass()
			}
			if stats := m.exactPass(); stats != (Stats{Bytes: headerSize}) {
				t.Errorf("a pass with no change sent %+v", stats)
			}
		})
	}
}
