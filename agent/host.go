package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/shirou/gopsutil/v3/load"
	"github.com/shirou/gopsutil/v3/mem"

	"github.com/drover-sched/drover/scheduler"
)

func (a *Agent) surveyHost() error {
	memory, err := mem.VirtualMemory()
	if err != nil {
		return fmt.Errorf("read the host's memory: %w", err)
	}
	a.gpus = findGPUs()
	membership, _ := os.ReadFile("/proc/self/cgroup") // a kernel may have no cgroups
	groups := parseCgroups("/sys/fs/cgroup", string(membership))
	// NumCPU counts the processors that this process may run on.
	a.capacity = groups.limit(scheduler.Resources{Cores: runtime.NumCPU(), Memory: int64(memory.Total), GPUs: len(a.gpus)})
	a.cgroup = groups.delegated()
	a.criu = sync.OnceValue(func() error {
		if a.config.NoCRIU {
			return errors.New("criu mode is turned off")
		}
		return checkCRIU(a.life)
	})
	return nil
}

// parseGPUs reads a list as CUDA does: it ends at the first entry that names no device.
func parseGPUs(list string) (gpus []string) {
	for name := range strings.SplitSeq(list, ",") {
		if _, err := strconv.ParseUint(name, 10, 16); err != nil && !strings.HasPrefix(name, "GPU-") && !strings.HasPrefix(name, "MIG-") {
			break
		}
		gpus = append(gpus, name)
	}
	return gpus
}

// findGPUs lists the GPUs that the agent itself may use.
func findGPUs() []string {
	if visible, ok := os.LookupEnv("CUDA_VISIBLE_DEVICES"); ok {
		return parseGPUs(visible)
	}
	var gpus []string
	devices, _ := filepath.Glob("/dev/nvidia[0-9]*")
	for i := range devices {
		gpus = append(gpus, strconv.Itoa(i))
	}
	return gpus
}

// Host describes the machine, as far as the agent's cgroup and CPU affinity let it
// be used. The first call checks CRIU, which can take a second.
func (a *Agent) Host() scheduler.Host {
	return scheduler.Host{Capacity: a.capacity, Speed: 1, CRIU: a.criu() == nil}
}

// Load returns the whole host's load average over one minute.
func Load() (float64, error) {
	average, err := load.Avg()
	if err != nil {
		return 0, err
	}
	return average.Load1, nil
}
