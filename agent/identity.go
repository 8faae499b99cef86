package agent

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/drover-sched/drover/scheduler"
)

// formatVersion covers the files in an agent's directory.
const formatVersion = 1

// identity is what a directory knows of the last agent that opened it.
type identity struct {
	Version int `json:"version"`
	scheduler.Boot
	Host   string `json:"host"`
	Kernel string `json:"kernel_boot_id"`
}

// kernelBootID is the same for two processes only if they share a kernel, and with
// it a clock and a page cache.
var kernelBootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
})

// lockDir takes a lock that NFS also honours between hosts.
func lockDir(dir string) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		return lock, nil
	}
	_ = lock.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("another agent is using %s; give each agent its own --dir, also on a shared home directory", dir)
	}
	return nil, fmt.Errorf("lock %s: %w; choose a --dir on a local disk", dir, err)
}

// unlockDir does not leave it to Close, since a child that is being started shares
// the lock until it execs.
func unlockDir(lock *os.File) {
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_UN)
	_ = lock.Close()
}

// nextIdentity counts a start. It refuses another host's directory even when the
// lock is free: that host's tasks may still run, and from here they would seem dead.
func nextIdentity(dir string) (identity, error) {
	host, err := os.Hostname()
	if err != nil {
		return identity{}, err
	}
	path := filepath.Join(dir, "identity.json")
	var last identity
	switch err := readJSON(path, &last); {
	case errors.Is(err, fs.ErrNotExist):
		last.Disk = rand.Text()
	case err != nil:
		return identity{}, fmt.Errorf("%w; delete it to join as a new node", err)
	case last.Version > formatVersion:
		return identity{}, fmt.Errorf("%s has version %d and this drover reads %d; upgrade it", path, last.Version, formatVersion)
	case last.Host != host && last.Kernel != kernelBootID():
		return identity{}, fmt.Errorf("%s belongs to the host %s; give each host its own --dir, or delete %s if this host was renamed", dir, last.Host, path)
	}
	next := identity{formatVersion, scheduler.Boot{Disk: last.Disk, Life: last.Life + 1}, host, kernelBootID()}
	if err = writeSynced(path, next); errors.Is(err, syscall.ENOSPC) && last.Life > 0 {
		err = overwrite(path, next) // tasks and checkpoints need their agent on a full disk too
	}
	return next, err
}

// overwrite takes no new room. The value must fit one sector, or a power cut could tear it.
func overwrite(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Truncate(int64(len(text))), file.Sync(), file.Close())
}

func readJSON(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, value); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// writeSynced replaces a JSON file in a way that survives a power cut.
func writeSynced(path string, value any) error {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(value), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
