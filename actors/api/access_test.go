package api_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/archive"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/actors/courier"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/scheduler"
)

func TestEachRouteChecksTheRole(t *testing.T) {
	l := newLab(t, 1)
	order := l.start(scheduler.Spec{})
	servers := []string{"POST /servers", "GET /archive/1.1.log", "PUT /archive/1.1.log"}
	for role, routes := range map[credential.Role][]string{
		credential.Node: append([]string{"POST /tasks", "GET /tasks", "GET /tasks/1", "GET /tasks/1/why", "GET /tasks/1/wait",
			"POST /tasks/1/cancel", "POST /tasks/1/move", "GET /tasks/1/log", "GET /tasks/1/log/0.0", "GET /tasks/1/results",
			"GET /inputs/0", "PUT /inputs/0", "GET /nodes", "POST /nodes/a/drain", "DELETE /nodes/a/drain", "GET /pools",
			"GET /history", "GET /metrics"}, servers...),
		credential.User: append([]string{"GET /runs/1.1/inputs", "PUT /runs/1.1/log/0", "PUT /runs/1.1/results"}, servers...),
	} {
		caller := api.NewCaller(l.Key.Derive(role))
		for _, route := range routes {
			method, path, _ := strings.Cut(route, " ")
			request := api.Request{Method: method, Path: path, Header: http.Header{api.TicketHeader: {string(order.Ticket)}}}
			l.wantRefusal(caller.Call(t.Context(), l.Key.Servers[0], request, nil), http.StatusForbidden, "this needs a")
		}
	}
}

func TestServersAreListedForAllAndAddedByServers(t *testing.T) {
	l := newLab(t, 1)
	_, err := client.New(l.Key).AddServer(t.Context(), api.Server{ID: "two"})
	l.wantRefusal(err, http.StatusBadRequest, "four addresses")
	two := api.Server{ID: "two", API: "127.0.0.1:1", Actors: "127.0.0.1:2", Gossip: "127.0.0.1:3", Journal: "127.0.0.1:4"}
	_, err = client.New(l.Key).AddServer(t.Context(), two)
	l.check(err)
	l.Lead(-1)
	if servers, err := client.New(l.Key.Derive(credential.Node)).Servers(t.Context()); err != nil || len(servers) != 2 || servers[1] != two {
		t.Errorf("servers = %v, %v", servers, err)
	}
}

func TestAnotherClustersKeyIsToldSo(t *testing.T) {
	l := newLab(t, 1)
	_, err := client.New(credential.New(l.Key.Servers...).Derive(credential.User)).Nodes(t.Context())
	l.wantRefusal(err, 0, "copy the key file again")
	if n := l.Servers[0].Requests.Load(); n != 0 {
		t.Errorf("%d requests got through", n)
	}
}

func TestOnlyAHeldRunsOwnTicketCounts(t *testing.T) {
	l := newLab(t, 1)
	first, second := l.start(scheduler.Spec{}), l.start(scheduler.Spec{})
	borrowed := first
	borrowed.Ticket = second.Ticket
	l.Exit("a", second.RunID, 0)
	for name, order := range map[string]scheduler.Order{"another run's ticket": borrowed, "a run that has ended": second} {
		for _, err := range []error{l.deliverLog(order, "late"), l.courier.Results(t.Context(), order, l.tree("late", "x"))} {
			if !errors.Is(err, courier.ErrRefused) {
				t.Errorf("%s: err = %v, want ErrRefused", name, err)
			}
		}
		if stored := l.Servers[0].Archive; stored.Touch(archive.Log(order.RunID)) || stored.Touch(archive.Results(order.RunID)) {
			t.Errorf("%s: something was stored", name)
		}
	}
}

func TestMalformedRequestsAreRefused(t *testing.T) {
	l := newLab(t, 1)
	caller := api.NewCaller(l.Key)
	for _, c := range []struct {
		method, path, body string
		status             int
		words              string
	}{
		{"POST", "/tasks", "\x00\xff", 400, "not the JSON"},
		{"POST", "/tasks", `{"spec": {"comand": ["x"]}}`, 400, `unknown field "comand"`},
		{"GET", "/tasks/-1", "", 400, "whole number"},
		{"GET", "/tasks/1/log/1.99999999999999999999", "", 400, "two whole numbers"},
		{"PUT", "/inputs/" + strings.Repeat("0", 64), "other bytes", 400, "do not match their digest"},
		{"GET", "/archive/..%2Fserver.key", "", 400, "names no inputs"},
		{"GET", "/future", "", 501, "same release"},
	} {
		err := caller.Call(t.Context(), l.Key.Servers[0], api.Request{Method: c.method, Path: c.path, Body: []byte(c.body)}, nil)
		l.wantRefusal(err, c.status, c.words)
	}
}

func FuzzSubmission(f *testing.F) {
	f.Add(`{"spec": {"command": ["x"], "outputs": ["a/*"], "stop_signal": "sigint"}, "array": {"members": [{"index": 1}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var sub api.Submission
		if json.Unmarshal([]byte(text), &sub) != nil || sub.Complete() != nil {
			return
		}
		if err := sub.Complete(); err != nil {
			t.Errorf("the server would refuse what the client has completed: %v", err)
		}
	})
}
