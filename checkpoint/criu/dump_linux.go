package criu

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A manifest is what a restore needs besides criu's own images. It is written
// last, so it also marks a dump as complete.
type manifest struct {
	Version int `json:"version"`
	// Outputs are criu's names for the task's standard output and error.
	Outputs [2]string `json:"outputs"`
}

const (
	manifestName    = "drover.json"
	manifestVersion = 1
)

// Dump writes the task under the shim with the given process id to the directory
// images, replacing all that was there, and leaves the task stopped. After an
// error the task runs on and the directory is gone. The task must not be frozen.
//
// Dump cannot be cancelled, since a task does not survive the death of the criu
// that is dumping it. To end one early, kill the task.
func Dump(shim int, images string) error {
	images, err := filepath.Abs(images)
	if err != nil {
		return err
	}
	tops := children(shim)
	if len(tops) != 1 {
		return fmt.Errorf("criu dump: process %d has no running task", shim)
	}
	if err := errors.Join(os.RemoveAll(images), os.MkdirAll(images, 0o700)); err != nil {
		return err
	}
	if err := dump(tops[0], images); err != nil {
		Continue(shim)
		return errors.Join(err, os.RemoveAll(images))
	}
	return nil
}

func dump(top int, images string) (err error) {
	// The limit is on files that are open but deleted, which go into the images.
	args := []string{"--tree", strconv.Itoa(top), "--leave-stopped", "--ghost-limit", "1G"}
	m := manifest{Version: manifestVersion}
	for i := range m.Outputs {
		if m.Outputs[i], err = descriptorName(top, 1+i); err != nil {
			return err
		}
		args = append(args, "--external", m.Outputs[i])
	}
	if err := inMountNamespace(top, func() error { return run("dump", images, nil, args...) }); err != nil {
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
	for _, pid := range children(shim) {
		Continue(pid) // before its parent, which may then reap it
		_ = unix.Kill(pid, unix.SIGCONT)
	}
}

// children returns nothing for a process that has ended.
func children(pid int) []int {
	var pids []int
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(field); err == nil {
				pids = append(pids, child)
			}
		}
	}
	return pids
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
