package rundir_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/rundir"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/emulator/trace"
	"github.com/drover-sched/drover/internal/yamlfile"
	"github.com/drover-sched/drover/scheduler"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// written simulates so many tasks into a new run directory.
func written(t testing.TB, seed, count int) (dir string, run rundir.Run, e scenario.Experiment) {
	s := scenario.Default()
	must(t, yamlfile.Decode(fmt.Appendf(nil, `{seed: %d, private: 2, policy: thrifty, hold: 10m, pools: [{name: cloud, boot_time: 1m, price: {per_hour: 2}}],
workload: {tasks: [{name: '=a,"b"', count: %d, gap: 5m, runtime: 10m..3h, cores: 1..2, state: 1MiB..1GiB}]}}`, seed, count), &s))
	e, err := s.Resolve()
	must(t, err)
	result, err := sim.Run(t.Context(), e, delay.Fixed(delay.Study), func(r scheduler.Record) { run.History = append(run.History, r) })
	must(t, err)
	run.Command, run.Account = "simulate", account.Of(run.History, e.AccountOptions(0, 1))
	dir = filepath.Join(t.TempDir(), "run")
	must(t, rundir.Write(dir, run, result))
	return dir, run, e
}

func contentOf(t testing.TB, dir, name string) []byte {
	content, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return content
}

func TestRunSurvivesTheRoundTrip(t *testing.T) {
	for seed := range 8 {
		dir, run, e := written(t, seed, 30)
		read, err := rundir.Read(dir)
		must(t, err)
		if !reflect.DeepEqual(read.History, run.History) || !reflect.DeepEqual(read.Account.Summary(), run.Account.Summary()) {
			t.Fatalf("seed %d: wrote %+v\nread %+v", seed, run.Account.Summary(), read.Account.Summary())
		}
		for _, path := range []string{dir, filepath.Join(dir, rundir.TasksFile)} {
			again, err := trace.Load(path)
			must(t, err)
			if len(again.Tasks) != len(e.Tasks) {
				t.Fatalf("seed %d: %s holds %d tasks", seed, path, len(again.Tasks))
			}
			for i, got := range again.Tasks {
				if want := e.Tasks[i]; got.Cores != want.Cores || (got.Runtime-want.Runtime).Abs()+(got.Submit-want.Submit).Abs() > 2000 {
					t.Fatalf("seed %d: %s holds %+v for %+v", seed, path, got, want.Task)
				}
			}
		}
	}
}

func TestTablesHaveARowEachAndNoFormula(t *testing.T) {
	dir, run, _ := written(t, 1, 30)
	tasks, err := csv.NewReader(bytes.NewReader(contentOf(t, dir, rundir.TasksFile))).ReadAll()
	must(t, err)
	moves, err := csv.NewReader(bytes.NewReader(contentOf(t, dir, rundir.MovesFile))).ReadAll()
	must(t, err)
	if len(tasks) != 31 || len(moves) < 2 || len(moves) != 1+len(run.Account.Moves()) || tasks[1][6] != `'=a,"b"-1` {
		t.Errorf("%d and %d lines, with the task %q", len(tasks), len(moves), tasks[1])
	}
}

func TestWriteReplacesOnlyARun(t *testing.T) {
	dir, run, _ := written(t, 1, 2)
	must(t, os.WriteFile(filepath.Join(dir, "notes.txt"), []byte("mine"), 0o644))
	must(t, rundir.Write(dir, run, "second"))
	if rundir.Write(dir, run, func() {}) == nil {
		t.Fatal("a summary that is no JSON was written")
	}
	if string(contentOf(t, dir, "notes.txt")) != "mine" || string(contentOf(t, dir, rundir.SummaryFile)) != "\"second\"\n" {
		t.Error("a file was lost")
	}
	for _, other := range []string{filepath.Dir(dir), filepath.Join(dir, "notes.txt"), ""} {
		if rundir.Check(other) == nil || rundir.Write(other, run, nil) == nil {
			t.Errorf("%q was taken for a run", other)
		}
	}
}

func TestEditedAndDamagedFiles(t *testing.T) {
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n\r\n") }
	swap := func(from, to string) func(string) string {
		return func(text string) string { return strings.Replace(text, from, to, 1) }
	}
	for _, c := range []struct {
		file string
		edit func(string) string
		want string
	}{
		{rundir.ManifestFile, windows, ""},
		{rundir.HistoryFile, windows, ""},
		{rundir.ManifestFile, swap(`"version": 1`, `"version": 99`), "upgrade drover"},
		{rundir.ManifestFile, swap(`drover-run`, `other`), "is not a run directory"},
		{rundir.ManifestFile, swap(`"speedup": 1`, `"speedup": 0`), "speed-up"},
		{rundir.HistoryFile, swap("\n", "\n{\"at_ns\n"), "history.jsonl: line 2"},
		{rundir.HistoryFile, swap("pool-defined", "pool-drained"), `line 1: unknown kind of change "pool-drained"`},
		{rundir.HistoryFile, func(string) string { return "" }, "history.jsonl: it is empty"},
	} {
		dir, _, _ := written(t, 1, 2)
		must(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.edit(string(contentOf(t, dir, c.file)))), 0o644))
		if _, err := rundir.Read(dir); (err != nil) != (c.want != "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", c.file, err, c.want)
		}
	}
}

// Whatever Read accepts must be safe to replay as a trace and to fit delays to.
func FuzzRead(f *testing.F) {
	dir, _, _ := written(f, 1, 4)
	f.Add(contentOf(f, dir, rundir.ManifestFile), contentOf(f, dir, rundir.HistoryFile))
	f.Fuzz(func(t *testing.T, manifest, history []byte) {
		must(t, os.WriteFile(filepath.Join(dir, rundir.ManifestFile), manifest, 0o644))
		must(t, os.WriteFile(filepath.Join(dir, rundir.HistoryFile), history, 0o644))
		run, err := rundir.Read(dir)
		if err != nil {
			return
		}
		_, _ = trace.Load(dir)
		check.Run(run.Evidence)
		if model, err := delay.Fit(run.Account); err == nil {
			if held, _ := model.Expect(delay.Load{StateBytes: 1 << 30}); held < 0 {
				t.Fatalf("a move takes %s", held)
			}
		}
	})
}
