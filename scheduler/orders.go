package scheduler

import "time"

// Orders is everything that a node should be doing. It discards whatever run or
// checkpoint is not listed.
type Orders struct {
	Boot Boot `json:"boot"`
	// Number is the position in the journal that the orders follow from. A node
	// ignores orders older than those it has.
	Number uint64  `json:"number"`
	Term   uint64  `json:"term"`
	Runs   []Order `json:"runs,omitempty"`
	Keep   []Keep  `json:"keep,omitempty"`
	// Lease is that of the node's pool.
	Lease time.Duration `json:"lease_ns"`
	// Measure is how often to measure load and progress; 0 never does.
	Measure time.Duration `json:"measure_ns,omitempty"`
	// Renewal is set when the orders answer a report.
	Renewal *Renewal `json:"renewal,omitempty"`
}

// Renewal lets a node run its tasks until Asked plus Lease on its own clock.
type Renewal struct {
	Asked Time          `json:"asked_ns"`
	Lease time.Duration `json:"lease_ns"`
}

// Ticket proves the right to act for one run: to deliver its state, to store or
// load its task's checkpoints, and to deliver its log and results.
type Ticket string

// Goal is what a node is to do with a run.
type Goal string

// The goals of an order.
const (
	// GoalStart starts the run, from a checkpoint if the order lists any.
	GoalStart Goal = "start"
	// GoalReceive takes the task from a move's source, and runs it.
	GoalReceive Goal = "receive"
	// GoalRefuse gives up receiving, unless the task already runs.
	GoalRefuse Goal = "refuse"
	// GoalRun keeps running a run that has started, and resumes it if it is paused.
	GoalRun Goal = "run"
	// GoalSend moves the task to Order.To.
	GoalSend Goal = "send"
	// GoalHold gives up sending. A task whose last frame may have left stays paused.
	GoalHold Goal = "hold"
	// GoalPark leaves a checkpoint and ends the run.
	GoalPark Goal = "park"
	// GoalStop ends the run by its stop signal and grace.
	GoalStop Goal = "stop"
	// GoalRelease drops what a committed move left behind.
	GoalRelease Goal = "release"
)

// Order is the desired state of one run.
type Order struct {
	RunID
	Goal    Goal    `json:"goal"`
	Ticket  Ticket  `json:"ticket"`
	Spec    *Spec   `json:"spec"`
	Member  *Member `json:"member,omitempty"`
	Devices []int   `json:"devices,omitempty"`
	// TimeLeft is how much of the time limit earlier runs have left; 0 sets none.
	TimeLeft time.Duration `json:"time_left_ns,omitempty"`
	// Restore lists the checkpoints to start from, newest first.
	Restore []Stored `json:"restore,omitempty"`
	// To is the other end of the open grant.
	To *Destination `json:"to,omitempty"`
	// Keeper takes the run's checkpoints, once it has asked for one.
	Keeper *Peer `json:"keeper,omitempty"`
	// Every is the computing time until its next checkpoint; 0 takes none.
	Every time.Duration `json:"every_ns,omitempty"`
	// Overstays counts the earlier runs that were killed at their first stop. Each doubles the time between checkpoints.
	Overstays int `json:"overstays,omitempty"`
	// Roster is set for a member of a gang.
	Roster *Roster `json:"roster,omitempty"`
	// Park numbers the task's park orders, so that a failure names its own.
	Park int `json:"park,omitempty"`
}

// Peer is another node and where it takes transfers.
type Peer struct {
	Node    NodeID `json:"node"`
	Address string `json:"address"`
}

// Destination is where a move goes.
type Destination struct {
	Peer
	Epoch  Epoch  `json:"epoch"`
	Ticket Ticket `json:"ticket"`
	// SaveFirst holds the move back until a checkpoint has reached the keeper.
	SaveFirst bool `json:"save_first,omitempty"`
}

// Stored is a checkpoint and the node that has it.
type Stored struct {
	ID     GenerationID `json:"id"`
	Keeper Peer         `json:"keeper"`
}

// Keep tells a node which of a task's checkpoints to keep.
type Keep struct {
	Task        TaskID         `json:"task"`
	Generations []GenerationID `json:"generations,omitempty"`
	// Owner is the epoch of the run that may store and load them with Ticket, or
	// 0. Generations of that run that are newer than all those listed stay too.
	Owner  Epoch  `json:"owner,omitempty"`
	Ticket Ticket `json:"ticket,omitempty"`
}

// Orders returns what a node should be doing. The caller numbers them.
func (s *State) Orders(n *Node, ticket func(RunID) Ticket) Orders {
	orders := Orders{Boot: n.Boot, Term: s.Term, Lease: n.Pool.Lease}
	for _, run := range n.Runs {
		// A destination hears of a grant once there is something to receive or refuse.
		if run.Node == n && run.Stage != Spare && !run.Withheld() && (run.Goal() != GoalReceive || !run.Task.Move.saveFirst) {
			orders.Runs = append(orders.Runs, s.Order(run, ticket))
		}
	}
	for _, task := range n.kept {
		keep := Keep{Task: task.ID}
		for _, g := range task.Checkpoints {
			if g.Keeper == n.ID {
				keep.Generations = append(keep.Generations, g.ID)
			}
		}
		if run := task.Run; run != nil {
			keep.Owner, keep.Ticket = run.ID.Epoch, ticket(run.ID)
		}
		orders.Keep = append(orders.Keep, keep)
	}
	return orders
}

// Order returns the desired state of one run.
func (s *State) Order(run *Run, ticket func(RunID) Ticket) Order {
	task := run.Task
	order := Order{
		RunID: run.ID, Goal: run.Goal(), Ticket: ticket(run.ID), Spec: task.Spec, Member: task.Member,
		Devices: run.Devices, TimeLeft: run.timeLeft, Park: task.parkOrders,
		Every: run.Every, Overstays: task.overstays, Roster: run.roster(),
	}
	if keeper := s.nodes[run.Keeper]; keeper != nil {
		order.Keeper = &Peer{keeper.ID, keeper.Address}
	}
	switch order.Goal {
	case GoalStart:
		for _, g := range run.restore {
			if keeper := s.nodes[g.Keeper]; keeper != nil {
				order.Restore = append(order.Restore, Stored{g.ID, Peer{keeper.ID, keeper.Address}})
			}
		}
	case GoalSend, GoalHold:
		to := task.Move.To
		order.To = &Destination{Peer{to.Node.ID, to.Node.Address}, to.ID.Epoch, ticket(to.ID), task.Move.saveFirst}
	}
	return order
}

// Goal returns what the run's node is to do with it.
func (r *Run) Goal() Goal {
	task := r.Task
	switch {
	case r.Stage == Leaving:
		return GoalRelease
	case r.Stage == Incoming && task.Move.Recalled:
		return GoalRefuse
	case r.Stage == Incoming:
		return GoalReceive
	case task.Move != nil && task.Move.Recalled:
		return GoalHold
	case task.Move != nil:
		return GoalSend
	case task.Cancelling || task.Gang.stopping():
		return GoalStop
	case r.Parking:
		return GoalPark
	case r.Stage == Starting && !r.moved:
		return GoalStart
	}
	return GoalRun
}
