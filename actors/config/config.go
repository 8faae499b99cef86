// Package config is the server's configuration file. Scenarios describe their
// pools with the same keys.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/internal/yamlfile"
	"github.com/drover-sched/drover/scheduler"
)

// MinLease leaves a node time to renew several times.
const MinLease = 500 * time.Millisecond

// Server is what `drover server --config` reads.
type Server struct {
	Policy string `yaml:"policy,omitempty"`
	// Hold is how long a task may be kept waiting to save rent.
	Hold  units.Duration `yaml:"hold,omitempty"`
	Lease units.Duration `yaml:"lease,omitempty"`
	// Retention is how long a finished task, its log and its results are kept.
	Retention units.Duration `yaml:"retention,omitempty"`
	Pools     []Pool         `yaml:"pools,omitempty"`
	Peers     []Peer         `yaml:"peers,omitempty"`
	// Seed feeds a policy's random choices, and Speedup divides its durations, as in an emulation.
	Seed    uint64  `yaml:"seed,omitempty"`
	Speedup float64 `yaml:"speedup,omitempty"`
}

// Default returns the configuration of a server that has no file.
func Default() Server {
	return Server{Policy: "thrifty", Lease: units.Duration(time.Minute), Retention: units.Duration(30 * 24 * time.Hour)}
}

// Load reads a configuration file over the defaults.
func Load(path string) (Server, error) {
	server := Default()
	if err := yamlfile.Load(path, &server); err != nil {
		return Server{}, err
	}
	if err := server.Validate(); err != nil {
		return Server{}, fmt.Errorf("%s: %w", path, err)
	}
	for i, peer := range server.Peers {
		if !filepath.IsAbs(peer.Key) {
			server.Peers[i].Key = filepath.Join(filepath.Dir(path), peer.Key)
		}
	}
	return server, nil
}

// Validate refuses what no cluster can run with.
func (s Server) Validate() error {
	if err := validateLease(s.Lease); err != nil {
		return err
	}
	if s.Retention == 0 {
		return errors.New("a retention of 0 would drop results at once; use a time such as 720h")
	}
	if !(s.Speedup >= 0 && s.Speedup <= 1e9) {
		return fmt.Errorf("a speed-up of %g is out of range; leave it out on a real cluster", s.Speedup)
	}
	return cmp.Or(ValidatePools(s.Pools), validatePeers(s.Peers))
}

func validateLease(lease units.Duration) error {
	if lease.Std() < MinLease {
		return fmt.Errorf("a lease of %s is too short to renew; use at least %s", lease, MinLease)
	}
	return nil
}

// PoolSpecs returns every pool, the private one too if the file leaves it out.
func (s Server) PoolSpecs() []scheduler.PoolSpec {
	specs := []scheduler.PoolSpec{Pool{Name: scheduler.Private}.Spec(s.Lease.Std())}
	for _, pool := range s.Pools {
		if spec := pool.Spec(s.Lease.Std()); spec.ID == scheduler.Private {
			specs[0] = spec
		} else {
			specs = append(specs, spec)
		}
	}
	return specs
}

// UnlistedPool returns the description of a pool that agents name and the file
// does not: rented, with no provider. It refuses a name that no pool may have.
func (s Server) UnlistedPool(name scheduler.PoolID) (scheduler.PoolSpec, bool) {
	pool := Pool{Name: name}
	return pool.Spec(s.Lease.Std()), pool.validate() == nil
}

// HeldVMs returns how many VMs the pools hold at the least.
func (s Server) HeldVMs() int {
	held := 0
	for _, pool := range s.Pools {
		held += pool.Min
	}
	return held
}
