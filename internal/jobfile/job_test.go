package jobfile

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/internal/yamlfile"
	"github.com/drover-sched/drover/scheduler"
)

// load writes a job file, and beside it files from names and contents in turn.
func load(t *testing.T, text string, files ...string) (*Job, error) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "lab [1]")
	for pair := range slices.Chunk(append(files, "job.yaml", text), 2) {
		path := filepath.Join(dir, pair[0])
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(pair[1]), 0o644) != nil {
			t.Fatal("cannot write", path)
		}
	}
	return Load(filepath.Join(dir, "job.yaml"))
}

func submission(t *testing.T, text string, files ...string) (api.Submission, error) {
	t.Helper()
	job, err := load(t, text, files...)
	if err != nil {
		return api.Submission{}, err
	}
	if _, err := job.InputPaths(); err != nil {
		return api.Submission{}, err
	}
	return job.Submission()
}

func TestEveryKeyReachesTheSpec(t *testing.T) {
	t.Setenv("MINE", "secret")
	got, err := submission(t, `
name: fit
command: [./fit, 1.10, 007, no, ~]
env: {VERSION: 1.10, EMPTY: "", MINE: }
cwd: /shared/run
outputs: model.bin
cores: 010
memory: 2GiB
gpus: 1
labels: [os=debian]
pools: [private, cloud]
priority: -1
time: 2h
estimate: 30m
retries: 2
after: [3, 4]
success_codes: 0,14
queue_anyway: true
checkpoint: files
every: 10m
state: 64MiB
stop_signal: SIGINT
grace: 5s
resume: ./fit --continue
checkpoint_codes: 85
atomic_files: state
on_node_loss: restart
array: [9, 0-4:2, 2]
max_failures: 2
`)
	want := api.Submission{QueueAnyway: true, Spec: scheduler.Spec{
		Name: "fit", Command: []string{"./fit", "1.10", "007", "no", "~"}, Env: map[string]string{"VERSION": "1.10", "EMPTY": "", "MINE": "secret"},
		Cwd: "/shared/run", Outputs: []string{"model.bin"}, Needs: scheduler.Resources{Cores: 10, Memory: 2 << 30, GPUs: 1},
		Labels: map[string]string{"os": "debian"}, Pools: []scheduler.PoolID{"private", "cloud"},
		Priority: -1, TimeLimit: 2 * time.Hour, Estimate: 30 * time.Minute, Retries: 2, After: []scheduler.TaskID{3, 4}, SuccessCodes: []int{0, 14},
		Mode: scheduler.Files, Every: 10 * time.Minute, StateBytes: 64 << 20, StopSignal: "INT", Grace: 5 * time.Second,
		ResumeCommand: []string{"sh", "-c", "./fit --continue"}, CheckpointCodes: []int{85}, AtomicFiles: []string{"state"}, OnNodeLoss: scheduler.Restart,
	}, Array: &scheduler.ArraySpec{MaxFailures: 2, Members: []scheduler.Member{{Index: 0}, {Index: 2}, {Index: 4}, {Index: 9}}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v %+v, %v\nwant %+v %+v", got.Spec, got.Array, err, want.Spec, want.Array)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"core: 2":                    `line 2: unknown key "core"`,
		"cores: 1.5":                 `line 2: "1.5" is not a whole number`,
		"cores: 0":                   "at least 1",
		"memory: 4000":               "give a unit",
		"time: 90":                   "not a duration",
		"resume: [echo, a: b]":       "line 2: a single value",
		"array: 5-1":                 "is empty",
		"array: 1..5":                "not a range",
		"array: 0-1000000":           "at most 1000000",
		"max_failures: 1":            "needs an array",
		"array: 1\neach_line: f":     "drop one",
		"each_line: absent":          "check the path",
		"each_line: empty":           "it is empty",
		"each_line: latin":           "line 2 is not plain text",
		"each_line: long":            "line 1 is longer",
		"inputs: absent":             "cannot read an input",
		`inputs: ""`:                 "cannot read an input",
		"inputs: f\ncwd: /shared":    "takes no inputs",
		"env: [DROVER_SURELY_UNSET]": "not set here",
		"labels: [fast]":             "has no value",
		"after: -1":                  "at least 1",
	} {
		_, err := submission(t, "command: x\n"+text, "f", "x", "empty", "\n \n", "latin", "ok\ncaf\xe9\n", "long", strings.Repeat("x", 1<<16))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: err = %v, want one line with %q", text, err, want)
		}
	}
}

func TestLinesKeepTheirNumbers(t *testing.T) {
	want := []scheduler.Member{{Index: 1, Item: "a b"}, {Index: 3, Item: "é"}}
	for name, text := range map[string]string{
		"unix": "a b\n\né\n", "windows": "\ufeffa b \r\n\r\né", "utf-16": "\xff\xfea\x00 \x00b\x00\n\x00\n\x00\xe9\x00",
	} {
		sub, err := submission(t, "each_line: lines", "lines", text)
		if err != nil || !reflect.DeepEqual(sub.Array.Members, want) || !slices.Equal(sub.Spec.Command, runItem) {
			t.Errorf("%s: got %+v, %v", name, sub.Array, err)
		}
	}
}

func TestInputsStartFromTheFilesFolder(t *testing.T) {
	for text, want := range map[string]string{
		"inputs: data":                          "data",
		"inputs: data/.":                        "data/.hidden data/a.csv data/b.txt",
		"inputs: data/*.csv":                    "data/a.csv",
		"inputs: .\nexclude: [data/, '*.yaml']": "run.sh",
		"command: ./run.sh 1":                   "run.sh",
		"command: [./run.sh]\ninputs: run.sh":   "run.sh",
		"command: [./run.sh]\ncwd: .":           "",
		"command: [./built-by-nobody]":          "",
	} {
		job, err := load(t, text, "data/a.csv", "", "data/b.txt", "", "data/.hidden", "", "run.sh", "")
		if err != nil {
			t.Fatal(err)
		}
		paths, err := job.InputPaths()
		if got := strings.ReplaceAll(strings.Join(paths, " "), job.folder+"/", ""); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzJob(f *testing.F) {
	f.Add("command: [a, b]\nenv: {A: &x b, C: *x}\narray: 1-9:2,4\nafter: [1]")
	f.Fuzz(func(t *testing.T, text string) {
		job := New()
		if yamlfile.Decode([]byte(text), job) != nil || job.EachLine != "" {
			return
		}
		if sub, err := job.Submission(); err == nil && sub.Spec.Validate() != nil {
			t.Errorf("%q gives a spec that is not valid", text)
		}
	})
}
