package socket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/drover-sched/drover/actors/provider"
	"github.com/drover-sched/drover/scheduler"
)

// echo answers each call with what it was asked.
type echo provider.Scope

func openEcho(scope provider.Scope) provider.Provider { return echo(scope) }

func (e echo) Create(_ context.Context, vm provider.VM) error {
	return fmt.Errorf("create %s %q", vm.Name, vm.AgentArgs)
}

func (e echo) Destroy(_ context.Context, name scheduler.NodeID) error {
	return errors.New("destroy " + string(name))
}

func (e echo) List(context.Context) ([]scheduler.NodeID, error) {
	return []scheduler.NodeID{scheduler.NodeID(e.Cluster), scheduler.NodeID(e.Pool)}, nil
}

func TestCallsReachTheProviderOfTheirScope(t *testing.T) {
	t.Chdir(t.TempDir())
	listener, err := net.Listen("unix", "fleet")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	served := make(chan error)
	go func() { served <- Serve(ctx, listener, openEcho) }()

	p := Provider{Path: "fleet", Scope: provider.Scope{Cluster: "c1", Pool: "spot"}}
	if names, err := p.List(ctx); err != nil || !slices.Equal(names, []scheduler.NodeID{"c1", "spot"}) {
		t.Errorf("list: %v, %v", names, err)
	}
	if err := p.Create(ctx, provider.VM{Name: "spot-1", AgentArgs: []string{"a b"}}); fmt.Sprint(err) != `create spot-1 ["a b"]` {
		t.Errorf("create: %v", err)
	}
	if err := p.Destroy(ctx, "spot-1"); fmt.Sprint(err) != "destroy spot-1" {
		t.Errorf("destroy: %v", err)
	}

	stop()
	if err := <-served; err != nil {
		t.Fatal(err)
	}
	if _, err := p.List(t.Context()); err == nil {
		t.Error("a fleet that has gone seems to have no VMs")
	}
}

func TestNewerVersionIsRefused(t *testing.T) {
	_, err := answer(t.Context(), strings.NewReader(`{"version":2,"call":"list"}`), openEcho)
	if err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Fatal(err)
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add([]byte(`{"version":1,"call":"create","vm":{"name":"a"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if names, err := answer(t.Context(), bytes.NewReader(data), openEcho); (names == nil) == (err == nil) {
			t.Fatalf("%v, %v", names, err)
		}
	})
}
