// Package durable writes small private files so that a reader, or a host that has
// lost power, finds the old content or the new and never a mixture.
package durable

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Replace writes a file with mode 0600, in place of any that is there.
func Replace(path string, data []byte) error {
	return write(path, data, (*renameio.PendingFile).CloseAtomicallyReplace)
}

// Create is Replace that fails with fs.ErrExist if the file is there.
func Create(path string, data []byte) error {
	return write(path, data, func(draft *renameio.PendingFile) error {
		if err := draft.Sync(); err != nil {
			return err
		}
		return os.Link(draft.Name(), path)
	})
}

func write(path string, data []byte, install func(*renameio.PendingFile) error) error {
	dir := filepath.Dir(path)
	draft, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer draft.Cleanup() //nolint:errcheck // A draft that stays is private too.
	if _, err := draft.Write(data); err != nil {
		return err
	}
	if err := install(draft); err != nil {
		return err
	}
	return SyncDir(dir) // which renameio leaves out
}

// SyncDir makes the names in a directory survive a power cut.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
