// Package apitest serves the API on loopback for tests, over the real core in
// memory. The test plays the nodes.
package apitest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy"
)

// Cluster is one state behind several servers, each with an archive of its own.
type Cluster struct {
	// Key is the server key, and lists every server.
	Key     *credential.Key
	Servers []*Server

	t       testing.TB
	mu      sync.Mutex
	core    *scheduler.Core
	history []scheduler.Record
	changed chan struct{}
	leader  int
	added   []api.Server
}

// New starts a cluster that has the private pool and no node. The first server leads.
func New(t testing.TB, servers int) *Cluster {
	fcfs, err := policy.New("fcfs", policy.Options{})
	if err != nil {
		t.Fatal(err)
	}
	c := &Cluster{t: t, Key: credential.New(), core: scheduler.NewCore(scheduler.NewState(), fcfs), changed: make(chan struct{})}
	var addresses []string
	for i := range servers {
		c.Servers = append(c.Servers, newServer(c, i))
		addresses = append(addresses, c.Servers[i].Address)
	}
	c.Key = c.Key.WithServers(addresses)
	c.Step(&scheduler.DefinePool{PoolSpec: scheduler.PoolSpec{ID: scheduler.Private}})
	return c
}

// Step has the core handle an event, and commits at once.
func (c *Cluster) Step(event scheduler.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.history = append(c.history, c.core.Step(scheduler.At(time.Now()), event)...)
	close(c.changed)
	c.changed = make(chan struct{})
}

// Lead makes another server the leader.
func (c *Cluster) Lead(server int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leader = server
}

// Report speaks for a node with two cores, which joins by its first report.
func (c *Cluster) Report(node scheduler.NodeID, runs ...scheduler.RunReport) {
	heard := &scheduler.Heard{Report: &scheduler.Report{
		Node: node, Pool: scheduler.Private, Boot: scheduler.Boot{Disk: string(node), Life: 1}, Runs: runs,
		Host: scheduler.Host{Capacity: scheduler.Resources{Cores: 2, Memory: 1 << 30}, Speed: 1},
	}}
	if c.Step(heard); heard.Err != nil {
		c.t.Errorf("report of %s: %v", node, heard.Err)
	}
}

// Tell reports one run in a state that needs no more words.
func (c *Cluster) Tell(node scheduler.NodeID, run scheduler.RunID, state scheduler.RunState) {
	c.Report(node, scheduler.RunReport{RunID: run, State: state})
}

// Exit reports that a run's process has ended.
func (c *Cluster) Exit(node scheduler.NodeID, run scheduler.RunID, code int) {
	c.Report(node, scheduler.RunReport{RunID: run, State: scheduler.RunExited, Exit: &scheduler.Exit{Code: code}})
}

// Order waits until a node has an order for a task, and returns it.
func (c *Cluster) Order(node scheduler.NodeID, task scheduler.TaskID) scheduler.Order {
	ticket := func(run scheduler.RunID) scheduler.Ticket { return scheduler.Ticket(c.Key.Ticket(run.String())) }
	for {
		var orders []scheduler.Order
		changed := c.Changed()
		c.View(func(s *scheduler.State) { orders = s.Orders(s.Node(node), ticket).Runs })
		if i := slices.IndexFunc(orders, func(o scheduler.Order) bool { return o.Task == task }); i >= 0 {
			return orders[i]
		}
		select {
		case <-changed:
		case <-time.After(time.Minute):
			panic(fmt.Sprintf("%s never got an order for task %d", node, task))
		}
	}
}

// View implements api.Cluster.
func (c *Cluster) View(read func(*scheduler.State)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	read(c.core.State())
}

// Changed implements api.Cluster.
func (c *Cluster) Changed() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.changed
}

// History implements api.Cluster.
func (c *Cluster) History(from uint64) ([]scheduler.Record, uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := uint64(len(c.history))
	return slices.Clip(c.history[min(from, next):]), next
}

// member is the cluster as one server's routes see it.
type member struct {
	*Cluster
	index int
}

func (m member) Do(_ context.Context, event scheduler.Event) error {
	if !m.Leading() {
		return api.ErrNotLeader
	}
	m.Step(event)
	if server := m.Cluster.Servers[m.index]; server.CrashAfterCommit.Swap(false) {
		server.Stop()
		server.Start()
	}
	return nil
}

func (m member) Leading() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.leader == m.index
}

func (m member) Servers() (servers []api.Server) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.Cluster.Servers {
		servers = append(servers, api.Server{ID: s.Address, API: s.Address})
	}
	servers[0], servers[m.index] = servers[m.index], servers[0]
	return append(servers, m.added...)
}

func (m member) AddServer(_ context.Context, s api.Server) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.added = append(m.added, s)
	return nil
}

func (m member) RemoveServer(_ context.Context, id string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.added = slices.DeleteFunc(m.added, func(s api.Server) bool { return s.ID == id })
	return nil
}

func (member) Load(scheduler.NodeID) (float64, bool) { return 0, false }
