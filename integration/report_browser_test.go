//go:build linux && browser

package integration

import (
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/emulator/dashboard"
	"github.com/drover-sched/drover/emulator/rundir"
	"github.com/drover-sched/drover/scheduler"
)

func TestReportKeepsNamesAsText(t *testing.T) {
	t.Parallel()
	c := emptyCluster(t)
	c.run("simulate", c.write("names.yaml", oddNames), "--out", "run")
	b := openTab(t, "file://"+c.path("run", "report.html"))
	contains(t, b.hover(0.2, 0.5), markupName)
	contains(t, b.hover(0.8, 0.5), formulaName)
	b.requireNoMarkup()
}

func TestReportOfAnEmulation(t *testing.T) {
	t.Parallel()
	c := emptyCluster(t)
	c.run("emulate", c.write("lab.yaml", oneMoveHome), "--out", "run")
	b := openTab(t, "file://"+c.path("run", "report.html"))
	contains(t, b.text("h1"), "2 tasks on 1 private node")
	contains(t, b.text("#phases"), "Pre-copy", "live")
	contains(t, b.hover(0.9, 0.3), "Task 2 long", "came from public-1")
	b.photograph("report-small")
}

func TestPlanDrawsItsCharts(t *testing.T) {
	t.Parallel()
	c := emptyCluster(t)
	trace := c.write("day.yaml", "workload: {tasks: [{count: 300, gap: 5m, runtime: 10m..2h}]}")
	c.run("simulate", trace, "--out", "run")
	c.run("plan", "run/tasks.csv", "--private", "6..18", "--policy", "fcfs,fcfs-fr", "--out", "plan")
	b := openTab(t, "file://"+c.path("plan", "report.html"))
	if !b.painted("canvas", "series-0") || !b.painted("canvas", "series-1") {
		t.Error("the first chart lacks a policy's curve")
	}
	b.photograph("plan")
}

// largeRun has 100,000 tasks. Its two rushes spill over to rented nodes.
const largeRun = `
policy: fcfs-fr
private: 170
public: 80
workload:
  tasks:
    - {name: sweep, count: 80000, gap: 6s, runtime: 2m..21m}
    - {name: fold, count: 8000, submit: 20h, gap: 7s, runtime: 5m..35m}
    - {name: render, count: 12000, submit: 97h, gap: 11s, runtime: 5m..46m}
`

func TestLargeRunInReportAndDashboard(t *testing.T) {
	t.Parallel()
	c := emptyCluster(t)
	c.run("simulate", c.write("large.yaml", largeRun), "--delay", "20s", "--out", "run")
	b := openTab(t, "file://"+c.path("run", "report.html"))
	contains(t, b.text("h1"), "100,000 tasks on 170 private nodes and up to 80 rented")
	for _, colour := range []string{"private", "rented"} {
		if !b.painted(gantt, colour) {
			t.Errorf("the chart has no %s run", colour)
		}
	}
	b.photograph("report-large")
	t.Logf("the report was drawn %.0f ms after it was opened", evaluate[float64](b, `performance.getEntriesByType("navigation")[0].domComplete`))
	b.zoom(0.3, 0.55, 0.32, 0.75)
	contains(t, b.hover(0.5, 0.1), "Task ", " for ")
	b.photograph("report-large-zoomed")

	run, err := rundir.Read(c.path("run"))
	must(t, err)
	listener, err := dashboard.Listen("127.0.0.1:0")
	must(t, err)
	page, err := dashboard.Serve(t.Context(), listener, dashboard.Source{Client: serveHistory(t, untilLastSubmission(run.History)), Title: "Cluster"})
	must(t, err)
	defer page.Close()
	b.do(chromedp.Navigate(page.URL))
	b.await("#list", "of 100,000")
	contains(t, b.text("#nodes"), "170 nodes", "rented nodes")
	b.photograph("dashboard-large")
	b.click(`#spans [data-value="3600"]`)
	b.photograph("dashboard-large-hour")

	const polls = `performance.getEntriesByType("resource").filter(r => r.name.includes("/state?") && r.encodedBodySize)`
	eventually(t, "the page has polled again", func() bool { return evaluate[int](b, "%s.length", polls) > 2 })
	sizes := evaluate[[]int](b, "%s.map(r => r.encodedBodySize)", polls)
	t.Logf("the polls took %v bytes, and the first %d ms", sizes, evaluate[int](b, "Math.round(%s[0].duration)", polls))
	if later := slices.Max(sizes[1:]); later > sizes[0]/50 {
		t.Errorf("the first poll took %d bytes, and a later one still %d", sizes[0], later)
	}
	b.click(`#groups [data-value=running]`)
	eventually(t, "only running tasks are listed", func() bool { return !strings.Contains(b.text("#list"), "100,000") })
}

// untilLastSubmission cuts a simulated history there, and moves it so that this has just happened.
func untilLastSubmission(history []scheduler.Record) []scheduler.Record {
	for history[len(history)-1].Kind() != "submitted" {
		history = history[:len(history)-1]
	}
	shift := scheduler.At(time.Now()).Sub(history[len(history)-1].At)
	for i := range history {
		history[i].At = history[i].At.Add(shift)
	}
	return history
}

// pastCluster has a history and nothing else.
type pastCluster struct {
	api.Cluster
	history []scheduler.Record
}

func (pastCluster) Leading() bool            { return true }
func (pastCluster) Changed() <-chan struct{} { return nil }

func (p pastCluster) History(from uint64) ([]scheduler.Record, uint64) {
	return p.history[from:], uint64(len(p.history))
}

func serveHistory(t *testing.T, history []scheduler.Record) *client.Client {
	key := credential.New()
	server := httptest.NewUnstartedServer(api.New(api.Config{Cluster: pastCluster{history: history}, Key: key}))
	server.TLS, server.EnableHTTP2 = key.ListenTLS(credential.Server), true
	server.StartTLS()
	c := client.New(key.WithServers([]string{server.Listener.Addr().String()}))
	t.Cleanup(server.Close)
	t.Cleanup(c.Close)
	return c
}
