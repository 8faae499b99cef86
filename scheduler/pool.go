package scheduler

import (
	"iter"
	"math"
	"time"

	"github.com/bits-and-blooms/bitset"
)

// PoolSpec describes a set of nodes that are paid for alike.
type PoolSpec struct {
	ID     PoolID `json:"id"`
	Rented bool   `json:"rented,omitempty"`
	// Lease is how long a node may go unheard before its tasks may restart
	// elsewhere. Simulated nodes have none, and 0 never runs out.
	Lease time.Duration `json:"lease_ns,omitempty"`
	// Price is nil where the pool is billed as in the study: by the hour of use.
	Price *Price `json:"price,omitempty"`
	// VMs is nil for a pool whose agents are started by other means.
	VMs *VMSpec `json:"vms,omitempty"`
}

// Price is how a provider bills a VM, from the request until it is released.
type Price struct {
	PerHour     float64       `json:"per_hour"`
	PerEgressGB float64       `json:"per_egress_gb,omitempty"`
	Step        time.Duration `json:"step_ns,omitempty"`
	Minimum     time.Duration `json:"minimum_ns,omitempty"`
}

// Billed returns the time that is paid for when a VM is held for held.
func (p *Price) Billed(held time.Duration) time.Duration {
	held = max(held, p.Minimum)
	if p.Step > 0 {
		held = (held + p.Step - 1) / p.Step * p.Step
	}
	return held
}

// Egress returns the price of sending so many bytes out of the pool.
func (p *Price) Egress(bytes int64) float64 { return p.PerEgressGB * float64(bytes) / 1e9 }

// VMSpec describes the VMs that a pool leases.
type VMSpec struct {
	Host Host `json:"host"`
	// Min VMs are always held, and never more than Max; a Max of 0 sets no limit.
	Min int `json:"min,omitempty"`
	Max int `json:"max,omitempty"`
	// Spares is how many empty VMs are kept ready.
	Spares int `json:"spares,omitempty"`
	// Linger is how long an empty VM is kept; a negative one keeps it for good.
	Linger time.Duration `json:"linger_ns,omitempty"`
	// BootTime is how long a VM is expected to take to join, and JoinTimeout
	// when it is given up; 0 never gives up.
	BootTime    time.Duration `json:"boot_time_ns,omitempty"`
	JoinTimeout time.Duration `json:"join_timeout_ns,omitempty"`
	// SpendingCap is the most that the pool may ever cost; 0 sets no cap.
	SpendingCap float64 `json:"spending_cap,omitempty"`
}

// Pool is a PoolSpec and its nodes. Like everything reached from a State, it is
// read-only.
type Pool struct {
	PoolSpec
	// FreeCores sums the free cores of its open nodes.
	FreeCores int
	// Leased counts the VMs that have been asked for and are not yet released.
	Leased int
	// Failure is why the latest VM never came, until one does, and RetryAt is
	// when the next may be asked for.
	Failure string
	RetryAt Time

	slots     []*Node // a node's number is its slot; a released VM leaves a gap
	filled    bitset.BitSet
	roomy     bitset.BitSet // open, with a free core
	busy      bitset.BitSet // with a run
	idle      bitset.BitSet // leased and not being released, without a run
	booting   bitset.BitSet
	releasing int     // VMs that were dismissed and are not gone yet
	unusable  int     // idle VMs that are down or closed
	widest    int     // the most cores that a node has had
	serial    int     // VMs ever asked for
	failures  int     // VMs in a row that never came
	settled   float64 // cost of the VMs that were released, and of moves out
}

// Nodes yields the pool's nodes, lowest number first.
func (p *Pool) Nodes() iter.Seq[*Node] { return p.nodesIn(&p.filled) }

// WithRoom yields the open nodes that have a free core, lowest number first.
func (p *Pool) WithRoom() iter.Seq[*Node] { return p.nodesIn(&p.roomy) }

// Busy yields the nodes that hold a run, lowest number first.
func (p *Pool) Busy() iter.Seq[*Node] { return p.nodesIn(&p.busy) }

// Tasks yields each task that runs or starts in the pool, by the number of its node.
func (p *Pool) Tasks() iter.Seq[*Task] {
	return func(yield func(*Task) bool) {
		for node := range p.Busy() {
			for _, run := range node.Runs {
				if run.Node == node && run.Task.Run == run && !yield(run.Task) {
					return
				}
			}
		}
	}
}

// nodesIn looks each slot up afresh, so that the set may change under the loop.
func (p *Pool) nodesIn(set *bitset.BitSet) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for slot, ok := set.NextSet(0); ok; slot, ok = set.NextSet(slot + 1) {
			if !yield(p.slots[slot]) {
				return
			}
		}
	}
}

// Spent returns what the pool has cost if all its leases end at the given time.
func (p *Pool) Spent(until Time) float64 {
	spent := p.settled
	for node := range p.Nodes() {
		spent += p.rent(node, until)
	}
	return spent
}

// AtMinimum reports whether the pool would keep its VMs even if they were empty.
func (p *Pool) AtMinimum() bool {
	return p.VMs != nil && p.VMs.Min > 0 && p.Leased-p.releasing <= p.VMs.Min
}

// headroom returns how many more VMs the pool's size limit allows.
func (p *Pool) headroom() int {
	switch {
	case p.VMs == nil:
		return 0
	case p.VMs.Max == 0:
		return math.MaxInt
	}
	return p.VMs.Max - p.Leased
}

func (p *Pool) rent(n *Node, until Time) float64 {
	if !n.Leased || p.Price == nil {
		return 0
	}
	return p.Price.PerHour * p.Price.Billed(until.Sub(n.Since)).Hours()
}

func (p *Pool) add(n *Node) {
	slot, ok := p.filled.NextClear(0)
	if !ok || int(slot) >= len(p.slots) {
		slot = uint(len(p.slots))
		p.slots = append(p.slots, nil)
	}
	if n.Runs == nil {
		n.Runs = n.oneRun[:0]
	}
	n.Pool, n.slot, p.slots[slot] = p, int(slot), n
	p.filled.Set(slot)
	p.index(n)
}

func (p *Pool) remove(n *Node) {
	p.unindex(n)
	p.filled.Clear(uint(n.slot))
	p.slots[n.slot] = nil
}

// unindex and index bracket every change to a node's state, room or runs.
func (p *Pool) unindex(n *Node) {
	slot := uint(n.slot)
	if p.roomy.Test(slot) {
		p.FreeCores -= n.Free.Cores
	}
	if p.idle.Test(slot) && n.unusable() {
		p.unusable--
	}
	if n.State == Releasing {
		p.releasing--
	}
	p.booting.Clear(slot)
	p.roomy.Clear(slot)
	p.busy.Clear(slot)
	p.idle.Clear(slot)
}

func (p *Pool) index(n *Node) {
	slot := uint(n.slot)
	p.widest = max(p.widest, n.Capacity.Cores)
	if n.Open() && n.Free.Cores > 0 {
		p.roomy.Set(slot)
		p.FreeCores += n.Free.Cores
	}
	if len(n.Runs) > 0 {
		p.busy.Set(slot)
	} else if n.Leased && n.State != Releasing {
		p.idle.Set(slot)
		if n.unusable() {
			p.unusable++
		}
	}
	switch n.State {
	case Booting:
		p.booting.Set(slot)
	case Releasing:
		p.releasing++
	}
}
