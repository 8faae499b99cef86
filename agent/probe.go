package agent

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
)

// CheckCRIU says why an agent that ran as this process does would not offer criu mode.
func CheckCRIU(ctx context.Context) error { return checkCRIU(ctx) }

// CheckCgroups says why no agent on this host could give its tasks cgroups. An agent
// also needs one delegated to it, which only the way that it is started can tell.
func CheckCgroups() error {
	controllers, err := os.ReadFile("/sys/fs/cgroup/cgroup.controllers")
	switch {
	case err != nil:
		return errors.New("cgroup v2 is not mounted at /sys/fs/cgroup; boot with systemd.unified_cgroup_hierarchy=1")
	case !slices.Contains(strings.Fields(string(controllers)), "memory"):
		return errors.New("cgroup v2 has no memory controller here; boot with cgroup_enable=memory")
	}
	return nil
}
