//go:build linux

package integration

import "testing"

func TestATaskThatReopensItsOutputKeepsItsLog(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("a")
	id := c.shell("echo 1; echo 2 > /dev/stderr; echo 3 >> /dev/stdout; echo 4 | tee /dev/stdout; echo 5 > /proc/self/fd/1; echo 6 >&2")
	c.run("wait", id)
	if log := c.run("logs", id); log != "1\n2\n3\n4\n4\n5\n6\n" {
		t.Errorf("the log is %q", log)
	}
}
