package agent

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/drover-sched/drover/agent/guard"
	"github.com/drover-sched/drover/internal/dirlock"
	"github.com/drover-sched/drover/internal/durable"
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
var kernelBootID = guard.BootID

func lockDir(dir string) (*os.File, error) {
	lock, err := dirlock.Lock(dir)
	if errors.Is(err, dirlock.ErrHeld) {
		return nil, fmt.Errorf("another agent is using %s; give each agent its own --dir, also on a shared home directory", dir)
	} else if err != nil {
		return nil, fmt.Errorf("lock %s: %w; choose a --dir on a local disk that this user can write", dir, err)
	}
	return lock, nil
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
	text, err := json.Marshal(next)
	if err != nil {
		return identity{}, err
	}
	if err = durable.Replace(path, text); errors.Is(err, syscall.ENOSPC) && last.Life > 0 {
		err = overwrite(path, text) // tasks and checkpoints need their agent on a full disk too
	}
	return next, err
}

// overwrite takes no new room. The text must fit one sector, or a power cut could tear it.
func overwrite(path string, text []byte) error {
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
