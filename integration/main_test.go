//go:build linux

package integration

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// patience bounds every wait. It is far above what any step needs, so that only a
// hang reaches it.
const patience = 2 * time.Minute

// binary is the path of the drover under test. Every user may run it.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "drover-binary-")
	if err == nil {
		binary = filepath.Join(dir, "drover")
		err = errors.Join(os.Chmod(dir, 0o755), build(binary))
	}
	status := 1
	if err == nil {
		status = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(dir)
	os.Exit(status)
}

func build(path string, flags ...string) error {
	cmd := exec.Command("go", append(append([]string{"build", "-o", path}, flags...), "../cmd/drover")...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
}

// result is what a command left.
type result struct {
	stdout, stderr string
	status         int
}

// execute runs a command to its end.
func execute(t *testing.T, cmd *exec.Cmd) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	hang := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait()
	if !hang.Stop() {
		t.Fatalf("%v hangs\n%s%s", cmd.Args, &stdout, &stderr)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// succeeded returns the standard output of a command that must have exited 0.
func (r result) succeeded(t *testing.T) string {
	t.Helper()
	if r.status != 0 {
		t.Fatalf("exit status %d\n%s%s", r.status, r.stdout, r.stderr)
	}
	return r.stdout
}

// refused requires an exit status and an error of one line that has all the words.
func (r result) refused(t *testing.T, status int, words ...string) {
	t.Helper()
	if r.status != status || strings.Count(r.stderr, "\n") != 1 {
		t.Errorf("want status %d and one line, got status %d and:\n%s", status, r.status, r.stderr)
	}
	for _, word := range words {
		if !strings.Contains(r.stderr, word) {
			t.Errorf("the error lacks %q: %s", word, r.stderr)
		}
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// eventually waits until something holds.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
