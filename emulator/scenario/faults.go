package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
)

// FaultKind is a way in which a cluster can be hurt.
type FaultKind string

// The kinds of fault. docs/chaos.md says what each does.
const (
	KillAgent        FaultKind = "kill-agent"
	KillWorker       FaultKind = "kill-worker"
	KillNode         FaultKind = "kill-node"
	KillServer       FaultKind = "kill-server"
	Freeze           FaultKind = "freeze"
	Restart          FaultKind = "restart"
	Partition        FaultKind = "partition"
	SlowLink         FaultKind = "slow-link"
	FullDisk         FaultKind = "full-disk"
	DamageCheckpoint FaultKind = "damage-checkpoint"
	SpotNotice       FaultKind = "spot-notice"
	Wave             FaultKind = "wave"
	// Random is any of the others, drawn anew for each strike.
	Random FaultKind = "random"
)

// FaultKinds lists every kind but Random.
var FaultKinds = []FaultKind{
	KillAgent, KillWorker, KillNode, KillServer, Freeze, Restart, Partition, SlowLink, FullDisk, DamageCheckpoint, SpotNotice, Wave,
}

// Target is a node's name, or one of the roles below.
type Target string

// The roles that a fault can name in place of a node.
const (
	// Server is the one that leads.
	Server Target = "server"
	// Busy is any node that runs a task.
	Busy Target = "busy"
	// Source, Destination and Keeper take part in the move or checkpoint of a Phase.
	Source      Target = "source"
	Destination Target = "destination"
	Keeper      Target = "keeper"
)

// Fault is an entry of a scenario's faults: what happens, to whom, and when.
type Fault struct {
	Kind FaultKind `yaml:"kind"`

	// Node is whom it strikes. Without one it is drawn from Pool, or from all nodes.
	Node Target           `yaml:"node"`
	Pool scheduler.PoolID `yaml:"pool"`
	// Peer is the other side of a partition or slow link: a target or a pool.
	// Without one that is everything else.
	Peer Target `yaml:"peer"`

	// At is when it strikes or, with Every or Trace, when that begins.
	At *units.Duration `yaml:"at"`
	// Every is the mean time between strikes, which come at random.
	Every  units.Duration  `yaml:"every"`
	Trace  string          `yaml:"trace"`
	During scheduler.Phase `yaml:"during"`
	// Skip lets so many passes of the phase go by. Count is the most strikes; 0
	// means one for a phase, and no limit otherwise.
	Skip  int `yaml:"skip"`
	Count int `yaml:"count"`
	// For is how long it lasts. For a spot notice, that is until the node goes.
	For Range[units.Duration] `yaml:"for"`

	// LoseDisk brings a node back with an empty disk.
	LoseDisk bool `yaml:"lose_disk"`
	// OneWay drops only what Node sends to Peer.
	OneWay bool `yaml:"one_way"`
	// Rate, Delay and Loss make a slow link. They are in real time.
	Rate  units.Rate     `yaml:"rate"`
	Delay units.Duration `yaml:"delay"`
	Loss  float64        `yaml:"loss"`
	// Share is how much of its pool a wave takes.
	Share float64 `yaml:"share"`

	outages []outage // of Trace
}

func (f *Fault) validate(pools []config.Pool) error {
	switch {
	case f.Kind != Random && !slices.Contains(FaultKinds, f.Kind):
		return fmt.Errorf("unknown kind %q; use %s or random", f.Kind, list(FaultKinds))
	case f.Pool != "" && !slices.ContainsFunc(pools, func(p config.Pool) bool { return p.Name == f.Pool }):
		return fmt.Errorf("there is no pool %q; name one of the scenario's", f.Pool)
	case f.Node != "" && (f.Kind == KillServer || f.Kind == Wave || f.Kind == Random):
		return fmt.Errorf("%s takes no node; leave it out", f.Kind)
	case f.Node == Server && f.Kind != Freeze && f.Kind != Partition:
		return fmt.Errorf("%s cannot strike a server; use kill-server, freeze or partition", f.Kind)
	}
	return cmp.Or(f.validateTrigger(), f.validateOptions(), f.validateTarget(f.Node, pools, false), f.validateTarget(f.Peer, pools, true))
}

func (f *Fault) validateTrigger() error {
	triggers := 0
	for _, given := range []bool{f.Every > 0, f.Trace != "", f.During != ""} {
		if given {
			triggers++
		}
	}
	switch {
	case triggers == 0 && f.At == nil:
		return errors.New("it does not say when; give at, every, trace or during")
	case triggers > 1 || (f.During != "" && f.At != nil):
		return errors.New("it says when in two ways; keep one of every, trace and during, and no at beside during")
	case f.During != "" && !slices.Contains(scheduler.Phases, f.During):
		return fmt.Errorf("unknown phase %q; use %s", f.During, list(scheduler.Phases))
	case f.Count < 0 || f.Skip < 0:
		return errors.New("its count and skip cannot be negative")
	case f.Skip > 0 && f.During == "":
		return errors.New("skip counts the passes of a phase; give during too")
	case f.Count > 1 && triggers == 0:
		return errors.New("a fault at one time strikes once; give every too")
	case max(f.start(), f.Every.Std(), f.For.High.Std()) > maxTime:
		return errors.New("its times exceed 50 years; check their units")
	}
	return nil
}

func (f *Fault) validateOptions() error {
	switch shaped := f.Rate != 0 || f.Delay != 0 || f.Loss != 0; {
	case f.Peer != "" && f.Kind != Partition && f.Kind != SlowLink:
		return errors.New("peer belongs to partition and slow-link")
	case f.OneWay && f.Kind != Partition:
		return errors.New("one_way belongs to partition")
	case f.LoseDisk && f.Kind != Restart && f.Kind != KillNode && f.Kind != Wave:
		return errors.New("lose_disk belongs to restart, kill-node and wave")
	case shaped != (f.Kind == SlowLink):
		return errors.New("rate, delay and loss belong to slow-link, which needs at least one of them")
	case !(f.Loss >= 0 && f.Loss < 1):
		return fmt.Errorf("a loss of %g is out of range; write 0.05 for 5%%, or use a partition", f.Loss)
	case f.Kind == Wave && !(f.Share > 0 && f.Share <= 1):
		return errors.New("a wave needs a share above 0 and up to 1; write 0.5 for half of the pool")
	case f.Kind != Wave && f.Share != 0:
		return errors.New("share belongs to wave")
	}
	return nil
}

func (f *Fault) validateTarget(target Target, pools []config.Pool, mayBePool bool) error {
	switch target {
	case "", Server, Busy:
		return nil
	case Source, Destination, Keeper:
		if f.During == "" || (target != Source && (target == Destination) != f.During.OfMove()) {
			return fmt.Errorf("%q needs a phase that has one; give during", target)
		}
		return nil
	}
	for _, pool := range pools {
		if mayHave(pool, target) || (mayBePool && string(target) == string(pool.Name)) {
			return nil
		}
	}
	return fmt.Errorf("there is no node %q; write a name such as private-1, or busy, server, source, destination or keeper", target)
}

// mayHave reports whether a node of the pool could have that name.
func mayHave(pool config.Pool, node Target) bool {
	serial, inPool := strings.CutPrefix(string(node), string(pool.Name)+"-")
	var n Count
	return inPool && n.UnmarshalText([]byte(serial)) == nil && n > 0 && (pool.Rented() || int(n) <= pool.Min)
}

func list[T ~string](names []T) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = string(name)
	}
	return strings.Join(words, ", ")
}

// loadFaults checks the faults against the experiment's pools, and reads their traces.
func (e *Experiment) loadFaults(faults []Fault) error {
	e.Faults = slices.Clone(faults)
	for i := range e.Faults {
		f := &e.Faults[i]
		err := f.validate(e.Pools)
		if err == nil && f.Trace != "" {
			f.outages, err = loadOutages(f.Trace)
		}
		if err != nil {
			return fmt.Errorf("entry %d of the faults: %w", i+1, err)
		}
	}
	return nil
}

// MayStrike reports whether the experiment's faults can come to one of these kinds.
func (e Experiment) MayStrike(kinds ...FaultKind) bool {
	return slices.ContainsFunc(e.Faults, func(f Fault) bool { return f.Kind == Random || slices.Contains(kinds, f.Kind) })
}
