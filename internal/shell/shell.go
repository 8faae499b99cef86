// Package shell runs the commands that an operator has configured, and quotes words for a shell.
package shell

import (
	"context"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Command returns a script that has args as "$@". When ctx ends, the script's
// whole process group is killed.
func Command(ctx context.Context, script string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", script, "drover"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// What a script leaves in the background may hold its output open.
	cmd.WaitDelay = time.Second
	return cmd
}

// Quote returns what a shell reads back as the one word given.
func Quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
