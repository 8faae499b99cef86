package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A Store holds generations in a directory, which no other Store may use at the
// same time. It is safe for concurrent use and needs no closing.
//
// Each generation is one file, TASK/EPOCH-NUMBER.gen, that gets this name only
// when it is whole and on disk.
type Store struct {
	dir string

	mu       sync.Mutex           // held to give or take away a name
	verified map[uint64]time.Time // by task: when its latest chain was last read through
}

const (
	nameFormat    = "%d-%d.gen"
	partialSuffix = ".partial"
)

// Open returns the Store in dir, which it creates if need be. It clears away
// the saves that a crash cut short.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	partial, _ := fs.Glob(os.DirFS(dir), "*/*"+partialSuffix)
	for _, name := range partial {
		if err := os.Remove(filepath.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	return &Store{dir: dir, verified: map[uint64]time.Time{}}, nil
}

// View returns the Store in dir for List and Path alone. It disturbs no Store that is open there.
func View(dir string) *Store { return &Store{dir: dir} }

func (s *Store) taskDir(task uint64) string {
	return filepath.Join(s.dir, strconv.FormatUint(task, 10))
}

// Path returns the file that holds, or would hold, a generation.
func (s *Store) Path(id ID) string {
	return filepath.Join(s.taskDir(id.Task), fmt.Sprintf(nameFormat, id.Epoch, id.Number))
}

// Tasks returns, in order, the tasks for which the Store holds anything.
func (s *Store) Tasks() ([]uint64, error) {
	entries, err := os.ReadDir(s.dir)
	var tasks []uint64
	for _, entry := range entries {
		if task, err := strconv.ParseUint(entry.Name(), 10, 64); err == nil {
			tasks = append(tasks, task)
		}
	}
	slices.Sort(tasks)
	return tasks, err
}

// List returns a task's generations from oldest to newest, with those that are
// there only because others rest on them. It does not look for damage.
func (s *Store) List(task uint64) ([]ID, error) {
	entries, err := os.ReadDir(s.taskDir(task))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var ids []ID
	for _, entry := range entries {
		id := ID{Task: task}
		if _, err := fmt.Sscanf(entry.Name(), nameFormat, &id.Epoch, &id.Number); err == nil && !strings.HasSuffix(entry.Name(), partialSuffix) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, ID.Compare)
	return ids, err
}

// Keep removes a task's generations but for the named ones and whatever they rest
// on. It also spares any that is newer than all of those, because the caller may
// not have heard of it yet. The names need not be held here.
//
// With no names, Keep removes all that the Store has of the task, and a save that
// is under way fails. A load that is under way is never disturbed.
func (s *Store) Keep(task uint64, named ...ID) error {
	if i := slices.IndexFunc(named, func(id ID) bool { return id.Task != task }); i >= 0 {
		return fmt.Errorf("cannot keep %v for task %d", named[i], task)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(named) == 0 {
		delete(s.verified, task)
		return os.RemoveAll(s.taskDir(task))
	}
	held, err := s.List(task)
	if err != nil {
		return err
	}
	newest, needed := slices.MaxFunc(named, ID.Compare), slices.Clone(named)
	for _, id := range slices.Backward(held) { // a base is older than its delta
		if id.Compare(newest) < 0 && !slices.Contains(needed, id) {
			if err := os.Remove(s.Path(id)); err != nil {
				return err
			}
			continue
		}
		switch g, err := s.open(id); {
		case err == nil:
			needed = append(needed, g.Base)
			g.close()
		case !errors.Is(err, ErrDamaged): // a damaged one has no use for its base
			return err
		}
	}
	return nil
}

// publish makes a finished file the generation that h describes, durably.
func (s *Store) publish(partial *os.File, h header) error {
	if err := s.rename(partial.Name(), h); err != nil {
		return err
	}
	return errors.Join(syncDir(s.taskDir(h.ID.Task)), syncDir(s.dir))
}

func (s *Store) rename(partial string, h header) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.vacant(h.ID); err != nil {
		return err
	}
	base, err := s.openBases(h)
	if err != nil {
		return err
	}
	base.close()
	if h.Depth == 0 {
		s.verified[h.ID.Task] = time.Now()
	}
	return os.Rename(partial, s.Path(h.ID))
}

func (s *Store) vacant(id ID) error {
	if _, err := os.Lstat(s.Path(id)); err == nil {
		return fmt.Errorf("%v exists already; save under a new number", id)
	}
	return nil
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
