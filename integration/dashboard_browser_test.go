//go:build linux && browser

package integration

import (
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
)

// serve starts a command that prints a dashboard's address, and returns both.
func (c *cluster) serve(args ...string) (*daemon, string) {
	d := c.newDaemon(args[0], "http://", args[:1:1])
	d.args = args
	d.start()
	return d, regexp.MustCompile(`http://\S+`).FindString(d.log())
}

func TestDashboardMovesDrainsAndCancels(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("ash")
	worker := c.submit("--name", "solve", "--checkpoint", "live", "--", binary, "worker", "--state", "8388608", "--duration", "1h")
	c.awaitState(worker, "running")
	waiter := c.shell(`echo "$DROVER_NODE says hello"; sleep 3600`, "--name", markupName)
	server, url := c.serve("dashboard")

	b := openTab(t, url)
	b.await("#queue", markupName)
	contains(t, b.text("#queue"), decode[struct{ Why string }](t, c.run("why", waiter, "--json")).Why)
	b.await("#nodes", "1 of 1 busy")
	c.addAgent("birch", "--cores", "2")
	b.await("#queue", "No task waits")
	b.await("#nodes", "birch")

	// A bar of the chart leads to its task.
	eventually(t, "the chart shows the worker", func() bool { return strings.Contains(b.hover(0.9, 0.3), "solve") })
	b.do(chromedp.MouseClickXY(b.point(gantt, 0.9, 0.3)))
	b.await("h1", "solve")
	b.await("#target", "birch")
	b.do(chromedp.SendKeys(chromedp.CSS("#target"), "birch"))
	b.click("[data-action=move]")
	b.await("#notice", "moved to birch")
	if node := c.status(worker).Node; node != "birch" {
		t.Errorf("the task is on %s", node)
	}
	b.await("#moves", "down for")
	contains(t, b.text("#moves"), "ash → birch", "committed", "Pre-copy", "Transfer")
	b.photograph("dashboard-task")

	b.click(".back")
	b.click(`#nodes a[href="#node/birch"]`)
	b.click("[data-action=drain]")
	b.click("dialog .danger")
	b.await("h1", "draining")
	eventually(t, "the worker has left", func() bool { return c.status(worker).Node == "ash" })
	b.photograph("dashboard-node")
	b.click("[data-action=reopen]")
	b.await("h1", "ready")
	if state := c.node("birch").State; state != "ready" {
		t.Errorf("birch is %s", state)
	}

	b.click(".back")
	b.await("#list", "solve")
	b.photograph("dashboard-small")
	b.do(chromedp.SendKeys(chromedp.CSS("#search"), "INJECTED"))
	eventually(t, "the list is filtered", func() bool { return !strings.Contains(b.text("#list"), "solve") })
	b.click("#list td.name a")
	b.await("h1", markupName)
	b.await("#log", "birch says")
	b.click("[data-action=cancel]")
	b.click("dialog button")
	if state := c.status(waiter).State; state != "running" {
		t.Errorf("the task is %s although the user went back", state)
	}
	b.click("[data-action=cancel]")
	b.click("dialog .danger")
	b.await("h1", "cancelled")
	c.awaitState(waiter, "cancelled")
	b.requireNoMarkup()

	server.stop()
	b.await("#pulse", "Ended")
}

func TestDashboardShowsALogAsText(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.addAgent("ash")
	id := c.submit("--", "sh", "-c", `echo "$0"; until [ -e "$1" ]; do sleep 0.1; done; seq 100000`, markupName, c.path("go"))
	_, url := c.serve("dashboard")
	b := openTab(t, url+"#task/"+id)
	b.await("#log", markupName)
	b.requireNoMarkup()
	c.write("go", "")
	b.await("#log", "\n100000")
	b.await("#cut", "Only its end")
}

func TestDashboardOutlastsItsServer(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--lease", "3s")
	agent := c.addAgent("ash")
	_, url := c.serve("dashboard")
	b := openTab(t, url)
	b.await("#pulse", "Live")
	c.server.kill()
	b.await("#trouble", "The server has not answered")
	agent.powerOff()
	c.server.start()
	b.await("#pulse", "Live")
	b.await("#nodes", "1 down")
	b.await("#schedule .legend", "Fault")
	b.do(chromedp.EmulateViewport(420, 800))
	eventually(t, "the page fits a narrow window", func() bool {
		return evaluate[bool](b, `document.documentElement.scrollWidth <= innerWidth`)
	})
	b.photograph("dashboard-narrow")
}

func TestWatchAnEmulation(t *testing.T) {
	t.Parallel()
	c := emptyCluster(t)
	// The run would outlast the test, so that a slow browser cannot miss it.
	scenario := c.write("lab.yaml", "{private: 1, public: 1, workload: {speedup: 600, state: 1MiB, tasks: [{name: fold, count: 2, runtime: 200h}]}}")
	emulation, url := c.serve("emulate", scenario, "--watch")
	b := openTab(t, url)
	b.await("#title", "at 600 times its speed")
	b.await("#list", "fold-2")
	b.await("#spending", "hours billed")
	eventually(t, "the chart has a private and a rented run", func() bool { return b.painted(gantt, "private") && b.painted(gantt, "rented") })
	b.photograph("dashboard-watch")
	emulation.signal(syscall.SIGINT)
	b.await("#pulse", "Ended")
	contains(t, b.text("#list"), "fold-1", "fold-2")
	emulation.wait()
}
