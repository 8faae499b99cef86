package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const homePrefix = "drover-fleet-"

// home is a fleet's directory. The fleet holds a lock on it, which the kernel
// drops when the process dies; that tells a dead fleet's things from a live one's.
type home struct {
	path string
	lock *os.File
}

func makeHome(parent string) (*home, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	_ = os.MkdirAll(parent, 0o700) // MkdirTemp reports a parent that is of no use
	sweep(parent)
	for {
		path, err := os.MkdirTemp(parent, homePrefix)
		if err != nil {
			return nil, fmt.Errorf("cannot make the fleet's directory: %w; set TMPDIR to a directory that you can write", err)
		}
		h, err := claim(path)
		if err == nil {
			if err = cmp.Or(os.Mkdir(h.machines(), 0o700), os.Mkdir(h.shared(), 0o700), os.Chmod(h.shared(), 0o777)); err == nil {
				return h, nil
			}
			h.lock.Close()
		}
		// Until it is locked, another fleet's sweep may take a new directory for dead.
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.EWOULDBLOCK) {
			os.Remove(path)
			return nil, fmt.Errorf("cannot lock %s: %w; set TMPDIR to a local directory", path, err)
		}
	}
}

// claim locks a fleet's directory, unless that fleet is alive or another user's.
func claim(path string) (*home, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	info, err := dir.Stat()
	if err == nil && int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		err = fs.ErrPermission
	}
	if err == nil {
		err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	}
	if err != nil {
		dir.Close()
		return nil, err
	}
	return &home{path, dir}, nil
}

// sweep removes the directories of dead fleets. One that resists is left for the next.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if number, ok := strings.CutPrefix(entry.Name(), homePrefix); !ok || strings.Trim(number, "0123456789") != "" {
			continue
		}
		if dead, err := claim(filepath.Join(parent, entry.Name())); err == nil {
			_ = dead.remove()
		}
	}
}

// abandoned reports whether the fleet that lived at path is dead.
func abandoned(path string) bool {
	dead, err := claim(path)
	if err == nil {
		dead.lock.Close()
	}
	return err == nil || errors.Is(err, fs.ErrNotExist)
}

func (h *home) machines() string { return filepath.Join(h.path, "machines") }

// shared is open to any user of a container. On this host, its parent keeps others out.
func (h *home) shared() string { return filepath.Join(h.path, "shared") }

func (h *home) remove() error {
	defer h.lock.Close()
	return os.RemoveAll(h.path)
}
