package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/node"
)

// host is a machine with an agent, guards and processes.
type host struct {
	*world
	name scheduler.NodeID
	pool scheduler.PoolID
	rate float64 // of its clock

	boot      scheduler.Boot
	machine   *node.Machine // nil while no agent runs
	jobs      []*job
	wake      scheduler.Time
	deadline  scheduler.Time // the guards'
	processes []*process
	remains   []scheduler.RunID // runs that were arriving when the agent died
	stored    map[scheduler.GenerationID]time.Duration
}

type process struct {
	id             scheduler.RunID
	roster         *scheduler.Roster
	waits          bool // it is never frozen
	done           time.Duration
	since          scheduler.Time
	paused, frozen bool
	exit           *scheduler.Exit
	alarm          int
}

func (p *process) executing() bool { return !p.paused && !p.frozen && p.exit == nil }

func (h *host) clock() scheduler.Time { return scheduler.Time(float64(h.now) * h.rate) }

func (h *host) trueTime(clock scheduler.Time) scheduler.Time {
	return scheduler.Time(float64(clock)/h.rate) + 2
}

func (h *host) process(id scheduler.RunID) *process {
	for _, p := range h.processes {
		if p.id == id {
			return p
		}
	}
	return nil
}

func (h *host) mayRun(waits bool) bool { return waits || h.clock() < h.deadline }

// alter changes a process, accounts for its work, and checks that it has no rival.
func (h *host) alter(p *process, change func()) {
	if p.executing() {
		p.done += h.now.Sub(p.since)
		h.executed[p.id.Task] += h.now.Sub(p.since)
	}
	change()
	p.since = h.now
	p.alarm++
	if !p.executing() {
		return
	}
	for _, other := range h.hosts {
		for _, rival := range other.processes {
			h.require(rival == p || rival.id.Task != p.id.Task || !rival.executing(),
				"%s runs on %s while %s runs on %s", p.id, h.name, rival.id, other.name)
		}
	}
	h.checkAttempts(p)
	alarm := p.alarm
	h.after(max(h.work[p.id.Task]-p.done, 0), func() {
		if p.alarm == alarm {
			h.end(p, &scheduler.Exit{Ran: time.Hour})
		}
	})
}

func (h *host) end(p *process, exit *scheduler.Exit) {
	h.alter(p, func() { p.exit = exit })
	if h.machine != nil {
		h.machine.Ended(p.id, exit, "")
		h.poll()
	}
}

func (h *host) spawn(order scheduler.Order, done time.Duration) {
	p := &process{id: order.RunID, roster: order.Roster, waits: order.Spec.OnNodeLoss == scheduler.Wait, done: done, paused: true}
	h.processes = append(h.processes, p)
	h.alter(p, func() { p.paused = false })
}

func (h *host) kill(p *process) {
	h.alter(p, func() { p.paused = true })
	h.processes = slices.DeleteFunc(h.processes, func(other *process) bool { return other == p })
}

// guard passes a deadline to the guards, which wake a little late.
func (h *host) guard(deadline scheduler.Time) {
	h.deadline = deadline
	h.after(max(h.trueTime(deadline).Sub(h.now), 0)+h.upTo(50*time.Millisecond), func() {
		for _, p := range h.processes {
			if !h.mayRun(p.waits) && !h.unfenced {
				h.alter(p, func() { p.frozen = true })
			}
		}
	})
}

func (h *host) startAgent() {
	if h.machine != nil {
		return
	}
	h.boot.Life++
	adopted := slices.Clone(h.remains)
	for _, p := range h.processes {
		adopted = append(adopted, p.id)
	}
	self := scheduler.Report{Node: h.name, Pool: h.pool, Boot: h.boot, Host: scheduler.Host{Capacity: scheduler.Resources{Cores: 2}, Speed: 1}}
	h.machine, h.wake = node.New(self, adopted), 0
	for _, p := range h.processes {
		if p.exit != nil {
			h.machine.Ended(p.id, p.exit, "")
		}
	}
	for _, id := range h.remains {
		h.machine.Ended(id, nil, "its agent ended before it had the whole state")
	}
	h.remains = nil
	h.poll()
}

func (h *host) crashAgent() {
	for _, j := range h.jobs {
		if j.Op == node.Receive && h.process(j.Run) == nil {
			h.remains = append(h.remains, j.Run)
		}
	}
	h.machine, h.jobs = nil, nil
}

func (h *host) crash(withDisk bool) {
	h.crashAgent()
	for len(h.processes) > 0 {
		h.kill(h.processes[0])
	}
	if withDisk {
		h.boot = scheduler.Boot{Disk: fmt.Sprint(h.serial)}
		clear(h.stored)
		h.remains = nil
	}
}

func (h *host) obey(orders scheduler.Orders) {
	if h.machine == nil || !h.machine.Obey(orders) {
		return
	}
	for _, p := range h.processes {
		if p.frozen {
			h.machine.Frozen(p.id)
		}
	}
	h.poll()
}

func (h *host) poll() {
	effects := h.machine.Poll(h.clock())
	if effects.Lease != nil {
		h.guard(effects.Lease.Deadline)
	}
	for _, id := range effects.Abort {
		h.job(id).abort()
	}
	for _, j := range effects.Jobs {
		h.begin(j)
	}
	if report := effects.Report; report != nil {
		h.send(h.name, "", func() { h.server.hear(*report) })
	}
	if wake := h.trueTime(effects.Wake); h.wake <= h.now || wake < h.wake {
		h.wake = wake
		machine := h.machine
		h.after(max(wake.Sub(h.now), 1), func() {
			if h.machine == machine && h.wake == wake {
				h.poll()
			}
		})
	}
}
