// Package provider is what a pool needs of a cloud: make a VM, destroy it, and
// say which exist.
package provider

import (
	"context"

	"github.com/drover-sched/drover/scheduler"
)

// Provider makes the VMs of one pool of one cluster. Its methods are called side
// by side, and again after a server crash, so each may be repeated safely.
type Provider interface {
	// Create starts a VM whose agent joins under the VM's name and pool. It may
	// return before the agent has joined. After an error the VM may exist.
	Create(ctx context.Context, vm VM) error
	// Destroy returns once the VM's processes have ended. One that does not exist
	// is no error.
	Destroy(ctx context.Context, name scheduler.NodeID) error
	// List names the VMs of this pool and cluster that exist, and no others.
	List(ctx context.Context) ([]scheduler.NodeID, error)
}

// Scope says whose VMs a provider makes. It is their tag.
type Scope struct {
	Cluster string           `json:"cluster"`
	Pool    scheduler.PoolID `json:"pool"`
}

// VM is a request for one machine.
type VM struct {
	Name scheduler.NodeID `json:"name"`
	Host scheduler.Host   `json:"host"`
	// KeyFile is the path of node.key on the server's host.
	KeyFile string `json:"key_file"`
	// AgentArgs are the arguments of drover that start this VM's agent, all but
	// --key, --dir, --bind and --advertise.
	AgentArgs []string `json:"agent_args"`
}
