package agent

import "github.com/shirou/gopsutil/v3/disk"

// leastRoom is less than a run's own records and first output need.
const leastRoom = 1 << 20

// DiskFull reports whether no task at all could start in the agent's directory.
func (a *Agent) DiskFull() bool {
	usage, err := disk.Usage(a.config.Dir)
	return err == nil && usage.Total > 0 && usage.Free < min(leastRoom, usage.Total/100)
}
