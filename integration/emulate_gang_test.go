//go:build linux

package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-sched/drover/emulator"
)

func TestPoolScalesForEmulatedGangs(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	scenario := d.write("gangs.yaml", `
policy: pool:idle=0s
private: 0
pools: [{name: public, cores: 2, max: 3, price: {per_hour: 1}}]
workload:
  tasks:
    - {gang: 3, spread: true, runtime: uniform 1s..2s, reports_progress: true}
    - {gang: 2, coupling: loose, runtime: 1s}
`)
	result := decode[emulator.Result](t, d.try("emulate", scenario, "--json", "--out", "run").succeeded(t))
	if result.Completed != 5 || result.WrongResults != 0 || result.PublicNodes != 3 {
		t.Errorf("%d completed with %d wrong results on %d VMs", result.Completed, result.WrongResults, result.PublicNodes)
	}
	history, err := os.ReadFile(filepath.Join(d.dir, "run", "history.jsonl"))
	must(t, err)
	if text := string(history); strings.Count(text, "tasks are waiting") != 3 || strings.Contains(text, "a task needs it") {
		t.Errorf("the VMs were not leased for the queue:\n%s", text)
	}
	d.requireClean()
}
