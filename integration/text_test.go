//go:build linux

package integration

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
)

// Names that a page, a spreadsheet and a terminal would each act on.
const (
	markupName  = `</script><script>window.injected=1</script><i id=injected>`
	formulaName = "=1+1"
	escapeName  = "red\x1b[31m\nline"
)

const oddNames = `
private: 1
public: 0
workload:
  tasks:
    - {name: '` + markupName + `', runtime: 1h}
    - {name: '` + formulaName + `', runtime: 1h}
`

func TestNamesStayTextInARunDirectory(t *testing.T) {
	t.Parallel()
	c := emptyCluster(t)
	c.run("simulate", c.write("names.yaml", oddNames), "--out", "run")
	rows, err := csv.NewReader(strings.NewReader(c.read("run", "tasks.csv"))).ReadAll()
	must(t, err)
	name := slices.Index(rows[0], "name")
	if !strings.HasPrefix(rows[1][name], markupName) || !strings.HasPrefix(rows[2][name], "'"+formulaName) {
		t.Errorf("tasks.csv has the names %q and %q", rows[1][name], rows[2][name])
	}
	if page := c.read("run", "report.html"); !strings.Contains(page, "window.injected") || strings.Contains(page, "<script>window.injected") {
		t.Error("the report lacks the name, or has it as markup")
	}
}

func TestNamesStayTextInTablesAndLogs(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--log-level", "debug")
	agent := c.addAgent("a", "--log-level", "debug")
	c.run("wait", c.shell("true", "--name", "<script>"), c.shell("true", "--name", formulaName))
	// A program that is missing gets its name into the reason for the failure, and so into the logs.
	id := c.submit("--name", escapeName, "--", "./"+escapeName)
	failure := c.try("wait", id)

	table := c.run("status")
	contains(t, table, "<script>", formulaName, `red\x1b[31m\nline`)
	if lines := strings.Count(table, "\n"); lines != 4 {
		t.Errorf("three tasks take %d lines:\n%s", lines, table)
	}
	for _, text := range []string{table, c.run("status", id), c.run("why", id), failure.stdout, failure.stderr, c.server.log(), agent.log()} {
		if strings.Contains(text, "\x1b") || strings.Contains(text, "\nline") {
			t.Errorf("a name reaches the terminal raw: %q", text)
		}
	}
}
