// Package dirlock gives a directory to one process at a time.
package dirlock

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// ErrHeld says that another process has the directory.
var ErrHeld = errors.New("the directory is in use")

// Lock locks the file "lock" in dir, in a way that NFS also honours between hosts.
func Lock(dir string) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		return lock, nil
	}
	_ = lock.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrHeld
	}
	return nil, err
}

// Unlock releases a file's lock and closes it. Closing is not enough while a
// memory map or a child between fork and exec refers to the file.
func Unlock(file *os.File) error {
	return errors.Join(syscall.Flock(int(file.Fd()), syscall.LOCK_UN), file.Close())
}
