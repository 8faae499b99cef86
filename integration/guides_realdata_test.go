//go:build linux && realdata

package integration

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheSizingGuidesCommandsRunOnTheStudysTrace(t *testing.T) {
	t.Parallel()
	trace, err := os.ReadFile(filepath.Join(os.Getenv("DROVER_DATA"), "hybrid", "tasks.swf"))
	if err != nil {
		t.Fatalf("set DROVER_DATA to the data folder: %v", err)
	}
	d := newDesk(t)
	d.write("tasks.swf", string(trace))
	steps, _ := partGuide(t, "docs/sizing.md", resultsSection)
	d.follow(steps)
}
