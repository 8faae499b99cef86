//go:build linux

package integration

import (
	"testing"
	"time"
)

func TestBookingsAreAnsweredAtSubmissionAndOutliveTheServer(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--policy", "reactive+preventive+trust")
	c.addAgent("a")
	flexible := c.shell("true", "--not-before", "1h", "--deadline", "10h", "--estimate", "3h")
	contains(t, c.run("why", flexible), "booked on a, to start in")
	urgent := []string{"submit", "--not-before", "1h", "--deadline", "5h", "--estimate", "3h", "--", "true"}
	c.run(urgent...)

	c.server.kill()
	c.server.start()
	c.try(urgent...).refused(t, 2, "rejected", "after it")

	soon := c.shell("true", "--not-before", "1s", "--deadline", "30m", "--estimate", "1m")
	if task := c.awaitState(soon, "succeeded"); task.Waited < time.Second {
		t.Errorf("it started after %s", task.Waited)
	}
}
