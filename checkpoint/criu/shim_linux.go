package criu

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"

	"golang.org/x/sys/unix"
)

// TaskDir is where a task sees its own directory, on every node.
const TaskDir = "/run/drover-task"

// ShimFailed is the exit status of a command that could not start or restore
// its task. The reason is on its standard error.
const ShimFailed = 125

const (
	self        = "/proc/self/exe"
	startVerb   = "criu-shim-start"
	restoreVerb = "criu-shim-restore"
)

// Command returns the command that runs argv so that it can be dumped. The
// absolute path dir is the task directory; wherever it appears in argv, the
// environment or the working directory, the task gets [TaskDir] in its place.
//
// The command must be started by a process of this same executable.
func Command(dir string, argv []string) []string {
	return append([]string{self, startVerb, dir}, argv...)
}

// Package initialisation is locked to the main thread, which the shim relies on:
// a mount namespace and a list of children both belong to a thread.
func init() {
	if len(os.Args) < 4 || os.Args[1] != startVerb && os.Args[1] != restoreVerb {
		return
	}
	// Signals are for the task. They are caught rather than ignored, since the
	// task would inherit that.
	signal.Notify(make(chan os.Signal, 1))
	var err error
	if dir := os.Args[2]; os.Args[1] == startVerb {
		err = start(dir, os.Args[3:])
	} else {
		err = restoreAndReport(dir, os.Args[3])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "drover:", err)
		os.Exit(ShimFailed)
	}
	os.Exit(waitForTask())
}

// mountTaskDir gives this thread a mount namespace with dir at TaskDir. criu runs
// in that namespace too, so it sees no mounts to dump and none to restore.
func mountTaskDir(dir string) error {
	err := os.MkdirAll(TaskDir, 0o755)
	if err == nil {
		err = unix.Unshare(unix.CLONE_NEWNS)
	}
	if err == nil {
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	}
	if err == nil {
		err = unix.Mount(dir, TaskDir, "", unix.MS_REC|unix.MS_BIND, "")
	}
	if err != nil {
		return fmt.Errorf("mount %s at %s: %w", dir, TaskDir, err)
	}
	return nil
}

func start(dir string, argv []string) error {
	cwd, err := os.Getwd()
	if err != nil {
		return err
	}
	realDir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	if err := mountTaskDir(dir); err != nil {
		return err
	}
	// A descriptor that leaked this far would make the task impossible to dump.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("close_range: %w; criu mode needs Linux 5.11", err)
	}
	// The first process of a namespace must reap orphans and is deaf to most
	// signals, so a shell takes that part.
	cmd := exec.Command("/bin/sh", "-c", `(exec "$@"); exit $?`, "drover")
	cmd.Args = append(cmd.Args, relocate(argv, dir, realDir)...)
	cmd.Env = relocate(os.Environ(), dir, realDir)
	cmd.Dir = relocate([]string{cwd}, dir, realDir)[0]
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID, Setsid: true}
	return cmd.Start()
}

// relocate replaces both names of the task directory with TaskDir, wherever one
// is a whole path or the start of one.
func relocate(texts []string, dir, realDir string) []string {
	const edge = `[^\w./-]`
	names := regexp.QuoteMeta(filepath.Clean(dir)) + "|" + regexp.QuoteMeta(realDir)
	pattern := regexp.MustCompile(`(^|` + edge + `)(?:` + names + `)($|/|` + edge + `)`)
	moved := make([]string, len(texts))
	for i, text := range texts {
		for range 2 { // in "dir:dir" the first match takes the edge that the second needs
			text = pattern.ReplaceAllString(text, "${1}"+TaskDir+"${2}")
		}
		moved[i] = text
	}
	return moved
}

// waitForTask waits for the shim's only child and returns the status to exit with.
func waitForTask() int {
	for {
		var status unix.WaitStatus
		switch _, err := unix.Wait4(-1, &status, 0, nil); {
		case err == unix.EINTR:
		case err != nil:
			fmt.Fprintln(os.Stderr, "drover: wait for the task:", err)
			return ShimFailed
		case status.Signaled():
			return 128 + int(status.Signal())
		default:
			return status.ExitStatus()
		}
	}
}
