package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/api/apitest"
	"github.com/drover-sched/drover/actors/courier"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/internal/jobfile"
	"github.com/drover-sched/drover/scheduler"
)

// terminal is a user in an empty folder, with the key of a cluster that has the node a.
type terminal struct {
	*apitest.Cluster
	t *testing.T
}

func newTerminal(t *testing.T) terminal {
	term := terminal{apitest.New(t, 1), t}
	t.Chdir(t.TempDir())
	if err := term.Key.Publish(".", term.Key.Servers); err != nil {
		t.Fatal(err)
	}
	t.Setenv("DROVER_KEY", "user.key")
	term.Report("a")
	return term
}

// want runs a command line, checks its status and that it printed words, and returns its output.
func (term terminal) want(status int, words string, args ...string) []byte {
	term.t.Helper()
	var stdout, stderr bytes.Buffer
	if got := run(term.t.Context(), args, &stdout, &stderr); got != status || !strings.Contains(stdout.String()+stderr.String(), words) {
		term.t.Errorf("drover %q: status %d, want %d and %q in:\n%s%s", args, got, status, words, &stdout, &stderr)
	}
	return stdout.Bytes()
}

func (term terminal) write(path, content string) {
	if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(content), 0o644) != nil {
		term.t.Fatal("cannot write", path)
	}
}

// finish has a task leave a file with its item, and exit.
func (term terminal) finish(id scheduler.TaskID, code int) {
	order, dir := term.Order("a", id), term.t.TempDir()
	term.write(filepath.Join(dir, "out"), order.Member.Item)
	node := courier.New(term.Key.Derive(credential.Node), func() []string { return term.Key.Servers }, term.t.TempDir())
	if err := node.Results(term.t.Context(), order, dir); err != nil {
		term.t.Fatal(err)
	}
	term.Exit("a", order.RunID, code)
}

func TestRetryFillsTheGapsOfAnArray(t *testing.T) {
	term := newTerminal(t)
	term.write("lines", "first\nsecond\n")
	if id := term.want(0, "", "submit", "--each-line", "lines"); string(id) != "1\n" {
		t.Fatalf("submit printed %q", id)
	}
	term.finish(2, 0)
	term.want(1, "has not ended", "fetch", "1", "results")
	term.finish(3, 7)
	term.want(1, "1 of 2 tasks did not succeed, such as task 3 (failed): it exited with status 7", "wait", "1")
	term.want(0, "(1 failed, 1 succeeded)", "status")

	term.want(0, "4\n", "retry", "1", "--time", "1h")
	term.finish(5, 0)
	term.want(0, "succeeded", "wait", "4", "--fetch", "results")
	term.want(1, "no failed", "retry", "4")
	for path, want := range map[string]string{"results/1/out": "first", "results/2/out": "second"} {
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("%s = %q, %v", path, got, err)
		}
	}
}

func TestRetrySubmitsAGangWhole(t *testing.T) {
	term := newTerminal(t)
	term.want(0, "1\n", "submit", "--gang", "2", "--pool", "absent", "--queue-anyway", "--", "true")
	term.want(0, "cancelled", "cancel", "1")
	term.want(0, "4\n", "retry", "1", "--queue-anyway")
	term.want(0, "2 pending", "status", "4")
}

func TestRetryOfATaskFromAPeerIsANewTask(t *testing.T) {
	term := newTerminal(t)
	spec := scheduler.Spec{Command: []string{"true"}, Route: []scheduler.Hop{{Cluster: "peer", Task: 9}}}
	spec.SetDefaults()
	term.Step(&scheduler.Submit{Spec: &spec})
	term.Exit("a", term.Order("a", 1).RunID, 1)
	term.want(0, "2\n", "retry", "1")
}

func TestRetryTakesAnotherNumberOfEarlierTasks(t *testing.T) {
	term := newTerminal(t)
	term.want(0, "1\n", "submit", "--", "true")
	term.want(0, "2\n", "submit", "--", "true")
	term.want(0, "3\n", "submit", "--after", "1", "--transfer", "5s", "--", "true")
	term.want(0, "cancelled", "cancel", "3")
	term.want(0, "4\n", "retry", "3", "--after", "1,2")
}

func TestPEMReplacesNothingButItsOwnKind(t *testing.T) {
	term := newTerminal(t)
	term.want(2, "is there already", "pem", "server.key")
	if _, err := credential.Load("server.key", credential.Server); err != nil {
		t.Error(err)
	}
	for range 2 {
		term.want(0, "wrote user.pem", "pem", "user.pem")
	}
}

func TestFlagsOverrideAJobFile(t *testing.T) {
	term := newTerminal(t)
	term.write("job.yaml", "command: a\ncores: 2\npriority: 5\nenv: {A: 1, B: 2}\noutputs: [x]\narray: 1-9\n")
	var got api.Submission
	text := term.want(0, "", "submit", "job.yaml", "--dry-run", "--priority", "0", "--env", "B=3,4", "--output", "y", "--array", "7", "--", "b", "--cores")
	if err := json.Unmarshal(text, &got); err != nil {
		t.Fatal(err)
	}
	if s := got.Spec; s.Needs.Cores != 2 || s.Priority != 0 || s.Env["A"] != "1" || s.Env["B"] != "3,4" ||
		!slices.Equal(s.Outputs, []string{"y"}) || !slices.Equal(s.Command, []string{"b", "--cores"}) || len(got.Array.Members) != 1 {
		t.Errorf("got %s", text)
	}
}

func TestEveryKeyOfAJobFileHasItsFlag(t *testing.T) {
	cmd := &cobra.Command{}
	flags := addJobFlags(cmd)
	asked := 0
	jobfile.New().Override(flags, func(name string) bool {
		if asked++; name != "command" && cmd.Flags().Lookup(name) == nil {
			t.Errorf("there is no --%s", name)
		}
		return false
	})
	if fields := reflect.TypeFor[jobfile.Job]().NumField(); asked < fields-1 {
		t.Errorf("%d flags were looked up for %d fields", asked, fields)
	}
}

func TestTaskCommandsGiveTheRightStatus(t *testing.T) {
	term := newTerminal(t)
	term.want(0, "1\n", "submit", "--", "true")
	for _, c := range []struct {
		status      int
		line, words string
	}{
		{2, "submit", "no command"},
		{2, "submit echo hi", "put -- before a command"},
		{2, "submit --input absent -- true", "cannot read an input"},
		{2, "submit --cores 9 -- true", "--queue-anyway"},
		{2, "submit --stop-signal NOPE -- true", "use one of TERM"},
		{2, "status seven", "not a task's id"},
		{2, "status --state done", "no task is ever"},
		{2, "wait 1 9", "task 9 not found"},
		{2, "cancel 1 9", "task 9 not found"},
		{2, "nodes --key node.key", "use user.key"},
		{2, "drain nowhere", "not found"},
		{1, "move 1 --to a", "no checkpoint mode"},
		{1, "fetch 1 out", "drover wait 1"},
		{0, "status 1 --json", `"exit_code": null`},
		{0, "status --state failed --json", "[]"},
		{0, "status --state forwarded,rejected --json", "[]"},
		{0, "nodes --json", `"state": "ready"`},
		{0, "metrics --json", "\"name\": \"drover_tasks\",\n    \"labels\": {\n      \"state\": \"starting\"\n    },\n    \"value\": 1\n"},
		{0, "spending", "0 moves"},
		{0, "__complete logs 1", "1\tstarting true"},
		{0, "__complete move 1 --to a", "a\tready"},
		{0, "cancel 1", "stopping"},
	} {
		term.want(c.status, c.words, strings.Fields(c.line)...)
	}
	t.Setenv("DROVER_KEY", "")
	term.want(2, "set DROVER_KEY", "status")
}

func TestNamesCannotCommandTheTerminal(t *testing.T) {
	term := newTerminal(t)
	term.want(0, "1\n", "submit", "--name", "a\x1b[2J\tb\nc\u202e", "--", "true")
	for _, args := range [][]string{{"status"}, {"status", "1"}, {"cancel", "1"}} {
		term.want(0, `"a\x1b[2J\tb\nc\u202e"`, args...)
	}
}

func TestCommandsCountAllOfAnArray(t *testing.T) {
	term := newTerminal(t)
	term.want(0, "1\n", "submit", "--array", "1-5", "--cores", "9", "--queue-anyway", "--", "true")
	term.want(0, "cancelled", "cancel", "3")
	term.want(0, "(1 cancelled, 4 pending)", "status")
	term.want(0, "true[5]", "status", "--state", "pending")
	term.want(0, "6\tof array 1", "__complete", "logs", "")
	term.want(0, "(5 cancelled)", "cancel", "1")
	term.want(1, "5 of 5 tasks did not succeed, such as task 2", "wait", "1")
	term.want(1, `"id": 6`, "wait", "1", "--json")
}
