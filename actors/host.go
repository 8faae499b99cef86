package actors

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/courier"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/actors/gossip"
	"github.com/drover-sched/drover/actors/wire"
	"github.com/drover-sched/drover/agent"
	"github.com/drover-sched/drover/checkpoint/pages"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/scheduler"
)

const (
	// surveyEvery is how often an agent looks for new servers and measures its load.
	surveyEvery = 30 * time.Second
	// lastReport is the time that an agent's last report gets to leave.
	lastReport = 100 * time.Millisecond
)

// AgentOptions says how an agent runs.
type AgentOptions struct {
	Key             *credential.Key
	Dir             string
	Name            scheduler.NodeID
	Pool            scheduler.PoolID
	Bind, Advertise string
	Tracker         pages.Kind
	// Describe corrects what the agent finds of its host.
	Describe func(*scheduler.Host)
	CRIU     bool
	Hooks    Hooks
	// Notices brings word that the host is about to be taken away.
	Notices <-chan os.Signal
	// OnJoined is called once, when the scheduler has accepted the node.
	OnJoined func(scheduler.Report)
	// OnPhase, if set, is called as each phase of a move or checkpoint begins, and holds it up.
	OnPhase func(Passage)
	Logger  *slog.Logger
}

// host holds the parts of one agent process.
type host struct {
	AgentOptions
	life        context.Context
	description scheduler.Report
	unfit       string // why its set-up failed

	agent   *agent.Agent
	courier *courier.Courier
	gate    *gate
	wire    *wire.System

	roster      atomic.Pointer[[]api.Server]
	runnable    atomic.Pointer[float64] // the load average
	leaseEnds   atomic.Int64            // on the agent's clock
	leaseLength atomic.Int64
	admitted    chan ordersMessage // gets the first orders
	// keeperAddresses follows the orders, since a keeper that a restore waits for may return on another port.
	keeperAddresses sync.Map
}

var nodeNames = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)

// RunAgent runs an agent until the context ends and its tasks that can leave have left.
func RunAgent(ctx context.Context, options AgentOptions) (err error) {
	// Tasks are still moved away after ctx has ended.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	h := &host{AgentOptions: options, life: life, admitted: make(chan ordersMessage, 1)}
	at, err := h.identify()
	if err != nil {
		return err
	}
	h.agent, err = agent.Open(agent.Config{Dir: h.Dir, Node: h.Name, Tracker: h.Tracker, NoCRIU: !h.CRIU, Logger: h.Logger})
	if err != nil {
		return err
	}
	defer h.agent.Close()
	return h.withHooks(ctx, func(ctx context.Context) error { return h.serve(ctx, at) })
}

// serve opens the node's ports and runs its actor.
func (h *host) serve(ctx context.Context, at endpoint) (err error) {
	if err := h.findServers(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	if at.advertise == "" {
		if at.advertise, err = addressToward(h.servers()[0].API); err != nil {
			return err
		}
	}

	transfers, address, err := at.listen(portStreams)
	if err != nil {
		return err
	}
	defer transfers.Close()
	h.gate = newGate(h.Key, h.Logger)
	go h.gate.serve(h.life, transfers)
	h.courier = courier.New(h.Key, func() []string { return addresses(h.servers(), apiAddress) }, filepath.Join(h.Dir, "inputs"))
	defer h.courier.Close()
	h.wire, err = wire.Start(wire.Config{
		Bind: at.bind(portActors), Advertise: at.advertise, Key: h.Key, Peers: []credential.Role{credential.Server},
		Inbound: toNodes, Outbound: toServers, Logger: h.Logger,
	})
	if err != nil {
		return err
	}
	defer h.wire.Close()

	h.description = scheduler.Report{Node: h.Name, Pool: h.Pool, Boot: h.agent.Boot(), Host: h.agent.Host(), Address: address, Unfit: h.unfit}
	h.Describe(&h.description.Host)
	actor := spawn(h.wire, &nodeActor{host: h})
	defer actor.stop()
	h.wire.Expose(nodeName, actor.pid)
	return h.run(ctx, at, actor)
}

func (h *host) identify() (endpoint, error) {
	if h.Name == "" {
		hostname, _ := os.Hostname()
		short, _, _ := strings.Cut(hostname, ".")
		h.Name = scheduler.NodeID(short)
	}
	if !nodeNames.MatchString(string(h.Name)) {
		return endpoint{}, ConfigError{fmt.Errorf("%q cannot name a node; give --name with letters, digits, dots and hyphens", h.Name)}
	}
	h.Pool = cmp.Or(h.Pool, scheduler.Private)
	return parseEndpoint(h.Bind, h.Advertise)
}

// run waits to be admitted, joins the gossip, and stays until it is time to leave.
func (h *host) run(ctx context.Context, at endpoint, actor mailbox) error {
	var first ordersMessage
	select {
	case first = <-h.admitted:
	case <-ctx.Done():
		return nil
	}
	members, err := gossip.Start(gossip.Config{
		Name: string(h.Name), Boot: gossipBoot(h.description.Boot), Bind: at.bind(portGossip), Advertise: at.advertise,
		Key: h.Key, Lease: first.Lease, Size: first.Nodes, Seeds: func() []string { return addresses(h.servers(), gossipAddress) },
		OnChange: func(gossip.Member) {}, Logger: h.Logger,
	})
	if err != nil {
		return err
	}
	defer members.Close()
	h.OnJoined(h.description)
	noticed := func() { actor.send(notice{"its provider gave notice"}) }
	go h.Hooks.awaitNotice(ctx, noticed)
	go func() {
		select {
		case <-h.Notices:
			noticed()
		case <-ctx.Done():
		}
	}()

	for ctx.Err() == nil {
		if load, err := agent.Load(); err == nil {
			h.runnable.Store(&load)
		}
		_ = pause.For(ctx, surveyEvery)
		_ = h.askServers(ctx) // the list that it has serves until one answers
	}
	gone := make(chan struct{})
	actor.send(leave{gone})
	<-gone
	_ = pause.For(h.life, lastReport)
	return nil
}
