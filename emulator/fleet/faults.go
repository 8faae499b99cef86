package fleet

import (
	"errors"
	"fmt"

	"github.com/drover-sched/drover/scheduler"
)

// ErrNoTarget is the cause when a machine has nothing that the fault could hit.
var ErrNoTarget = errors.New("it has none")

// RestartProgram kills the program if it runs, and starts it again on the same disk.
func (m *Machine) RestartProgram() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.off {
		return m.isDown(startProgram)
	}
	return m.launchProgram()
}

// KillProgram kills the agent or server alone. What it started runs on.
func (m *Machine) KillProgram() error { return m.do(killProgram, 0) }

// KillWorker kills the processes of one task, and leaves its guard and agent.
func (m *Machine) KillWorker(task scheduler.TaskID) error { return m.do(killWorker, task) }

// Freeze stops every process, as when a host is suspended.
func (m *Machine) Freeze() error { return m.do(freezeAll, 0) }

// Thaw continues the processes that Freeze stopped, and no others.
func (m *Machine) Thaw() error { return m.do(thawAll, 0) }

// GiveNotice tells a node's agent that its VM is about to be taken away.
func (m *Machine) GiveNotice() error { return m.do(giveNotice, 0) }

// DamageCheckpoint corrupts the newest generation of a task that the node holds.
func (m *Machine) DamageCheckpoint(task scheduler.TaskID) error { return m.do(damageCheckpoint, task) }

// FillDisk leaves a node's disk with no free space.
func (m *Machine) FillDisk() error { return m.resizeDisk(fillDisk) }

// FreeDisk undoes FillDisk.
func (m *Machine) FreeDisk() error { return m.resizeDisk(freeDisk) }

func (m *Machine) resizeDisk(how action) error {
	if !m.fleet.options.Needs.Disks || m.pool == "" {
		return fmt.Errorf("%s %s: it shares this host's disk", how, m.name)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.tell(order{Action: how, program: program{Dir: m.shell.disk}})
}

// Kill ends every process, as when a host loses power: on a fleet's own network,
// its peers hear nothing of it. Its provider lists a killed node until it is destroyed.
func (m *Machine) Kill() {
	m.mu.Lock()
	defer m.mu.Unlock()
	_ = m.powerOff() // a machine that does not answer has been destroyed
}

func (m *Machine) powerOff() error {
	m.off = true
	m.unplug()
	return m.tell(order{Action: killAll})
}

// Reboot says what a machine has lost when it comes back.
type Reboot struct {
	// WipeDisk is for nodes only.
	WipeDisk bool
	// NewAddress needs a fleet with its own network.
	NewAddress bool
}

// Restart kills the machine if it runs, and starts it again.
func (m *Machine) Restart(how Reboot) error {
	switch {
	case how.NewAddress && m.fleet.network == nil:
		return errNoNetwork
	case how.WipeDisk && m.pool == "":
		return fmt.Errorf("%s %s: it shares this host's disk", wipeDisk, m.name)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.powerOff(); err != nil {
		return err
	}
	if how.WipeDisk {
		if err := m.tell(order{Action: wipeDisk, program: program{Dir: m.shell.disk}}); err != nil {
			return err
		}
	}
	if how.NewAddress {
		m.ip = m.fleet.newAddress()
	}
	if err := m.plug(); err != nil {
		return err
	}
	m.off = false
	return m.launchProgram()
}

func (m *Machine) do(what action, task scheduler.TaskID) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.off {
		return m.isDown(what)
	}
	return m.tell(order{Action: what, program: program{Dir: m.shell.disk}, Task: task})
}
