//go:build linux

package agent

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/drover-sched/drover/scheduler"
)

func TestCgroupsLimitCapacity(t *testing.T) {
	host := scheduler.Resources{Cores: 16, Memory: 1000}
	for name, c := range map[string]struct {
		membership string
		files      map[string]string
		want       scheduler.Resources
	}{
		"none": {want: host},
		"v2, tightest above": {"0::/a/b\n", map[string]string{
			"a/cpu.max": "250000 100000\n", "a/b/cpu.max": "max 100000\n", "a/memory.max": "300\n", "a/b/memory.max": "500\n",
		}, scheduler.Resources{Cores: 2, Memory: 300}},
		"v2, under one core": {"0::/\n", map[string]string{
			"cpu.max": "50000 100000\n", "memory.max": "max\n",
		}, scheduler.Resources{Cores: 1, Memory: 1000}},
		"v1 in a container": {"3:cpu,cpuacct:/docker/x\n2:memory:/docker/x\n", map[string]string{
			"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n", "memory/memory.limit_in_bytes": "200\n",
		}, scheduler.Resources{Cores: 4, Memory: 200}},
		"v1, unlimited": {"3:cpu:/\n2:memory:/\n", map[string]string{
			"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n", "memory/memory.limit_in_bytes": "9223372036854771712\n",
		}, host},
	} {
		mount := t.TempDir()
		for path, text := range c.files {
			path = filepath.Join(mount, path)
			check(t, os.MkdirAll(filepath.Dir(path), 0o700))
			check(t, os.WriteFile(path, []byte(text), 0o600))
		}
		groups := parseCgroups(mount, c.membership)
		if got := groups.limit(host); got != c.want {
			t.Errorf("%s: capacity %+v, want %+v", name, got, c.want)
		}
		if dir := groups.delegated(); dir != "" {
			t.Errorf("%s: took %s for delegated", name, dir)
		}
	}
}

func FuzzParseCgroups(f *testing.F) {
	f.Add("0::/a/../..\n3:cpu,cpuacct:x\n")
	f.Fuzz(func(_ *testing.T, membership string) { parseCgroups("/mount", membership) })
}
