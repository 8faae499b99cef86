//go:build linux

package integration

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// shortLease is for tests that wait for a lease to end.
const shortLease = "--lease=3s"

// counter is a program that knows nothing of drover. It counts, into its log and a
// file, until the file that it is given exists. On TERM it saves its count and exits 0.
const counter = `#!/bin/sh
trap 'stop=1' TERM
n=0
[ -e count ] && read n < count
until [ -n "$stop" ]; do
	n=$((n + 1))
	echo "$n on $DROVER_NODE"
	echo "$n on $DROVER_NODE" >> lines
	[ -e "$1" ] && break
	sleep 0.05
done 2>/dev/null
echo $n > count
`

// count submits the counter in files mode, and waits until it counts.
func (c *cluster) count(flags ...string) string {
	c.t.Helper()
	c.write("counter", counter)
	id := c.submit(slices.Concat([]string{"--checkpoint", "files"}, flags, []string{"--", "./counter", c.path("gate")})...)
	c.awaitOutput("1 on ", "logs", id)
	return id
}

// untilGate is a shell command that waits for openGate.
func (c *cluster) untilGate() string { return untilExists(c.path("gate")) }

func untilExists(path string) string {
	return fmt.Sprintf("until [ -e '%s' ]; do sleep 0.1; done", path)
}

func (c *cluster) openGate() { must(c.t, os.WriteFile(c.path("gate"), nil, 0o644)) }

// finishCounting lets the counter end, and requires that it has counted each number
// once, on these nodes in this order, in both its log and its file.
func (c *cluster) finishCounting(id string, nodes ...string) {
	c.t.Helper()
	c.awaitOutput(" on "+nodes[len(nodes)-1]+"\n", "logs", id)
	c.openGate()
	c.run("wait", id, "--fetch", "counted")
	log := c.run("logs", id)
	if lines := c.read("counted", "lines"); lines != log {
		c.t.Errorf("the task's file differs from its log:\n%s\n%s", lines, log)
	}
	if visited := nodesInCount(c.t, log); !slices.Equal(visited, nodes) {
		c.t.Errorf("it has counted on %v, want %v", visited, nodes)
	}
}

func nodesInCount(t *testing.T, log string) (nodes []string) {
	t.Helper()
	for i, line := range strings.Split(strings.TrimSpace(log), "\n") {
		node, inOrder := strings.CutPrefix(line, fmt.Sprint(i+1, " on "))
		if !inOrder {
			t.Fatalf("line %d is %q in:\n%s", i+1, line, log)
		}
		nodes = append(nodes, node)
	}
	return slices.Compact(nodes)
}

func (c *cluster) awaitNode(name, state string) {
	c.t.Helper()
	eventually(c.t, name+" is "+state, func() bool { return c.node(name).State == state })
}
