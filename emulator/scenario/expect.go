package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
)

const (
	// DefaultLease is that of an emulated node.
	DefaultLease = 3 * time.Second
	// shortestLease leaves time for a renewal or two.
	shortestLease = time.Second
)

// Expect is what must hold for an emulation to pass, beside drover's promises.
// Its times are real.
type Expect struct {
	// AllFinish, that every task succeeds, and SameOutput, as that of an unmoved
	// run, are expected unless they are set to false.
	AllFinish  *bool `yaml:"all_finish"`
	SameOutput *bool `yaml:"same_output"`
	MinMoves   int   `yaml:"min_moves"`
	MinFaults  int   `yaml:"min_faults"`
	// MaxDowntime bounds each move. MaxLostWork bounds what one fault costs one task,
	// and MaxRecovery the time from a fault until its tasks run again.
	MaxDowntime *units.Duration `yaml:"max_downtime"`
	MaxLostWork *units.Duration `yaml:"max_lost_work"`
	MaxRecovery *units.Duration `yaml:"max_recovery"`
	// MaxEvictions bounds how often a node is given up for lost.
	MaxEvictions *Count `yaml:"max_evictions"`
}

// Recovery is how a task meets the loss of its node.
type Recovery struct {
	// CheckpointEvery is 0 to let drover choose.
	CheckpointEvery units.Duration     `yaml:"checkpoint_every"`
	OnNodeLoss      scheduler.Recovery `yaml:"on_node_loss"`
}

// or fills in what a group leaves to its workload.
func (r Recovery) or(common Recovery) Recovery {
	return Recovery{cmp.Or(r.CheckpointEvery, common.CheckpointEvery), cmp.Or(r.OnNodeLoss, common.OnNodeLoss)}
}

func (r Recovery) applyRecovery(spec *scheduler.Spec, speedup float64) {
	spec.OnNodeLoss = r.OnNodeLoss
	if spec.Mode != scheduler.None {
		spec.Every = faster(r.CheckpointEvery.Std(), speedup)
	}
}

func (r Recovery) validate() error {
	spec := scheduler.Spec{OnNodeLoss: r.OnNodeLoss}
	spec.SetDefaults()
	return spec.Validate()
}

// loadTrial takes in what the scenario says of faults, and of what must hold despite them.
func (e *Experiment) loadTrial(s Scenario) error {
	e.Lease, e.Servers, e.Expect = cmp.Or(s.Lease.Std(), DefaultLease), cmp.Or(s.Servers, 1), s.Expect
	switch {
	case e.Lease < shortestLease || e.Lease > time.Hour:
		return fmt.Errorf("a lease of %s is out of range; use %s to 1h", e.Lease, shortestLease)
	case e.Servers != 1 && e.Servers != 3 && e.Servers != 5:
		return fmt.Errorf("cannot have %d servers; use 1, 3 or 5", e.Servers)
	case s.Expect.MinMoves < 0 || s.Expect.MinFaults < 0:
		return errors.New("the expected numbers of moves and faults cannot be negative")
	}
	err := s.Workload.Recovery.validate()
	for _, group := range s.Workload.Tasks {
		err = cmp.Or(err, group.Recovery.validate())
	}
	if err != nil {
		return err
	}
	return e.loadFaults(s.Faults)
}
