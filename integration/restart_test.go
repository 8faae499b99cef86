//go:build linux

package integration

import "testing"

func TestARestartedAgentAdoptsItsTaskAndCanCancelIt(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a := c.addAgent("a")
	id := c.shell("echo started; sleep 1000 & wait")
	c.awaitOutput("started", "logs", id)

	a.kill()
	a.start()
	if task := c.status(id); task.State != "running" || task.Failures != 0 || len(c.processes("DROVER_TASK="+id)) == 0 {
		t.Fatalf("the task was not adopted: %+v", task)
	}
	c.run("cancel", id)
	c.awaitState(id, "cancelled")
	if left := c.processes("DROVER_TASK=" + id); len(left) > 0 {
		t.Errorf("processes %v outlive their cancelled task", left)
	}
	if log := c.run("logs", id); log != "started\n" {
		t.Errorf("the log is %q", log)
	}
}
