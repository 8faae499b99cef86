// Package cost prices a run of a hybrid cluster: what it takes to own the private
// nodes, to power them, and to rent the others.
package cost

import (
	"fmt"
	"math"
	"time"
)

// Month is the time that a model's fixed and per-node amounts cover. It is the
// length of the study's trace, February 2020.
const Month = 2_517_594 * time.Second

// Model holds an amount of money for each quantity that a cost grows with.
type Model struct {
	// Fixed and PerPrivateNode are due once a Month.
	Fixed          float64 `json:"fixed"`
	PerPrivateNode float64 `json:"per_private_node"`

	PerMakespanHour    float64 `json:"per_makespan_hour"`
	PerPrivateIdleHour float64 `json:"per_private_idle_hour"`
	PerPrivateBusyHour float64 `json:"per_private_busy_hour"`
	// PerPublicHour is the rent of a busy node in a pool that has no price of its own.
	PerPublicHour float64 `json:"per_public_hour"`
}

// Study returns the factors of "Optimization of Compute Costs in Hybrid Clouds
// with Full Rescheduling", in euros at the prices of June 2020.
func Study() Model {
	const (
		network, labor, racks, facility, internet = 1449, 7500, 3722.073215, 1060, 160
		server, software                          = 141.42, 55
		perKWh, coolingKW, idleKW, busyKW         = 0.3043, 20, 0.5, 1.2
		vm, outbound, storage                     = 1.67, 0.08, 0.11 * 100 / 696
	)
	return Model{
		Fixed:              network + labor + racks + facility + internet,
		PerPrivateNode:     server + software,
		PerMakespanHour:    perKWh * coolingKW,
		PerPrivateIdleHour: perKWh * idleKW,
		PerPrivateBusyHour: perKWh * busyKW,
		PerPublicHour:      vm + outbound + storage,
	}
}

// Add adds a factor to the field that scale names by its JSON name.
func (m *Model) Add(scale string, amount float64) error {
	field := map[string]*float64{
		"fixed": &m.Fixed, "per_private_node": &m.PerPrivateNode, "per_makespan_hour": &m.PerMakespanHour,
		"per_private_idle_hour": &m.PerPrivateIdleHour, "per_private_busy_hour": &m.PerPrivateBusyHour,
		"per_public_hour": &m.PerPublicHour,
	}[scale]
	if field == nil {
		return fmt.Errorf("unknown scale %q; use fixed, per_private_node, per_makespan_hour, per_private_idle_hour, per_private_busy_hour or per_public_hour", scale)
	}
	if !(amount >= 0) || math.IsInf(amount, 0) {
		return fmt.Errorf("%g is not an amount of money; use 0 or more", amount)
	}
	*field += amount
	return nil
}

// WorkPerHour returns how much more a private node costs when busy than when idle.
func (m Model) WorkPerHour() float64 { return m.PerPrivateBusyHour - m.PerPrivateIdleHour }

// Usage is what a run has used.
type Usage struct {
	PrivateNodes int
	// Span is the time for which the private nodes are owned. It belongs to the
	// workload, so that a policy that finishes later does not pay more for them.
	Span          time.Duration
	MakespanHours float64
	// PrivateHours and PublicHours count the hours in which a node held a run,
	// the latter only in pools without a price.
	PrivateHours, PublicHours float64
	// Leases and Egress are the bills of the pools that have a price.
	Leases, Egress float64
}

// Bill is a cost in its parts.
type Bill struct {
	Fixed  float64 `json:"fixed"`
	Nodes  float64 `json:"nodes"`
	Power  float64 `json:"power"`
	Rent   float64 `json:"rent"`
	Egress float64 `json:"egress"`
}

// Total sums the parts.
func (b Bill) Total() float64 { return b.Fixed + b.Nodes + b.Power + b.Rent + b.Egress }

// Bill prices a run.
func (m Model) Bill(u Usage) Bill {
	months, nodes := u.Span.Hours()/Month.Hours(), float64(u.PrivateNodes)
	idleHours := max(nodes*u.MakespanHours-u.PrivateHours, 0)
	return Bill{
		Fixed:  m.Fixed * months,
		Nodes:  m.PerPrivateNode * nodes * months,
		Power:  m.PerMakespanHour*u.MakespanHours + m.PerPrivateIdleHour*idleHours + m.PerPrivateBusyHour*u.PrivateHours,
		Rent:   m.PerPublicHour*u.PublicHours + u.Leases,
		Egress: u.Egress,
	}
}
