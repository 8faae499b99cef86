package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/scheduler"
)

// cgroups lists, for each controller, the directories of the agent's cgroup and of
// those above it. Version 2 has the empty name.
type cgroups map[string][]string

// parseCgroups reads the text of /proc/self/cgroup.
func parseCgroups(mount, membership string) cgroups {
	groups := cgroups{}
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		for controller := range strings.SplitSeq(fields[1], ",") {
			for path := filepath.Join("/", fields[2]); ; path = filepath.Dir(path) {
				groups[controller] = append(groups[controller], filepath.Join(mount, controller, path))
				if path == "/" {
					break
				}
			}
		}
	}
	return groups
}

// limit lowers the host's resources to the tightest limits of the cgroups.
func (groups cgroups) limit(r scheduler.Resources) scheduler.Resources {
	cores := func(text string) {
		var quota, period int
		if _, err := fmt.Sscan(text, &quota, &period); err == nil && quota > 0 && period > 0 {
			r.Cores = min(r.Cores, max(1, quota/period))
		}
	}
	memory := func(text string) {
		var limit int64
		if _, err := fmt.Sscan(text, &limit); err == nil {
			r.Memory = min(r.Memory, limit)
		}
	}
	read := func(dir, name string) string {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		return string(text)
	}
	for _, dir := range groups[""] {
		cores(read(dir, "cpu.max"))
		memory(read(dir, "memory.max"))
	}
	for _, dir := range groups["cpu"] {
		cores(read(dir, "cpu.cfs_quota_us") + read(dir, "cpu.cfs_period_us"))
	}
	for _, dir := range groups["memory"] {
		memory(read(dir, "memory.limit_in_bytes"))
	}
	return r
}

// delegated returns the cgroup in which tasks can have their own, or "". It is the
// parent of the agent's, as systemd arranges for Delegate=yes with DelegateSubgroup.
// An agent that moved itself down instead could not be restarted beside its tasks.
func (groups cgroups) delegated() string {
	if len(groups[""]) < 2 {
		return ""
	}
	parent := groups[""][1]
	if _, err := unix.Getxattr(parent, "user.delegate", nil); err != nil {
		return ""
	}
	if os.WriteFile(filepath.Join(parent, "cgroup.subtree_control"), []byte("+memory"), 0o644) != nil {
		return ""
	}
	return parent
}
