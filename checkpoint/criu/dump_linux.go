package criu

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// A manifest is what a restore needs besides criu's own images. It is written
// last, so it also marks a dump as complete.
type manifest struct {
	Version int `json:"version"`
	// Outputs are criu's names for the task's standard output and error.
	Outputs [2]string `json:"outputs"`
	// Patched says that the images of pages are patches on a precopy.
	Patched bool `json:"patched,omitempty"`
}

const (
	manifestName    = "drover.json"
	manifestVersion = 1
)

// Dump writes the task under the shim with the given process id to the directory
// images, and leaves the task stopped. It replaces all that was there, except for
// the precopy, which may be nil and serves one dump. After an error the task runs
// on and the directory is gone. The task must not be frozen.
//
// Dump cannot be cancelled, since a task does not survive the death of the criu
// that is dumping it. To end one early, kill the task.
func Dump(shim int, images string, precopy *Precopy) error {
	images, err := filepath.Abs(images)
	if err != nil {
		return err
	}
	tops := children(shim)
	if len(tops) != 1 {
		return fmt.Errorf("criu dump: process %d has no running task", shim)
	}
	if precopy == nil {
		if err := emptyDir(images); err != nil {
			return err
		}
	}
	if err := dump(tops[0], images, precopy); err != nil {
		Continue(shim)
		return errors.Join(err, os.RemoveAll(images))
	}
	return nil
}

func emptyDir(path string) error { return errors.Join(os.RemoveAll(path), os.MkdirAll(path, 0o700)) }

func dump(top int, images string, precopy *Precopy) (err error) {
	// The limit is on files that are open but deleted, which go into the images.
	args := []string{"--tree", strconv.Itoa(top), "--leave-stopped", "--ghost-limit", "1G"}
	m := manifest{Version: manifestVersion, Patched: precopy != nil}
	for i := range m.Outputs {
		if m.Outputs[i], err = descriptorName(top, 1+i); err != nil {
			return err
		}
		args = append(args, "--external", m.Outputs[i])
	}
	criu := func(flags ...string) error {
		return inMountNamespace(top, func() error { return run("dump", images, nil, append(args, flags...)...) })
	}
	if m.Patched {
		err = withStreamer(images, captureSocket, criu, precopy.capture)
	} else {
		err = criu()
	}
	if err != nil {
		return err
	}
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(images, manifestName), text, 0o600)
}

// Continue lets the task under a shim go on after [Dump].
func Continue(shim int) {
	for _, pid := range descendants(shim) { // each before its parent, which may then reap it
		_ = unix.Kill(pid, unix.SIGCONT)
	}
}

// descriptorName returns the name by which criu lets an open file be replaced.
func descriptorName(pid, fd int) (string, error) {
	path := fmt.Sprintf("/proc/%d/fd/%d", pid, fd)
	var st unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_MNT_ID, &st); err != nil {
		return "", &os.PathError{Op: "statx", Path: path, Err: err}
	}
	if st.Mode&unix.S_IFMT == unix.S_IFIFO {
		return fmt.Sprintf("pipe:[%d]", st.Ino), nil
	}
	return fmt.Sprintf("file[%x:%x]", st.Mnt_id, st.Ino), nil
}

// inMountNamespace calls f on a thread that sees the mounts of the process pid.
func inMountNamespace(pid int, f func() error) error {
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/mnt", pid))
	if err != nil {
		return err
	}
	defer namespace.Close()
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		if unix.Gettid() == unix.Getpid() {
			// The main thread would live on, and /proc/self would show its mounts.
			defer runtime.UnlockOSThread()
			done <- inMountNamespace(pid, f)
			return
		}
		if err := errors.Join(unix.Unshare(unix.CLONE_FS), unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNS)); err != nil {
			done <- fmt.Errorf("enter the mount namespace of process %d: %w", pid, err)
			return
		}
		done <- f()
	}()
	return <-done
}
