package guard

import (
	"os"
	"path/filepath"
	"strconv"
)

// A cgroup is a task's directory in a delegated cgroup v2 tree. It makes the
// memory limit exact, and leaves no way to hide from a sweep.
type cgroup string

func (c cgroup) create(memoryLimit int64) (*os.File, error) {
	err := os.MkdirAll(string(c), 0o755)
	if err == nil && memoryLimit > 0 {
		if err = c.set("memory.max", strconv.FormatInt(memoryLimit, 10)); err == nil {
			err = c.set("memory.oom.group", "1")
		}
	}
	if err != nil {
		return nil, err
	}
	return os.Open(string(c))
}

func (c cgroup) set(name, value string) error {
	return os.WriteFile(filepath.Join(string(c), name), []byte(value), 0o644)
}

func (c cgroup) ranOutOfMemory() bool {
	events, _ := os.ReadFile(filepath.Join(string(c), "memory.events"))
	return counter(events, "oom_kill") > 0
}

// kill does nothing before Linux 5.14.
func (c cgroup) kill() { _ = c.set("cgroup.kill", "1") }

func (c cgroup) remove() { _ = os.Remove(string(c)) }
