// Package scenario is the file that describes an experiment to both the emulator
// and the simulator: nodes, pools, link, workload, policy and faults.
//
// A [Scenario] is what the user wrote, and flags override its fields.
// [Scenario.Resolve] checks it and returns the [Experiment] to run.
package scenario

import (
	_ "embed"
	"path/filepath"

	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/internal/yamlfile"
	"github.com/drover-sched/drover/scheduler"
)

// Scenario is a scenario file. Its times are the trace's own, before any speed-up.
type Scenario struct {
	Policy string         `yaml:"policy"`
	Hold   units.Duration `yaml:"hold"`
	Seed   uint64         `yaml:"seed"`

	// Private is the number of nodes in the pool "private". If neither it nor an
	// owned pool gives one, there are enough for the workload's mean load.
	Private *int `yaml:"private"`
	// Public is the most nodes of each rented pool. Nil leaves that to the pools,
	// and 0 rents nothing.
	Public *int `yaml:"public"`
	// Pools describes the nodes. An owned pool has Min of them. The pools "private"
	// and, if no other is rented, "public" are there even if left out.
	Pools []config.Pool `yaml:"pools"`
	// Peers makes several such clusters, in the simulator.
	Peers Peers `yaml:"peers"`
	// Speeds overrides the one speed of an owned pool.
	Speeds Speeds `yaml:"speeds"`
	// Link is the rate of the network that moves cross; 0 sets no limit.
	Link units.Rate `yaml:"link"`
	// Delay is how long a simulated move takes when none has been measured.
	Delay *units.Duration `yaml:"delay"`

	// Lease is in real time, and holds for each pool that names none.
	Lease   units.Duration `yaml:"lease"`
	Servers int            `yaml:"servers"`

	// Image is the container image that emulated nodes are made of.
	Image string `yaml:"image"`

	Workload   Workload `yaml:"workload"`
	Comparison `yaml:",inline"`
	Weather    `yaml:",inline"`
	Faults     []Fault `yaml:"faults"`
	Expect     Expect  `yaml:"expect"`
}

// Workload is a trace, groups of tasks, or both.
type Workload struct {
	Trace string  `yaml:"trace"`
	Tasks []Group `yaml:"tasks"`
	// First keeps only that many of the earliest tasks; 0 keeps all.
	First int `yaml:"first"`
	// Speedup divides all times when the workload is emulated.
	Speedup float64 `yaml:"speedup"`
	// EstimateFactor replaces the estimates of a trace by its runtimes times a draw.
	EstimateFactor Range[Factor] `yaml:"estimate_factor"`
	// Priorities gives the tasks of a trace a priority by their class of service.
	Priorities map[string]int `yaml:"priorities"`
	// Footprint applies to each task whose group does not give its own.
	Footprint `yaml:",inline"`
	Recovery  `yaml:",inline"`
}

// Footprint is what a move of a task has to carry. Zero means that it is not known.
type Footprint struct {
	State Range[units.Size] `yaml:"state"`
	// Hot is how much of the state the task rewrites, and DirtyRate how much of
	// that in a second of real time.
	Hot       units.Size `yaml:"hot"`
	DirtyRate units.Size `yaml:"dirty_rate"`
}

// Group is one task, or Count of them drawn from the seed.
type Group struct {
	Name  string `yaml:"name"`
	Count int    `yaml:"count"`
	// Submit is when the first arrives. The others follow at random, Gap apart on average.
	Submit units.Duration `yaml:"submit"`
	Gap    units.Duration `yaml:"gap"`
	// Mix has each task be of one of several kinds.
	Mix []Kind `yaml:"mix"`

	Runtime  Range[units.Duration] `yaml:"runtime"`
	Estimate Range[units.Duration] `yaml:"estimate"`
	// EstimateFactor makes the estimate that many times the runtime, and
	// RuntimeFactor the runtime that many times the estimate.
	EstimateFactor Range[Factor] `yaml:"estimate_factor"`
	RuntimeFactor  Range[Factor] `yaml:"runtime_factor"`

	Cores  Range[Count]      `yaml:"cores"`
	Memory Range[units.Size] `yaml:"memory"`
	GPUs   int               `yaml:"gpus"`

	Priority int                `yaml:"priority"`
	Reward   float64            `yaml:"reward"`
	Labels   map[string]string  `yaml:"labels"`
	Pools    []scheduler.PoolID `yaml:"pools"`
	// Cluster is where its tasks arrive, if there are peers.
	Cluster string `yaml:"cluster"`
	// Pinned tasks take no checkpoints, and so never move.
	Pinned bool `yaml:"pinned"`
	// ReportsProgress has its tasks say how far they have come.
	ReportsProgress bool `yaml:"reports_progress"`
	Ganging         `yaml:",inline"`
	Script          `yaml:",inline"`
	Booking         `yaml:",inline"`
	Workflow        `yaml:",inline"`
	Footprint       `yaml:",inline"`
	Recovery        `yaml:",inline"`

	entry int // its number in the workload
}

// Default returns a scenario that lacks only a workload.
func Default() Scenario { return Scenario{Policy: "fcfs-fr", Seed: 1, Workload: Workload{Speedup: 1}} }

// Load reads a scenario file over the defaults. A trace's path counts from the file's folder.
// Of a sweep it takes the first values.
func Load(path string) (Scenario, error) {
	variants, err := LoadVariants(path)
	if err != nil {
		return Scenario{}, err
	}
	return variants[0].Scenario, nil
}

// LoadVariants is Load for every combination of the values of the file's sweep.
func LoadVariants(path string) (variants []Variant, err error) {
	err = yamlfile.Read(path, func(text []byte) (err error) {
		variants, err = ParseVariants(text)
		return err
	})
	for i := range variants {
		variants[i].anchor(path)
	}
	return variants, err
}

// anchor makes the scenario's paths count from the folder of its file.
func (s *Scenario) anchor(path string) {
	anchor := func(trace *string) {
		if *trace != "" && !filepath.IsAbs(*trace) {
			*trace = filepath.Join(filepath.Dir(path), *trace)
		}
	}
	anchor(&s.Workload.Trace)
	for i := range s.Workload.Tasks {
		s.Workload.Tasks[i].anchorJobs(filepath.Dir(path))
	}
	for i := range s.Faults {
		anchor(&s.Faults[i].Trace)
	}
}

//go:embed builtin.yaml
var builtin []byte

// Builtin returns the scenario that runs when none is named: three bursts on a
// dozen nodes, in about 25 s.
func Builtin() Scenario {
	s := Default()
	if err := yamlfile.Decode(builtin, &s); err != nil {
		panic(err)
	}
	return s
}
