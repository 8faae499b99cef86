package emulator

import (
	"fmt"

	"github.com/shirou/gopsutil/v3/mem"

	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
)

// memoryUse follows how much state the running tasks of a history hold.
type memoryUse struct {
	states    map[scheduler.TaskID]int64
	now, peak int64
}

func (m *memoryUse) add(record scheduler.Record) {
	switch c := record.Change.(type) {
	case *scheduler.Submitted:
		if m.states == nil {
			m.states = map[scheduler.TaskID]int64{}
		}
		m.states[c.Task] = c.Spec.StateBytes
	case *scheduler.Assigned:
		m.now += m.states[c.Task]
		m.peak = max(m.peak, m.now)
	case *scheduler.Interrupted, *scheduler.Finished:
		m.now -= m.states[record.Task()]
	}
}

func checkMemory(need int64) error {
	host, err := mem.VirtualMemory()
	if err != nil {
		return err
	}
	if need > int64(host.Available) {
		return fmt.Errorf("the workers would hold %s at once and this host has %s free; lower --state", units.Size(need), units.Size(host.Available))
	}
	return nil
}
