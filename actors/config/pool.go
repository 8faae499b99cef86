package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/drover-sched/drover/actors/provider"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
)

// Pool describes a set of nodes. Every pool but "private" is rented, unless it
// says that it is owned.
type Pool struct {
	Name  scheduler.PoolID `yaml:"name"`
	Owned bool             `yaml:"owned,omitempty"`
	Lease units.Duration   `yaml:"lease,omitempty"`
	Price *Price           `yaml:"price,omitempty"`

	// Provider makes the pool's VMs. Without one, the keys below are unused by a
	// server and agents join by hand.
	Provider *Provider `yaml:"provider,omitempty"`

	Cores  int               `yaml:"cores,omitempty"`
	Memory units.Size        `yaml:"memory,omitempty"`
	GPUs   int               `yaml:"gpus,omitempty"`
	Speed  float64           `yaml:"speed,omitempty"`
	Labels map[string]string `yaml:"labels,omitempty"`
	CRIU   bool              `yaml:"criu,omitempty"`

	Min         int            `yaml:"min,omitempty"`
	Max         int            `yaml:"max,omitempty"`
	Spares      int            `yaml:"spares,omitempty"`
	Linger      units.Duration `yaml:"linger,omitempty"`
	BootTime    units.Duration `yaml:"boot_time,omitempty"`
	JoinTimeout units.Duration `yaml:"join_timeout,omitempty"`
	SpendingCap float64        `yaml:"spending_cap,omitempty"`

	// Setup must succeed on a VM before it takes tasks. Notice is polled there, and
	// succeeds once the VM is about to be taken away. Shutdown ends a VM that has
	// lost its servers for ShutdownAfter. Each is a shell command.
	Setup         string         `yaml:"setup,omitempty"`
	Notice        string         `yaml:"notice,omitempty"`
	Shutdown      string         `yaml:"shutdown,omitempty"`
	ShutdownAfter units.Duration `yaml:"shutdown_after,omitempty"`
}

// Price is how a provider bills.
type Price struct {
	PerHour     float64        `yaml:"per_hour"`
	PerEgressGB float64        `yaml:"per_egress_gb,omitempty"`
	Step        units.Duration `yaml:"step,omitempty"`
	Minimum     units.Duration `yaml:"minimum,omitempty"`
}

// Provider chooses and sets up a VM provider.
type Provider struct {
	// Kind is "command", "process" or "docker", or "socket" for a fleet that an emulator serves.
	Kind string `yaml:"kind"`
	// Create, Destroy and List are the shell commands of a command provider.
	Create  string `yaml:"create,omitempty"`
	Destroy string `yaml:"destroy,omitempty"`
	List    string `yaml:"list,omitempty"`
	// Socket is the path at which a socket provider is served.
	Socket string `yaml:"socket,omitempty"`
	// Timeout ends a call that hangs.
	Timeout units.Duration `yaml:"timeout,omitempty"`
}

// defaultJoinTimeout is added to a pool's boot time before a VM is given up.
const defaultJoinTimeout = 10 * time.Minute

// Spec returns the pool as the core sees it, with lease unless it has its own.
func (p Pool) Spec(lease time.Duration) scheduler.PoolSpec {
	spec := scheduler.PoolSpec{ID: p.Name, Rented: p.Rented(), Lease: cmp.Or(p.Lease.Std(), lease)}
	if price := p.Price; price != nil {
		spec.Price = &scheduler.Price{PerHour: price.PerHour, PerEgressGB: price.PerEgressGB, Step: price.Step.Std(), Minimum: price.Minimum.Std()}
	}
	if p.Provider != nil {
		spec.VMs = p.VMs()
	}
	return spec
}

// Rented reports whether the pool's nodes cost rent.
func (p Pool) Rented() bool { return !p.Owned && p.Name != scheduler.Private }

// VMs returns the description of the pool's VMs.
func (p Pool) VMs() *scheduler.VMSpec {
	return &scheduler.VMSpec{
		Host: scheduler.Host{
			Capacity: scheduler.Resources{Cores: cmp.Or(p.Cores, 1), Memory: int64(p.Memory), GPUs: p.GPUs},
			Speed:    cmp.Or(p.Speed, 1), Labels: p.Labels, CRIU: p.CRIU,
		},
		Min: p.Min, Max: p.Max, Spares: p.Spares, Linger: p.Linger.Std(), SpendingCap: p.SpendingCap,
		BootTime: p.BootTime.Std(), JoinTimeout: cmp.Or(p.JoinTimeout.Std(), p.BootTime.Std()+defaultJoinTimeout),
	}
}

// A pool's name begins the names of its VMs, which providers use as host names.
var poolName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,39}$`)

// ValidatePools refuses pools that contradict themselves or each other.
func ValidatePools(pools []Pool) error {
	seen := map[scheduler.PoolID]bool{}
	for _, pool := range pools {
		if seen[pool.Name] {
			return fmt.Errorf("two pools are named %q; rename one", pool.Name)
		}
		seen[pool.Name] = true
		if err := pool.validate(); err != nil {
			return fmt.Errorf("pool %q: %w", pool.Name, err)
		}
	}
	return nil
}

// largest keeps figures, and the sums made of them, finite: the journal cannot store an infinity.
const largest = 1e15

func (p Pool) validate() error {
	switch {
	case !poolName.MatchString(string(p.Name)):
		return errors.New("name it with up to 40 lower-case letters, digits and hyphens, a letter first")
	case min(p.Cores, p.GPUs, p.Min, p.Max, p.Spares) < 0 || !(min(p.Speed, p.SpendingCap) >= 0):
		return errors.New("its counts, speed and cap cannot be negative")
	case p.Price != nil && !(min(p.Price.PerHour, p.Price.PerEgressGB) >= 0):
		return errors.New("its prices cannot be negative")
	case max(p.Speed, p.SpendingCap) > largest || p.Price != nil && max(p.Price.PerHour, p.Price.PerEgressGB) > largest:
		return fmt.Errorf("its speed, cap and prices cannot exceed %g; for no cap, leave the key out", largest)
	case p.Cores > scheduler.MaxCores:
		return fmt.Errorf("a node has at most %d cores", scheduler.MaxCores)
	case p.Max > 0 && max(p.Min, p.Spares) > p.Max:
		return errors.New("min and spares cannot exceed max")
	case p.SpendingCap > 0 && p.Price == nil:
		return errors.New("a spending cap needs a price; add price.per_hour")
	case p.Lease > 0:
		return validateLease(p.Lease)
	}
	return nil
}

// VM returns the request for one of the pool's VMs. keyFile is the path of node.key.
func (p Pool) VM(name scheduler.NodeID, keyFile string) provider.VM {
	return provider.VM{Name: name, Host: p.VMs().Host, KeyFile: keyFile, AgentArgs: p.AgentArgs(name)}
}

// AgentArgs returns the arguments of drover that start the agent of one of the pool's VMs.
func (p Pool) AgentArgs(name scheduler.NodeID) []string {
	host := p.VMs().Host
	args := []string{"agent", "--name=" + string(name), "--pool=" + string(p.Name),
		fmt.Sprint("--cores=", host.Capacity.Cores), fmt.Sprint("--gpus=", p.GPUs), fmt.Sprint("--speed=", host.Speed), fmt.Sprint("--criu=", p.CRIU)}
	if p.Memory > 0 {
		args = append(args, fmt.Sprintf("--memory=%dB", int64(p.Memory)))
	}
	for _, key := range slices.Sorted(maps.Keys(p.Labels)) {
		args = append(args, "--label="+key+"="+p.Labels[key])
	}
	if p.Provider != nil && p.Provider.Kind == "process" {
		p.Shutdown = "" // it would switch off the server's own host, and such VMs end with their server
	}
	if p.ShutdownAfter > 0 {
		args = append(args, "--shutdown-after="+p.ShutdownAfter.String())
	}
	for _, hook := range [][2]string{{"--setup=", p.Setup}, {"--notice=", p.Notice}, {"--shutdown=", p.Shutdown}} {
		if hook[1] != "" {
			args = append(args, hook[0]+hook[1])
		}
	}
	return args
}
