package criu

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// reportName is a named pipe among the images. The shim writes one line to it:
// empty once the task runs, and otherwise the reason why it does not.
const reportName = "report"

// A Restore is one attempt to bring a dumped task back.
type Restore struct {
	// Command restores the task and then stands for it, as that of [Command] does.
	Command []string

	report *os.File
}

// NewRestore prepares to restore the task that [Dump] wrote to images. The task
// directory dir must hold what it held at the dump, under whatever path. The
// caller starts the Command, calls Wait, and closes the Restore.
func NewRestore(dir, images string) (*Restore, error) {
	images, err := filepath.Abs(images)
	if err != nil {
		return nil, err
	}
	if _, err := readManifest(images); err != nil {
		return nil, err
	}
	path := filepath.Join(images, reportName)
	if err := unix.Mkfifo(path, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, &fs.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	report, err := openReport(images)
	if err != nil {
		return nil, err
	}
	return &Restore{Command: []string{self, restoreVerb, dir, images}, report: report}, nil
}

// Wait returns nil once the task runs again, after which the images may be
// removed. If the restore fails it returns the reason, and the command exits with
// [ShimFailed]. A command that is killed reports nothing: cancel ctx then.
func (r *Restore) Wait(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = r.Close() })()
	line, err := bufio.NewReader(r.report).ReadString('\n')
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil && line != "\n":
		return errors.New(strings.TrimSpace(line))
	}
	return err
}

// Close releases r. It does not affect the task.
func (r *Restore) Close() error { return r.report.Close() }

// openReport opens both ends of the pipe, so that neither side waits for the other.
func openReport(images string) (*os.File, error) {
	return os.OpenFile(filepath.Join(images, reportName), os.O_RDWR, 0)
}

func readManifest(images string) (manifest, error) {
	var m manifest
	text, err := os.ReadFile(filepath.Join(images, manifestName))
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	if err != nil {
		return m, fmt.Errorf("%s holds no complete dump: %w", images, err)
	}
	if m.Version != manifestVersion {
		return m, fmt.Errorf("the dump in %s has version %d and this drover reads %d; upgrade it", images, m.Version, manifestVersion)
	}
	return m, nil
}

func restoreAndReport(dir, images string) error {
	report, err := openReport(images)
	if err != nil {
		return err
	}
	defer report.Close()
	var reason string
	if err = restore(dir, images); err != nil {
		reason = err.Error()
	}
	fmt.Fprintln(report, reason)
	return err
}

func restore(dir, images string) error {
	m, err := readManifest(images)
	if err != nil {
		return err
	}
	if err := mountTaskDir(dir); err != nil {
		return err
	}
	criu := func(flags ...string) error {
		return run("restore", images, []*os.File{os.Stdout, os.Stderr}, append(flags,
			"--restore-detached", "--restore-sibling", // the task becomes the shim's child
			"--skip-file-rwx-check", // the new log was made under another umask
			"--inherit-fd", "fd[3]:"+m.Outputs[0], "--inherit-fd", "fd[4]:"+m.Outputs[1])...)
	}
	if m.Patched {
		return withStreamer(images, serveSocket, criu, serveImage)
	}
	return criu()
}
