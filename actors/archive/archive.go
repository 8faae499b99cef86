// Package archive keeps tasks' inputs, logs and results in a directory. Whatever
// it has acknowledged is synced to disk. A server holds one, and a node uses one
// as its cache of inputs.
package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/drover-sched/drover/internal/durable"
)

// layout is the folder of this version of the format.
const layout = "v1"

// ErrDigest is the cause when inputs are not what their name says.
var ErrDigest = errors.New("the inputs do not match their digest")

// Archive is safe for concurrent use, by one process.
type Archive struct {
	items, partial string

	mu    sync.Mutex
	grown chan struct{}
}

// Open makes the directory if need be, and drops what a crash left half written.
func Open(dir string) (*Archive, error) {
	versions, _ := filepath.Glob(filepath.Join(dir, "v[0-9]*")) // a name that is no pattern matches nothing
	for _, path := range versions {
		if version := filepath.Base(path); version != layout {
			return nil, fmt.Errorf("the archive %s has format %s and this drover reads %s; upgrade drover", dir, version, layout)
		}
	}
	a := &Archive{items: filepath.Join(dir, layout), partial: filepath.Join(dir, "partial"), grown: make(chan struct{})}
	if err := errors.Join(os.RemoveAll(a.partial), os.MkdirAll(a.partial, 0o700), os.MkdirAll(a.items, 0o700)); err != nil {
		return nil, fmt.Errorf("open the archive: %w", err)
	}
	return a, nil
}

func (a *Archive) path(item Item) string { return filepath.Join(a.items, string(item)) }

// Get opens an item. The error for a missing one matches fs.ErrNotExist.
func (a *Archive) Get(item Item) (*os.File, error) { return os.Open(a.path(item)) }

// Size returns an item's length, which is 0 if it is missing.
func (a *Archive) Size(item Item) int64 {
	info, err := os.Stat(a.path(item))
	if err != nil {
		return 0
	}
	return info.Size()
}

// Touch reports whether the archive has an item, and marks it as just used.
func (a *Archive) Touch(item Item) bool {
	return os.Chtimes(a.path(item), time.Time{}, time.Now()) == nil
}

// Put stores inputs or results, whole or not at all.
func (a *Archive) Put(item Item, content io.Reader) error {
	file, err := os.CreateTemp(a.partial, "")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()

	hash := sha256.New()
	digest, named := item.digest()
	if named {
		content = io.TeeReader(content, hash)
	}
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if named && hex.EncodeToString(hash.Sum(nil)) != digest {
		return ErrDigest
	}
	if err := file.Sync(); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), a.path(item)); err != nil {
		return err
	}
	return durable.SyncDir(a.items)
}

// Append writes a chunk of a log at its offset, and returns the log's length.
// A chunk may be repeated. One that would leave a gap is ignored, and the length
// tells its sender where to continue.
func (a *Archive) Append(log Item, offset int64, chunk io.Reader) (int64, error) {
	if size := a.Size(log); offset > size {
		return size, nil
	}
	// Writers need no lock: any two put the same byte at the same offset.
	file, err := os.OpenFile(a.path(log), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	defer a.announce()
	if _, err := io.Copy(io.NewOffsetWriter(file, offset), chunk); err != nil {
		return 0, err
	}
	if err = file.Sync(); err == nil && offset == 0 {
		err = durable.SyncDir(a.items)
	}
	return a.Size(log), err
}

// Grown returns a channel that is closed when any log next grows.
func (a *Archive) Grown() <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.grown
}

func (a *Archive) announce() {
	a.mu.Lock()
	defer a.mu.Unlock()
	close(a.grown)
	a.grown = make(chan struct{})
}
