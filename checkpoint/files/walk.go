package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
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
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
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

func (e entry) list() ([]fs.FileInfo, error) {
	dir, err := e.root.OpenFile(e.name, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdir(-1)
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
