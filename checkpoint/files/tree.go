package files

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// A tree is a receiver's directory and what the stream has made in it. It works
// only in directories that the stream has named, so never through a link.
type tree struct {
	root *os.Root
	made map[string]*made
	// unsettled holds the directories that this pass has made writable or worked
	// in. They get their mode and time when it ends.
	unsettled map[string]bool

	// The current directory stays open, since entries arrive grouped by it.
	dirPath string
	dir     *os.Root
	dirFile *os.File
}

type made struct {
	kind  fs.FileMode
	attrs // of a directory
}

const ownerAll fs.FileMode = 0o700

func openTree(dir string) (*tree, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &tree{root: root, made: map[string]*made{}, unsettled: map[string]bool{}}, nil
}

func (t *tree) close() error {
	t.leave()
	return t.root.Close()
}

// enter makes the directory of p current and writable, and returns p's name in it.
func (t *tree) enter(p string) (name string, err error) {
	if len(p) > maxPath || p == "." || !filepath.IsLocal(p) || path.Clean(p) != p {
		return "", fmt.Errorf("%w: bad path %.100q", ErrMalformed, p)
	}
	dir := path.Dir(p)
	if err := t.unsettle(dir); err != nil {
		return "", err
	}
	return path.Base(p), t.chdir(dir)
}

func (t *tree) unsettle(dir string) error {
	if dir == "." || t.unsettled[dir] {
		return nil
	}
	m := t.made[dir]
	if m == nil || !m.kind.IsDir() {
		return fmt.Errorf("%w: %.100q is not a directory of the stream", ErrMalformed, dir)
	}
	if err := t.unsettle(path.Dir(dir)); err != nil {
		return err
	}
	t.unsettled[dir] = true
	if m.mode&ownerAll == ownerAll {
		return nil
	}
	return t.root.Chmod(dir, ownerAll)
}

func (t *tree) chdir(dir string) error {
	if dir == t.dirPath {
		return nil
	}
	t.leave()
	root, err := t.root.OpenRoot(dir)
	if err != nil {
		return err
	}
	file, err := root.Open(".")
	if err != nil {
		return errors.Join(err, root.Close())
	}
	t.dirPath, t.dir, t.dirFile = dir, root, file
	return nil
}

func (t *tree) leave() {
	if t.dirPath != "" {
		_, _ = t.dir.Close(), t.dirFile.Close()
		t.dirPath = ""
	}
}

// settle gives directories their modes and times, from the bottom up.
func (t *tree) settle() error {
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(t.unsettled))) {
		if err := t.chdir(path.Dir(dir)); err != nil {
			return err
		}
		name, m := path.Base(dir), t.made[dir]
		if err := errors.Join(t.dir.Chmod(name, m.mode), t.setTime(name, m.mtime)); err != nil {
			return err
		}
	}
	clear(t.unsettled)
	return nil
}

// setTime does what os.Root cannot: it also sets the time of a link itself.
func (t *tree) setTime(name string, mtime int64) error {
	ts := unix.NsecToTimespec(mtime)
	if err := unix.UtimesNanoAt(int(t.dirFile.Fd()), name, []unix.Timespec{ts, ts}, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return &fs.PathError{Op: "utimensat", Path: path.Join(t.dirPath, name), Err: err}
	}
	return nil
}

// create makes a new entry with try, in place of any that is in the way. It
// does not reuse an old file, which may be a hard link to one outside.
func (t *tree) create(p, name string, kind fs.FileMode, try func() error) error {
	err := try()
	if errors.Is(err, fs.ErrExist) {
		if err = t.dir.Remove(name); err == nil {
			err = try()
		}
	}
	if err == nil {
		t.made[p] = &made{kind: kind}
		delete(t.unsettled, p)
	}
	return err
}

func (t *tree) remove(p string) error {
	name, err := t.enter(p)
	if err != nil {
		return err
	}
	if t.made[p] == nil {
		return fmt.Errorf("%w: it removes %.100q, which it did not make", ErrMalformed, p)
	}
	delete(t.made, p)
	delete(t.unsettled, p)
	return t.dir.Remove(name)
}

func (t *tree) mkdir(p string, a attrs) error {
	name, err := t.enter(p)
	if err != nil {
		return err
	}
	if info, statErr := t.dir.Lstat(name); statErr != nil || !info.IsDir() {
		err = t.create(p, name, fs.ModeDir, func() error { return t.dir.Mkdir(name, ownerAll) })
	} else if info.Mode()&ownerAll != ownerAll {
		err = t.dir.Chmod(name, ownerAll)
	}
	t.made[p], t.unsettled[p] = &made{fs.ModeDir, a}, true
	return err
}

func (t *tree) symlink(p, target string, mtime int64) error {
	name, err := t.enter(p)
	if err != nil {
		return err
	}
	if err := t.create(p, name, fs.ModeSymlink, func() error { return t.dir.Symlink(target, name) }); err != nil {
		return err
	}
	return t.setTime(name, mtime)
}
