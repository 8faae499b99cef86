package dashboard

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/api/apitest"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/scheduler"
)

// rig is a dashboard of a cluster whose one node, a, has two cores.
type rig struct {
	*Dashboard
	t       *testing.T
	cluster *apitest.Cluster
	client  *client.Client
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, cluster: apitest.New(t, 1)}
	r.cluster.Report("a")
	r.client = client.New(r.cluster.Key)
	t.Cleanup(r.client.Close)
	listener, err := Listen("127.0.0.1:0")
	r.check(err)
	r.Dashboard, err = Serve(t.Context(), listener, Source{Client: r.client})
	r.check(err)
	t.Cleanup(r.Close)
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) submit(name string, members int) {
	r.t.Helper()
	submission := api.Submission{Spec: scheduler.Spec{Name: name, Command: []string{"true"}, Env: map[string]string{"TOKEN": "hunter2"}}}
	if members > 0 {
		submission.Array = &scheduler.ArraySpec{}
		for i := range members {
			submission.Array.Members = append(submission.Array.Members, scheduler.Member{Index: i})
		}
	}
	_, err := r.client.Submit(r.t.Context(), submission)
	r.check(err)
}

// request takes headers as pairs of name and value.
func (r *rig) request(method, address string, headers ...string) (status int, body string) {
	r.t.Helper()
	request, err := http.NewRequest(method, address, nil)
	r.check(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	answer, err := http.DefaultClient.Do(request)
	r.check(err)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	r.check(err)
	return answer.StatusCode, string(text)
}

func (r *rig) poll(query string) (s state, text string) {
	r.t.Helper()
	r.check(r.mirror.catchUp(r.t.Context(), r.client))
	r.chart.expire()
	_, text = r.request(http.MethodGet, r.URL+"state?"+query)
	r.check(json.Unmarshal([]byte(text), &s))
	return s, text
}

func TestOnlyItsOwnPageIsAnswered(t *testing.T) {
	r := newRig(t)
	r.submit("kept", 0)
	own, err := url.Parse(r.URL)
	r.check(err)
	root := "http://" + own.Host + "/"
	for _, path := range []string{"", "state", "app.js", "report/charts.js", "tasks/1/log", "tasks/1/cancel"} {
		method := http.MethodGet
		if strings.HasSuffix(path, "cancel") {
			method = http.MethodPost
		}
		for _, refusal := range []struct {
			base    string
			headers []string
			status  int
		}{
			{root, nil, http.StatusUnauthorized},
			{root + "WRONG/", nil, http.StatusUnauthorized},
			{strings.TrimSuffix(r.URL, "/") + "X/", nil, http.StatusUnauthorized},
			{r.URL, []string{"Host", "site.example:" + own.Port()}, http.StatusForbidden},
			{r.URL, []string{"Host", "localhost.site.example"}, http.StatusForbidden},
			{r.URL, []string{"Origin", "http://site.example"}, http.StatusForbidden},
			{r.URL, []string{"Origin", "http://127.0.0.1:1"}, http.StatusForbidden},
			{r.URL, []string{"Origin", "null"}, http.StatusForbidden},
		} {
			if status, _ := r.request(method, refusal.base+path, refusal.headers...); status != refusal.status {
				t.Errorf("%s with %v gives %d, want %d", refusal.base+path, refusal.headers, status, refusal.status)
			}
		}
	}
	if s, _ := r.poll("task=1"); s.Task.State != "starting" {
		t.Fatalf("a refused request has left the task %s", s.Task.State)
	}

	if status, body := r.request(http.MethodGet, strings.TrimSuffix(r.URL, "/")); status != http.StatusOK || !strings.Contains(body, "app.js") {
		t.Errorf("the address without its last slash gives %d", status)
	}
	// A tunnel may have another port than ours.
	status, body := r.request(http.MethodPost, r.URL+"tasks/1/cancel", "Host", "localhost:9", "Origin", "http://localhost:9")
	if s, _ := r.poll("task=1"); status != http.StatusOK || s.Task.State == "starting" {
		t.Errorf("the page's own request gives %d %s, and leaves the task %s", status, body, s.Task.State)
	}
}

func TestListenRefusesAllButLoopback(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "8080", ""} {
		if _, err := Listen(address); !errors.Is(err, ErrNotLoopback) {
			t.Errorf("%q gives %v", address, err)
		}
	}
}

func TestAPollIsSmallAndHoldsNoSecret(t *testing.T) {
	r := newRig(t)
	r.submit("sweep", 5000)
	first, text := r.poll("chart=0&task=2")
	if first.Counts[running] != 2 || first.Counts[waiting] != 4998 || len(first.Queue) != queueLength || first.Queue[0].Why == "" {
		t.Errorf("the counts are %v and the queue is %+v", first.Counts, first.Queue)
	}
	if first.Task.Title != "sweep[0]" || strings.Contains(text, "hunter2") {
		t.Errorf("the task's page is %+v, or shows its environment", first.Task)
	}
	r.submit("late", 0)
	next, text := r.poll("chart=1")
	if names := next.Chart.Lists["names"]; names.Length != 5001 || len(text) > 10_000 {
		t.Errorf("a poll after one more task has %d names and takes %d bytes", names.Length, len(text))
	}
}

func TestTasksAreFilteredAndPaged(t *testing.T) {
	r := newRig(t)
	r.submit("Sweep", 40) // the tasks 2 to 41
	r.submit("plot", 0)
	for query, want := range map[string]struct {
		total int
		first scheduler.TaskID
	}{
		"": {41, 42}, "page=1": {41, 27}, "page=99": {41, 12}, "page=-1": {41, 42}, "text=sweep": {40, 41},
		"text=7": {1, 7}, "group=running": {2, 3}, "node=a": {2, 3}, "group=waiting&text=PLOT": {1, 42},
	} {
		if s, _ := r.poll(query); s.Tasks.Total != want.total || s.Tasks.Rows[0].ID != want.first {
			t.Errorf("%q finds %d tasks from %d, want %v", query, s.Tasks.Total, s.Tasks.Rows[0].ID, want)
		}
	}
}

func TestRefusalsReachThePage(t *testing.T) {
	r := newRig(t)
	r.submit("fixed", 0)
	for _, path := range []string{"tasks/9/cancel", "tasks/x/cancel", "tasks/1/move?to=a", "drain?node=gone"} {
		status, body := r.request(http.MethodPost, r.URL+path)
		var refusal api.Error
		if r.check(json.Unmarshal([]byte(body), &refusal)); status/100 != 4 || refusal.Message == "" {
			t.Errorf("%s gives %d %s", path, status, body)
		}
	}
}

func TestAGapInTheHistoryIsReadAgain(t *testing.T) {
	r := newRig(t)
	r.stop() // this test polls by itself
	r.submit("missed", 0)
	_, next := r.cluster.History(0)
	r.mirror.polling.Lock()
	r.mirror.next, r.mirror.replica = next, newReplica(r.mirror.options)
	r.mirror.polling.Unlock()
	r.cluster.Tell("a", r.cluster.Order("a", 1).RunID, scheduler.RunRunning)
	if r.mirror.catchUp(t.Context(), r.client) == nil {
		t.Fatal("the start of an unknown task was taken in")
	}
	if s, _ := r.poll("task=1"); s.Task == nil || s.Task.State != "running" {
		t.Errorf("the task is %+v", s.Task)
	}
}
