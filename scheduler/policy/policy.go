// Package policy holds the rules that decide which task starts, where, and what
// moves. Each fills one role of a [scheduler.Policy], and a preset fills several.
// A new policy is one file and one line in the table below.
package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/cost"
)

var table = []Entry{
	{"fcfs", Preset, "start tasks in arrival order, at home if there is room and else on rented nodes; never move them", func(*scheduler.Policy, Options) {}},
	{"fcfs-fr", Preset, "fcfs with full rescheduling: move a rented task home whenever there is room", useFullRescheduling},
	{"thrifty", Preset, "move a task home when that pays; with a hold, keep tasks waiting or park them before renting", useThrifty},
	{"thrifty-unparked", Preset, "thrifty that never parks a running task", useThriftyUnparked},
	{"hold-only", Order, "fcfs that keeps a task waiting for up to the hold before it rents", useHoldOnly},
	{"first-fit", Place, "take the lowest-numbered nodes that have room", useFirstFit},
}

// Role is the kind of decision that a policy makes.
type Role string

// The roles.
const (
	Preset    Role = "preset"
	Order     Role = "order"
	Place     Role = "place"
	Rebalance Role = "rebalance"
)

// Entry is a policy that can be asked for by name.
type Entry struct {
	Name    string `json:"name"`
	Role    Role   `json:"role"`
	Summary string `json:"summary"`

	use func(*scheduler.Policy, Options)
}

// List returns every policy.
func List() []Entry { return slices.Clone(table) }

// Options are the settings of the policies. The zero value suits a live cluster.
type Options struct {
	// Hold is how long a task may be kept waiting in all, to save rent.
	Hold time.Duration
	// Costs prices private nodes, and pools that have no price. The zero value
	// stands for the study's.
	Costs cost.Model
	// Forecast predicts moves. Without one, a policy learns from those that it orders.
	Forecast Forecast
}

// New returns the policy that a name such as "thrifty" or "fcfs-fr+first-fit"
// stands for. A named role overrides a preset's choice, and the others are as in
// fcfs. A policy may keep state, so each core needs its own.
func New(name string, options Options) (scheduler.Policy, error) {
	entries, err := parse(name)
	if err != nil {
		return scheduler.Policy{}, err
	}
	options.Costs = cmp.Or(options.Costs, cost.Study())
	policy := scheduler.Policy{Order: fcfs{}, Place: firstFit{}}
	for _, entry := range entries {
		entry.use(&policy, options)
	}
	return policy, nil
}

// Holds reports whether the named policy makes use of Options.Hold.
func Holds(name string) bool {
	policy, _ := New(name, Options{})
	_, holds := policy.Order.(*holder)
	return holds
}

// parse returns the entries that a name joins, the preset first.
func parse(name string) ([]Entry, error) {
	var entries []Entry
	for part := range strings.SplitSeq(name, "+") {
		i := slices.IndexFunc(table, func(e Entry) bool { return e.Name == part })
		if i < 0 {
			return nil, fmt.Errorf("unknown policy %q; use %s, or join several with +", part, names())
		}
		entry := table[i]
		if rival := slices.IndexFunc(entries, func(e Entry) bool { return e.Role == entry.Role }); rival >= 0 {
			return nil, fmt.Errorf("the policies %s and %s both have the role %s; keep one", entries[rival].Name, entry.Name, entry.Role)
		}
		if entry.Role == Preset {
			entries = slices.Insert(entries, 0, entry)
		} else {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func names() string {
	var names []string
	for _, entry := range table {
		names = append(names, entry.Name)
	}
	return strings.Join(names, ", ")
}
