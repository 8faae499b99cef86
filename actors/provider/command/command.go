// Package command makes VMs with the user's own create, destroy and list
// commands. Names and values reach them as environment variables and arguments,
// never as shell text.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/actors/provider"
	"github.com/drover-sched/drover/scheduler"
)

// DefaultTimeout leaves a cloud time to confirm that a VM has ended.
const DefaultTimeout = 10 * time.Minute

// Provider runs one pool's commands.
type Provider struct {
	spec   config.Provider
	scope  provider.Scope
	vmName *regexp.Regexp
}

// New returns a provider for a spec that has all three commands.
func New(spec config.Provider, scope provider.Scope) (*Provider, error) {
	if spec.Create == "" || spec.Destroy == "" || spec.List == "" {
		return nil, errors.New("a command provider needs create, destroy and list; add the missing one")
	}
	return &Provider{spec, scope, regexp.MustCompile(`^` + regexp.QuoteMeta(string(scope.Pool)) + `-\d+$`)}, nil
}

// Create runs the create command, unless the VM exists already.
func (p *Provider) Create(ctx context.Context, vm provider.VM) error {
	if exists, err := p.exists(ctx, vm.Name); exists || err != nil {
		return err
	}
	_, err := p.run(ctx, "create", p.spec.Create, vm.AgentArgs,
		"DROVER_VM="+string(vm.Name),
		"DROVER_NODE_KEY="+vm.KeyFile,
		"DROVER_AGENT_ARGS="+quote(vm.AgentArgs),
		"DROVER_CORES="+strconv.Itoa(vm.Host.Capacity.Cores),
		"DROVER_MEMORY_BYTES="+strconv.FormatInt(vm.Host.Capacity.Memory, 10),
		"DROVER_GPUS="+strconv.Itoa(vm.Host.Capacity.GPUs))
	return err
}

// Destroy runs the destroy command. Its failure is forgiven if the VM is not
// listed, since most tools fail when asked to remove what does not exist.
func (p *Provider) Destroy(ctx context.Context, name scheduler.NodeID) error {
	_, err := p.run(ctx, "destroy", p.spec.Destroy, nil, "DROVER_VM="+string(name))
	if err == nil {
		return nil
	}
	if exists, listErr := p.exists(ctx, name); exists || listErr != nil {
		return err
	}
	return nil
}

// List runs the list command, which prints names with white space between them.
// Any other word fails the call: a list that is misread would have running VMs
// taken for dead, or other people's destroyed.
func (p *Provider) List(ctx context.Context) ([]scheduler.NodeID, error) {
	out, err := p.run(ctx, "list", p.spec.List, nil)
	if err != nil {
		return nil, err
	}
	if out.cut {
		return nil, fmt.Errorf("the list command printed more than %d bytes; print only the names of this pool's VMs", maxOutput)
	}
	return p.parseList(string(out.text))
}

func (p *Provider) parseList(text string) ([]scheduler.NodeID, error) {
	var names []scheduler.NodeID
	for word := range strings.FieldsSeq(text) {
		if !p.vmName.MatchString(word) {
			return nil, fmt.Errorf("the list command printed %.60q; print only the names of this pool's VMs, such as %s-1", word, p.scope.Pool)
		}
		names = append(names, scheduler.NodeID(word))
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (p *Provider) exists(ctx context.Context, name scheduler.NodeID) (bool, error) {
	names, err := p.List(ctx)
	return slices.Contains(names, name), err
}

func (p *Provider) run(ctx context.Context, role, script string, args []string, env ...string) (*tail, error) {
	timeout := cmp.Or(p.spec.Timeout.Std(), DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no end within %s; raise the provider's timeout if it needs longer", timeout))
	defer cancel()
	out, err := output(ctx, script, args, append(env, "DROVER_CLUSTER="+p.scope.Cluster, "DROVER_POOL="+string(p.scope.Pool)))
	if err != nil {
		return nil, fmt.Errorf("the %s command failed: %w", role, err)
	}
	return out, nil
}
