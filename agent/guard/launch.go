package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// The statuses that a shell gives a command that it cannot run.
const (
	codeCannotRun = 126
	codeNotFound  = 127
)

var errNotFound = errors.New("command not found")

// launch starts a task. One that cannot start has no process, and so ends at once.
func launch(task Task) *tenant {
	t := &tenant{Task: task, end: End{Ran: task.Ran}, clockAt: Now(), measureAt: never}
	if t.MemoryLimit > 0 && t.Cgroup == "" {
		t.measureAt = t.after(memoryInterval)
	}
	var err error
	if t.pid, err = t.spawn(); err != nil {
		t.end.Code, t.end.Error = codeCannotRun, err.Error()
		if errors.Is(err, errNotFound) {
			t.end.Code = codeNotFound
		}
	}
	return t
}

func (t *tenant) spawn() (int, error) {
	program, err := t.lookPath()
	if err != nil {
		return 0, err
	}
	var inlet *os.File
	if t.output, inlet, err = openOutput(&t.Task); err != nil {
		return 0, err
	}
	defer inlet.Close()
	attr := &syscall.ProcAttr{
		Dir: t.Dir, Env: t.Env,
		Files: []uintptr{os.Stdin.Fd(), inlet.Fd(), inlet.Fd()}, // a guard reads /dev/null
		Sys:   &syscall.SysProcAttr{Setsid: true},
	}
	if t.Cgroup != "" {
		dir, err := cgroup(t.Cgroup).create(t.MemoryLimit)
		if err != nil {
			return 0, err
		}
		defer dir.Close()
		startInCgroup(attr.Sys, dir)
	}
	pid, err := syscall.ForkExec(program, t.Argv, attr)
	// A process that the agent forked while it wrote the program has it open until it execs.
	for delay := time.Millisecond; errors.Is(err, syscall.ETXTBSY) && delay < 200*time.Millisecond; delay *= 2 {
		time.Sleep(delay)
		pid, err = syscall.ForkExec(program, t.Argv, attr)
	}
	if errors.Is(err, syscall.ENOEXEC) || errors.Is(err, syscall.ENOENT) {
		return 0, fmt.Errorf("cannot start %q: %w; it must be built for this host, or begin with a #! line that names a program here", t.Argv[0], err)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot start %q: %w", t.Argv[0], err)
	}
	return pid, nil
}

// withholdDescriptors keeps from tasks what the agent's own parent left open.
func withholdDescriptors() error {
	open, err := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// lookPath finds the program from the task's directory and PATH, not the guard's.
func (t *Task) lookPath() (string, error) {
	if len(t.Argv) == 0 {
		return "", errors.New("the task has no command")
	}
	name := t.Argv[0]
	find := func(path string) (string, error) {
		if !filepath.IsAbs(path) {
			path = t.Dir + "/" + path
		}
		return exec.LookPath(path)
	}
	if strings.Contains(name, "/") {
		program, err := find(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = fmt.Errorf("cannot start %q: %w; check the path, or send the program with --input", name, errNotFound)
		case err != nil:
			err = fmt.Errorf("cannot start %q: %w; it must be a file with execute permission", name, errors.Unwrap(err))
		}
		return program, err
	}
	search := "/usr/local/bin:/usr/bin:/bin"
	for _, entry := range t.Env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			search = value
		}
	}
	for _, dir := range filepath.SplitList(search) {
		if program, err := find(filepath.Join(dir, name)); err == nil {
			return program, nil
		}
	}
	return "", fmt.Errorf("cannot start %q: %w; install it on the node, or send it with --input and run ./%s", name, errNotFound, name)
}
