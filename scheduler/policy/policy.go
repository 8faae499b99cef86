// Package policy holds the rules that decide which task starts, where, and what
// moves. Each fills one role of a [scheduler.Policy], and a preset fills several.
// A new policy is one file and one line in table.go, or a call of [Register].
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

// Role is the kind of decision that a policy makes.
type Role string

// The roles.
const (
	Preset     Role = "preset"
	Admit      Role = "admit"
	Order      Role = "order"
	Place      Role = "place"
	Rebalance  Role = "rebalance"
	Scale      Role = "scale"
	Checkpoint Role = "checkpoint"
	Health     Role = "health"
	Forward    Role = "forward"
)

// Entry is a policy that can be asked for by name.
type Entry struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Summary says in a line when to choose it.
	Summary string `json:"summary"`
	// Parameters is filled in by List, with those that Use asks for.
	Parameters []Parameter `json:"parameters,omitempty"`

	// Refines names a policy of the same role that this one includes, and may be joined with.
	Refines string `json:"refines,omitempty"`

	// Use puts the policy in its role.
	Use func(*Setup) `json:"-"`
}

// Register adds a policy from another module. Call it before anything else of
// drover's runs. It panics if the name is taken or cannot be written in --policy.
func Register(entry Entry) {
	if _, taken := find(entry.Name); taken || entry.Name == "" || strings.ContainsAny(entry.Name, "+:, ") {
		panic(fmt.Sprintf("policy: cannot register %q: the name is taken, empty, or holds a space or one of +:,", entry.Name))
	}
	table = append(table, entry)
}

// List returns every policy.
func List() []Entry {
	entries := slices.Clone(table)
	for i, entry := range entries {
		setup := newSetup(Options{})
		entry.Use(setup)
		entries[i].Parameters = setup.asked
	}
	return entries
}

// Options are the settings that policies share. The zero value suits a live cluster.
type Options struct {
	// Hold is how long a task may be kept waiting in all, to save rent.
	Hold time.Duration
	// Costs prices private nodes, and pools that have no price. The zero value
	// stands for the study's.
	Costs cost.Model
	// Forecast predicts moves. Without one, a policy learns from those that it orders.
	Forecast Forecast
	// Seed is where a policy's random choices come from.
	Seed uint64
	// ReadFile reads a file that a parameter names, since a policy does no I/O of its own.
	ReadFile func(path string) ([]byte, error)
	// Speedup is how many times faster than the workload's own time an emulation
	// runs. It divides the parameters that are durations; 0 stands for 1.
	Speedup float64
}

// New returns the policy that a name such as "thrifty" or "fcfs-fr+sjnf:max-wait=2h"
// stands for. A named role overrides a preset's choice, and the others are as in
// fcfs. A policy may keep state, so each core needs its own.
func New(name string, options Options) (scheduler.Policy, error) {
	choices, err := parse(name)
	if err != nil {
		return scheduler.Policy{}, err
	}
	setup := newSetup(options)
	for _, choice := range choices {
		if err := setup.use(choice); err != nil {
			return scheduler.Policy{}, fmt.Errorf("policy %s: %w", choice.Name, err)
		}
	}
	return setup.Policy, nil
}

func newSetup(options Options) *Setup {
	options.Costs, options.Speedup = cmp.Or(options.Costs, cost.Study()), cmp.Or(options.Speedup, 1)
	return &Setup{Policy: scheduler.Policy{Order: fcfs{}, Place: firstFit{}, Checkpoint: defaultDaly}, Options: options}
}

// Holds reports whether the named policy makes use of Options.Hold.
func Holds(name string) bool {
	policy, _ := New(name, Options{})
	_, holds := policy.Order.(*holder)
	return holds
}

// choice is a policy as it was asked for.
type choice struct {
	Entry
	given map[string]string
}

// parse returns the choices that a name joins, in the order of the table, so that
// the order in which a user writes them does not matter.
func parse(name string) ([]choice, error) {
	var choices []choice
	for part := range strings.SplitSeq(name, "+") {
		words := strings.Split(strings.TrimSpace(part), ":")
		i, known := find(words[0])
		if !known {
			return nil, fmt.Errorf("unknown policy %q; use %s, or join several with +", words[0], names())
		}
		c := choice{table[i], map[string]string{}}
		if rival := slices.IndexFunc(choices, func(other choice) bool {
			return other.Role == c.Role && other.Refines != c.Name && c.Refines != other.Name
		}); rival >= 0 {
			return nil, fmt.Errorf("the policies %s and %s both have the role %s; keep one", choices[rival].Name, c.Name, c.Role)
		}
		for _, word := range words[1:] {
			key, value, ok := strings.Cut(word, "=")
			if _, twice := c.given[key]; !ok || twice {
				return nil, fmt.Errorf("policy %s: cannot read %q; write each parameter once, as :NAME=VALUE", c.Name, word)
			}
			c.given[key] = value
		}
		choices = append(choices, c)
	}
	slices.SortFunc(choices, func(a, b choice) int { return cmp.Compare(a.position(), b.position()) })
	return choices, nil
}

func (c choice) position() int {
	if c.Role == Preset {
		return -1
	}
	i, _ := find(c.Name)
	return i
}

func find(name string) (int, bool) {
	i := slices.IndexFunc(table, func(e Entry) bool { return e.Name == name })
	return i, i >= 0
}

func names() string {
	var names []string
	for _, entry := range table {
		names = append(names, entry.Name)
	}
	return strings.Join(names, ", ")
}
