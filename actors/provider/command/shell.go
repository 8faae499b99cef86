package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/drover-sched/drover/internal/shell"
)

const (
	// maxOutput holds the names of some 50,000 VMs.
	maxOutput = 1 << 20
	// maxReason bounds the text of a failure, which is journalled.
	maxReason = 300
)

// output runs a script with args as "$@", and returns what it printed.
func output(ctx context.Context, script string, args, env []string) (*tail, error) {
	stdout, stderr := &tail{limit: maxOutput}, &tail{limit: maxReason}
	cmd := shell.Command(ctx, script, args...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout, cmd.Stderr = stdout, stderr

	switch err := cmd.Run(); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return stdout, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case len(stderr.text) == 0:
		return nil, err
	default:
		return nil, fmt.Errorf("%w: %s", err, strings.Join(strings.Fields(string(stderr.text)), " "))
	}
}

// tail keeps the last bytes that were written to it.
type tail struct {
	limit int
	text  []byte
	cut   bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.text = append(t.text, p...)
	if extra := len(t.text) - t.limit; extra > 0 {
		t.text, t.cut = t.text[extra:], true
	}
	return len(p), nil
}

// quote joins words so that a shell reads them back unchanged.
func quote(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shell.Quote(word)
	}
	return strings.Join(quoted, " ")
}
