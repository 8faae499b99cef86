package api

import (
	"net/http"

	"github.com/drover-sched/drover/scheduler"
)

// Node is the status of a host or VM.
type Node struct {
	Name scheduler.NodeID `json:"name"`
	Pool scheduler.PoolID `json:"pool"`
	// State is what scheduler.Node.Status says, and Why explains a node that is closed.
	State string `json:"state"`
	Why   string `json:"why,omitempty"`
	scheduler.Host
	Free scheduler.Resources `json:"free"`
	// Load is the host's load average, if its agent has told it.
	Load    *float64 `json:"load,omitempty"`
	Address string   `json:"address,omitempty"`
	// Leased says that drover asked for this VM.
	Leased bool               `json:"leased,omitempty"`
	Since  scheduler.Time     `json:"since_ns"`
	Tasks  []scheduler.TaskID `json:"tasks"`
}

// Pool is the status of a pool.
type Pool struct {
	scheduler.PoolSpec
	Nodes     int `json:"nodes"`
	Leased    int `json:"leased"`
	FreeCores int `json:"free_cores"`
	// Spent is what its VMs have cost, if all were released now.
	Spent float64 `json:"spent"`
	// Failure is why the latest VM never came.
	Failure string `json:"failure,omitempty"`
}

func describeNode(n *scheduler.Node) Node {
	node := Node{
		Name: n.ID, Pool: n.Pool.ID, State: n.Status(), Host: n.Host, Free: n.Free,
		Address: n.Address, Leased: n.Leased, Since: n.Since, Tasks: []scheduler.TaskID{},
	}
	if n.Closed != nil {
		node.Why = n.Closed.Why
	}
	for _, run := range n.Runs {
		id := run.ID.Task
		if run.Stage == scheduler.Spare {
			id = run.Task.Gang.ID
		}
		node.Tasks = append(node.Tasks, id)
	}
	return node
}

func (s *service) nodes(w http.ResponseWriter, _ *http.Request) error {
	nodes := []Node{}
	s.Cluster.View(func(state *scheduler.State) {
		for _, n := range state.Nodes() {
			nodes = append(nodes, describeNode(n))
		}
	})
	for i := range nodes {
		if load, known := s.Cluster.Load(nodes[i].Name); known {
			nodes[i].Load = &load
		}
	}
	return reply(w, nodes, nil)
}

func (s *service) drain(w http.ResponseWriter, r *http.Request) error {
	event := &scheduler.Drain{Node: scheduler.NodeID(r.PathValue("name")), Undo: r.Method == http.MethodDelete}
	if err := s.Cluster.Do(r.Context(), event); err != nil {
		return err
	}
	node := Node{Name: event.Node, State: string(scheduler.Releasing)} // an empty VM may be gone already
	s.Cluster.View(func(state *scheduler.State) {
		if n := state.Node(event.Node); n != nil {
			node = describeNode(n)
		}
	})
	return reply(w, node, refused(event.Err, http.StatusConflict))
}

func describePools(state *scheduler.State) []Pool {
	pools := []Pool{}
	for _, p := range state.Pools() {
		pool := Pool{PoolSpec: p.PoolSpec, Leased: p.Leased, FreeCores: p.FreeCores, Spent: p.Spent(now()), Failure: p.Failure}
		for range p.Nodes() {
			pool.Nodes++
		}
		pools = append(pools, pool)
	}
	return pools
}

func (s *service) pools(w http.ResponseWriter, _ *http.Request) error {
	var pools []Pool
	s.Cluster.View(func(state *scheduler.State) { pools = describePools(state) })
	return reply(w, pools, nil)
}
