package files

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Pack writes a first pass that holds the given files and directories under
// their base names, less what keep refuses below the directories. A path that
// is itself a symbolic link is followed.
//
// The bytes depend only on the names, contents, modes and modification times of
// what is sent: not on the order of paths, on where they are, or on the host.
func Pack(ctx context.Context, w io.Writer, paths []string, keep Filter) (Stats, error) {
	byName := map[string]string{}
	for _, path := range paths {
		abs, err := filepath.Abs(path)
		if err != nil {
			return Stats{}, err
		}
		name := filepath.Base(abs)
		if path == "" || !filepath.IsLocal(name) {
			return Stats{}, fmt.Errorf("%q has no name to be sent under; name a file or directory", path)
		}
		if other, taken := byName[name]; taken && other != abs {
			return Stats{}, fmt.Errorf("%s and %s would both arrive as %q; rename one or send a directory above it", other, abs, name)
		}
		byName[name] = abs
	}
	var entries []entry
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		top, err := openTop(byName[name], name)
		if err != nil {
			return Stats{}, err
		}
		defer top.root.Close()
		entries = append(entries, top)
		if top.info.IsDir() {
			if entries, err = walk(ctx, entries, top, keep); err != nil {
				return Stats{}, err
			}
		}
	}
	s := NewSender("")
	err := s.send(ctx, w, entries)
	return s.stats, err
}

// openTop returns the entry that sends path under the given name.
func openTop(path, name string) (entry, error) {
	info, err := os.Stat(path)
	if err != nil {
		return entry{}, err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return entry{}, err
	}
	e := entry{path: name, name: ".", info: info}
	switch {
	case info.Mode().IsRegular():
		path, e.name = filepath.Dir(path), filepath.Base(path)
	case !info.IsDir():
		return entry{}, fmt.Errorf("%s is neither a file nor a directory; copy its contents to a file", path)
	}
	e.root, err = os.OpenRoot(path)
	return e, err
}
