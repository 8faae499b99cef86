package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// An entry is a file, directory or symbolic link as a walk found it.
type entry struct {
	path string // in the copy
	root *os.Root
	name string // in root
	info fs.FileInfo
}

// walk appends what lies below dir: by name, each directory before its contents.
func walk(ctx context.Context, entries []entry, dir entry, keep Filter) ([]entry, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	infos, err := dir.list()
	if err != nil {
		return entries, dir.unlessChanged(err)
	}
	entries = slices.Grow(entries, len(infos))
	for _, info := range infos {
		e := entry{path.Join(dir.path, info.Name()), dir.root, path.Join(dir.name, info.Name()), info}
		special := info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
		if special || keep != nil && !keep(e.path, info.IsDir()) {
			continue
		}
		if len(e.path) > maxPath {
			return nil, fmt.Errorf("a path below %.60q is longer than %d bytes; shorten it", e.path, maxPath)
		}
		entries = append(entries, e)
		if info.IsDir() {
			if entries, err = walk(ctx, entries, e, keep); err != nil {
				return nil, err
			}
		}
	}
	return entries, nil
}

// statsPerCore is how many entries it takes to pay for another goroutine.
const statsPerCore = 256

// list returns the entries of a directory by name. Looking at each is most of the
// pause of a task with many files, so a large directory gets every core.
func (e entry) list() ([]fs.FileInfo, error) {
	dir, err := e.root.OpenRoot(e.name + "/.") // or a pipe in its place would hang us
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)

	infos := make([]fs.FileInfo, len(names))
	look := func(from, to int) error {
		for i := from; i < to; i++ {
			info, err := dir.Lstat(names[i])
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			infos[i] = info
		}
		return nil
	}
	var helpers errgroup.Group
	parts := max(1, min(len(names)/statsPerCore, runtime.GOMAXPROCS(0)))
	for part := 1; part < parts; part++ {
		helpers.Go(func() error { return look(part*len(names)/parts, (part+1)*len(names)/parts) })
	}
	err = cmp.Or(look(0, len(names)/parts), helpers.Wait())
	return slices.DeleteFunc(infos, func(info fs.FileInfo) bool { return info == nil }), err
}

// unlessChanged drops an error that is explained by e having changed since it
// was found. The next pass will see what has become of it.
func (e entry) unlessChanged(err error) error {
	if e.name != "." {
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return nil
		}
		now, statErr := e.root.Lstat(e.name)
		if statErr != nil || stampOf(now) != stampOf(e.info) {
			return nil
		}
	}
	return fmt.Errorf("read %s: %w", e.root.Name(), err)
}

func attrsOf(info fs.FileInfo) attrs {
	return attrs{keptMode(info.Mode(), info.IsDir()), info.ModTime().UnixNano()}
}
