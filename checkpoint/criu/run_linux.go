package criu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// Check returns nil if the criu on PATH passes "criu check", and otherwise the
// reason in one line. It takes up to a second, so keep the answer.
func Check(ctx context.Context) error {
	output, err := exec.CommandContext(ctx, "criu", "check").CombinedOutput()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("criu is not on PATH; install CRIU 4.2 or later")
	case err != nil:
		return fmt.Errorf("criu check failed: %s; it needs root and a CRIU release that knows this kernel", cause(output, err))
	}
	return nil
}

// run runs a dump or a restore on an image directory, where it leaves its log.
func run(action, images string, outputs []*os.File, args ...string) error {
	log := action + ".log"
	cmd := exec.Command("criu", append([]string{
		action, "--images-dir", ".", "--log-file", log, "--file-locks",
		"--manage-cgroups=ignore", // a restored task stays in the cgroup of its shim
	}, args...)...)
	cmd.Dir = images // its path may be too long for the address of a socket in it
	cmd.ExtraFiles = outputs
	if output, err := cmd.CombinedOutput(); err != nil {
		logged, _ := os.ReadFile(filepath.Join(images, log))
		return fmt.Errorf("criu %s: %s", action, cause(append(logged, output...), err))
	}
	return nil
}

var errorLine = regexp.MustCompile(`Error \([^)]*\): (.+)`)

// cause picks the first errors out of what criu printed. Later ones only follow
// from them.
func cause(output []byte, exit error) string {
	var causes []string
	for _, match := range errorLine.FindAllStringSubmatch(string(output), -1) {
		// criu carries on when it may not raise its own limit, as in a container.
		if len(causes) < 2 && !strings.Contains(match[1], "RLIMIT_NOFILE for self") {
			causes = append(causes, match[1])
		}
	}
	if len(causes) > 0 {
		return strings.Join(causes, "; ")
	}
	if line, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n"); line != "" {
		return line
	}
	return exit.Error()
}
