// Package chaostest runs a scenario of faults from a Go test:
//
//	func TestSolverSurvives(t *testing.T) {
//		chaostest.Run(t, "testdata/lose-a-node.yaml")
//	}
//
// It runs `drover emulate`, and fails the test for each expectation that does not
// hold. It imports only the standard library.
package chaostest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// cleanUpTime is what an interrupted emulation gets to remove its nodes.
const cleanUpTime = time.Minute

// Result is the part of a run's summary that tests most often look at.
type Result struct {
	// Dir is the run directory, which `go test -artifacts` keeps.
	Dir          string        `json:"-"`
	Tasks        int           `json:"tasks"`
	Completed    int           `json:"completed"`
	Moves        int           `json:"moves"`
	Faults       int           `json:"faults"`
	Violations   int           `json:"violations"`
	WrongResults int           `json:"wrong_results"`
	Expectations []Expectation `json:"expectations"`
}

// Expectation is something that had to hold of a run, and what was seen.
type Expectation struct {
	Name string `json:"name"`
	Held bool   `json:"held"`
	Seen string `json:"seen"`
}

// Emulator is a drover binary. The zero value is $DROVER, or else the one on the PATH.
type Emulator struct {
	Path string
	// Env is added to its environment, as NAME=VALUE.
	Env []string
}

// Run is [Emulator.Run] with the zero Emulator.
func Run(t testing.TB, scenario string, flags ...string) Result {
	t.Helper()
	return Emulator{}.Run(t, scenario, flags...)
}

// Run emulates the scenario in a file with further flags, such as "--chaos", and
// fails the test for each expectation that does not hold.
func (e Emulator) Run(t testing.TB, scenario string, flags ...string) Result {
	t.Helper()
	result := e.Try(t, scenario, flags...)
	for _, expectation := range result.Expectations {
		if !expectation.Held {
			t.Errorf("%s: %s does not hold: %s", scenario, expectation.Name, expectation.Seen)
		}
	}
	return result
}

// Try is Run without the verdict. It stops the test only if the run could not be judged.
func (e Emulator) Try(t testing.TB, scenario string, flags ...string) Result {
	t.Helper()
	parent, err := os.MkdirTemp(t.ArtifactDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	result := Result{Dir: filepath.Join(parent, "run")}
	args := append([]string{"emulate", scenario, "--json", "--out", result.Dir}, flags...)
	cmd := exec.CommandContext(t.Context(), cmp.Or(e.Path, os.Getenv("DROVER"), "drover"), args...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, cleanUpTime
	var stderr bytes.Buffer
	cmd.Stderr, cmd.Env = &stderr, append(os.Environ(), e.Env...)
	summary, failure := cmd.Output()
	if cmd.Process == nil {
		t.Fatalf("%v; put drover on the PATH, or its path in $DROVER", failure)
	}
	if err := json.Unmarshal(summary, &result); err != nil || (failure != nil && result.held()) {
		t.Fatalf("%s: %v\n%s", cmd, cmp.Or(failure, err), &stderr)
	}
	return result
}

func (r Result) held() bool {
	for _, expectation := range r.Expectations {
		if !expectation.Held {
			return false
		}
	}
	return true
}
