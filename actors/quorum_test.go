package actors

import (
	"context"
	"log/slog"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/actors/wire"
	"github.com/drover-sched/drover/scheduler"
)

func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// runServer returns once the server is ready. stop returns once it has ended.
func runServer(t *testing.T, dir string, join *credential.Key) (address string, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ready, ended := make(chan string, 1), make(chan struct{})
	var err error
	go func() {
		defer close(ended)
		err = RunServer(ctx, ServerOptions{
			Dir: dir, Bind: "127.0.0.1:0", Config: config.Default(), Join: join,
			OnReady: func(address string) { ready <- address }, Logger: slog.New(slog.DiscardHandler),
		})
	}()
	stop = func() {
		cancel()
		<-ended
	}
	t.Cleanup(stop)
	select {
	case address = <-ready:
	case <-ended:
		t.Fatal(err)
	}
	return address, stop
}

// A leader takes a second to notice that it has lost its quorum. A lease that it
// gave meanwhile could outlast the wait of its successor.
func TestLeaderWithoutAQuorumRenewsNoLease(t *testing.T) {
	dir := t.TempDir()
	key := func(role credential.Role) *credential.Key {
		return got(credential.Load(filepath.Join(dir, role.FileName()), role))
	}
	stops := map[string]func(){}
	address, stop := runServer(t, dir, nil)
	stops[address] = stop
	for range 2 {
		address, stop = runServer(t, t.TempDir(), key(credential.Server))
		stops[address] = stop
	}
	user := client.New(key(credential.User))
	defer user.Close()
	servers := got(user.Servers(t.Context()))

	node := got(wire.Start(wire.Config{
		Bind: "127.0.0.1:0", Advertise: "127.0.0.1", Key: key(credential.Node), Peers: []credential.Role{credential.Server},
		Inbound: toNodes, Outbound: toServers, Logger: slog.New(slog.DiscardHandler),
	}))
	defer node.Close()
	renewals := make(chan ordersMessage, 1000)
	node.Expose(nodeName, node.Actors.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if orders, ok := ctx.Message().(ordersMessage); ok && orders.Renewal != nil {
			renewals <- orders
		}
	})))
	renew := func(asked scheduler.Time) (leader string) {
		report := scheduler.Report{
			Node: "n", Pool: scheduler.Private, Boot: scheduler.Boot{Disk: "d", Life: 1}, Asked: asked,
			Host: scheduler.Host{Capacity: scheduler.Resources{Cores: 1}, Speed: 1},
		}
		for _, server := range servers {
			_ = node.Send(server.Actors, schedulerName, reportMessage{Report: report, ReplyTo: node.Address()})
		}
		for silence := time.After(100 * time.Millisecond); ; {
			select {
			case orders := <-renewals:
				if orders.Renewal.Asked == asked {
					return orders.From
				}
			case <-silence:
				return ""
			}
		}
	}

	var leader, leaderAPI string
	for leader == "" {
		leader = renew(1)
	}
	for _, server := range servers {
		if server.Actors == leader {
			leaderAPI = server.API
		}
	}
	for address, stop := range stops {
		if address != leaderAPI {
			stop()
		}
	}
	caller := api.NewCaller(key(credential.User))
	defer caller.Close()
	for leads := true; leads; {
		if renew(2) != "" {
			t.Fatal("a leader without a quorum has renewed a lease")
		}
		leads = caller.Call(t.Context(), leaderAPI, api.Request{Method: http.MethodGet, Path: "/pools"}, nil) == nil
	}
}
