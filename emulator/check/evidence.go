package check

import "github.com/drover-sched/drover/scheduler"

// Evidence is what is known of a run. Only History is needed; the rest comes
// from outside the scheduler, and so can show it to be wrong. All times are on
// the history's clock.
type Evidence struct {
	History []scheduler.Record `json:"-"`
	// Complete says that the run was taken to its end, so that every task must
	// have an outcome. It is false for a cluster that is still busy.
	Complete bool `json:"complete"`
	// Acknowledged lists the ids that submitters were given.
	Acknowledged []scheduler.TaskID `json:"acknowledged,omitempty"`
	Stints       []Stint            `json:"stints,omitempty"`
	Faults       []Fault            `json:"faults,omitempty"`
	// ProviderVMs lists the VMs that providers still had when the history ended.
	ProviderVMs []scheduler.NodeID `json:"provider_vms,omitempty"`
}

// Stint is a worker's own record of one run: where it was, and when it took its
// first and last step. A worker that was paused records a stint for each stretch.
type Stint struct {
	Task  scheduler.TaskID `json:"task"`
	Node  scheduler.NodeID `json:"node"`
	First scheduler.Time   `json:"first_step_ns"`
	Last  scheduler.Time   `json:"last_step_ns"`
}

// Fault is a failure that was injected on purpose.
type Fault struct {
	At scheduler.Time `json:"at_ns"`
	// Until is when it was undone, or 0.
	Until scheduler.Time `json:"until_ns,omitempty"`
	// Kind is its name in a scenario, such as "kill-node".
	Kind string `json:"kind"`
	// Node and Task are what it struck, where it struck one.
	Node   scheduler.NodeID `json:"node,omitempty"`
	Task   scheduler.TaskID `json:"task,omitempty"`
	Detail string           `json:"detail,omitempty"`
	// During is the phase of Task's move or checkpoint that was held up for it.
	During scheduler.Phase `json:"during,omitempty"`
	// Unfences marks the two faults after which an old copy may take steps beside
	// a new one: a host frozen whole, and a guard killed together with its agent.
	Unfences bool `json:"unfences,omitempty"`
	// Damages marks a fault that makes the checkpoints of Task, or those kept on
	// Node, unreadable. With neither, it may have been any checkpoint.
	Damages bool `json:"damages,omitempty"`
}
