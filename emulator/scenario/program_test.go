package scenario

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-sched/drover/scheduler"
)

func resolveEntry(t *testing.T, entry string) (e Experiment, folder string, err error) {
	t.Helper()
	folder = t.TempDir()
	path := filepath.Join(folder, "s.yaml")
	if err := os.WriteFile(path, []byte("pools: [{name: private, cores: 4, min: 2}]\nworkload: {tasks: ["+entry+"]}"), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := Load(path)
	if err == nil {
		e, err = s.Resolve()
	}
	return e, folder, err
}

func TestAJobDescribesItsTasks(t *testing.T) {
	e, folder, err := resolveEntry(t, `{count: 2, job: {command: [solve], inputs: [mesh], cores: 3, checkpoint: criu, on_node_loss: wait}}`)
	if err != nil {
		t.Fatal(err)
	}
	spec, job := e.Tasks[1].Spec(1), e.Tasks[1].Job
	if spec.Needs.Cores != 3 || spec.Span || spec.Mode != scheduler.CRIU || spec.OnNodeLoss != scheduler.Wait || !e.Pools[0].CRIU {
		t.Errorf("the task is %+v, and its pool %+v", spec, e.Pools[0])
	}
	if job != e.Tasks[0].Job || job.Inputs[0] != filepath.Join(folder, "mesh") {
		t.Errorf("the job is %+v", job)
	}
}

func TestBadScriptsAreRefused(t *testing.T) {
	for entry, want := range map[string]string{
		`{runtime: 1s, moves: [{to: private}]}`:          "either a time or a line",
		`{runtime: 1s, moves: [{at: 1s, log: x}]}`:       "either a time or a line",
		`{runtime: 1s, moves: [{log: "("}]}`:             "backslash",
		`{runtime: 1s, pinned: true, moves: [{at: 1s}]}`: "takes no checkpoints",
		`{job: {command: [a]}, moves: [{at: 1s}]}`:       "takes no checkpoints",
		`{runtime: 1s, compare_lines: x}`:                "log of a job",
		`{job: {command: [a]}, cores: 2}`:                "says for itself",
		`{job: {command: [a], array: 1-3}}`:              "cannot have array",
		`{job: {command: [a], checkpoint: magic}}`:       "magic",
		`{job: {comand: [a]}}`:                           `unknown key "comand"`,
	} {
		if _, _, err := resolveEntry(t, entry); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", entry, err, want)
		}
	}
}
