package scheduler

import (
	"fmt"
	"slices"
)

// State is the cluster as its changes have left it.
type State struct {
	// Term counts the schedulers that have led.
	Term uint64

	tasks  TaskMap[Task]
	arrays map[TaskID]*Array
	lastID TaskID
	nodes  map[NodeID]*Node
	pools  []*Pool // own hosts first, then the cheapest

	// awaited counts the submissions that name an id in After. A task stays while
	// one of them does, so that history replays.
	awaited map[TaskID]int

	away     map[TaskID]*Task // owned by peer clusters
	arrivals map[Hop]TaskID   // came from them

	// leasesUntil is when the leases of a server that stopped cleanly end.
	leasesUntil Time
	leasesTerm  uint64
	// visit marks the nodes of one placement, to find one that is named twice.
	visit uint64
	// latest is the node that was last looked up for a change. Most are named several times in a row.
	latest *Node
	// OnOrders, if set, hears of each node whose orders a change may have altered.
	OnOrders func(*Node)
}

// NewState returns a cluster in which nothing has happened.
func NewState() *State {
	return &State{
		arrays: map[TaskID]*Array{}, nodes: map[NodeID]*Node{}, awaited: map[TaskID]int{},
		away: map[TaskID]*Task{}, arrivals: map[Hop]TaskID{},
	}
}

// Replay returns the state that a history leads to. Unlike Apply it takes
// records from outside, and refuses those that do not follow from the ones before.
func Replay(history []Record) (s *State, err error) {
	s = NewState()
	done := 0
	defer func() {
		if cause := recover(); cause != nil {
			s, err = nil, fmt.Errorf("record %d (%s) does not follow from those before it: %v", done+1, history[done].Kind(), cause)
		}
	}()
	for _, record := range history {
		s.Apply(record)
		done++
	}
	return s, nil
}

// Apply alters the state by one change, which a Core in the same state has made.
func (s *State) Apply(r Record) { r.Change.apply(s, r.At) }

// Task returns the task with that id, or nil.
func (s *State) Task(id TaskID) *Task { return s.tasks.Get(id) }

// Array returns the array with that id, or nil.
func (s *State) Array(id TaskID) *Array { return s.arrays[id] }

// Named returns the tasks that an id stands for: one, a whole array, or none.
func (s *State) Named(id TaskID) []*Task {
	if array := s.arrays[id]; array != nil {
		return array.Tasks
	}
	if task := s.tasks.Get(id); task != nil {
		return []*Task{task}
	}
	return nil
}

// Tasks returns every task, by id.
func (s *State) Tasks() []*Task { return slices.Collect(s.tasks.Values()) }

// Node returns the node with that name, or nil.
func (s *State) Node(id NodeID) *Node { return s.nodes[id] }

// lookUp is Node for those who may alter the state.
func (s *State) lookUp(id NodeID) *Node {
	if s.latest == nil || s.latest.ID != id {
		s.latest = s.nodes[id]
	}
	return s.latest
}

// Nodes returns every node, by pool and number.
func (s *State) Nodes() []*Node {
	nodes := make([]*Node, 0, len(s.nodes))
	for _, pool := range s.pools {
		nodes = slices.AppendSeq(nodes, pool.Nodes())
	}
	return nodes
}

// NodeCount returns how many nodes there are.
func (s *State) NodeCount() int { return len(s.nodes) }

// Pools returns every pool: own hosts first, then the cheapest per core.
func (s *State) Pools() []*Pool { return s.pools }

// Pool returns the pool with that name, or nil.
func (s *State) Pool(id PoolID) *Pool {
	for _, pool := range s.pools {
		if pool.ID == id {
			return pool
		}
	}
	return nil
}

// alter changes a node and keeps its pool's indexes true.
func (s *State) alter(n *Node, change func()) {
	n.Pool.unindex(n)
	change()
	n.Pool.index(n)
}

func (s *State) reorder(n *Node) {
	if s.OnOrders != nil && n != nil {
		s.OnOrders(n)
	}
}

// touch notes that the orders of every node that has to do with a task may have changed.
func (s *State) touch(t *Task) {
	if t.Move != nil {
		s.reorder(t.Move.To.Node)
	}
	if t.Run != nil {
		s.reorder(t.Run.Node)
	}
	for _, keeper := range t.keepers {
		s.reorder(keeper)
	}
}

// assert guards the invariants that the core upholds and a history must too.
func assert(holds bool, broken string) {
	if !holds {
		panic(broken)
	}
}
