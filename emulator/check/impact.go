package check

import (
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// Impact is what a fault did to tasks, in real time.
type Impact struct {
	// Runs counts those that it ended, and Recovered those whose task ran again.
	Runs, Recovered int
	// Detect lasts until the scheduler first ended a run for it, and Recover until
	// the last of those tasks ran again.
	Detect, Recover time.Duration
	// Lost is the work that was done twice, and MostLost the largest task's part of it.
	Lost, MostLost time.Duration
}

// progress follows how much work a task has behind it.
type progress struct {
	node          scheduler.NodeID
	placed, since scheduler.Time
	running       bool
	worked        time.Duration
	saved         map[scheduler.GenerationID]time.Duration
	grant         scheduler.NodeID
	moved         bool
	struckBy      []int // for each run lost since it last ran, the fault to blame
}

func (p *progress) stop(at scheduler.Time) {
	if p.running {
		p.worked += max(at.Sub(p.since), 0)
	}
	p.running = false
}

// Impacts blames each lost run on the latest fault that struck it, its node or
// the whole cluster while it was there.
func Impacts(history []scheduler.Record, faults []Fault) []Impact {
	result := make([]Impact, len(faults))
	tasks := map[scheduler.TaskID]*progress{}
	resume := func(p *progress, at scheduler.Time, worked time.Duration) {
		lost := max(p.worked-worked, 0)
		for _, fault := range p.struckBy {
			hit := &result[fault]
			hit.Recovered++
			hit.Recover, hit.Lost, hit.MostLost = at.Sub(faults[fault].At), hit.Lost+lost, max(hit.MostLost, lost)
			lost = 0 // the later runs never started
		}
		p.worked, p.since, p.running, p.struckBy = worked, at, true, nil
	}
	for _, record := range history {
		id := record.Task()
		if tasks[id] == nil {
			tasks[id] = &progress{saved: map[scheduler.GenerationID]time.Duration{}}
		}
		p, at := tasks[id], record.At
		switch c := record.Change.(type) {
		case *scheduler.Assigned:
			p.node, p.placed, p.moved = lead(c.Place), at, false
		case *scheduler.MoveGranted:
			p.grant = lead(c.To)
		case *scheduler.MoveCommitted:
			p.stop(at)
			p.node, p.placed, p.moved = p.grant, at, true
		case *scheduler.CheckpointStored:
			p.saved[c.ID] = p.worked + at.Sub(p.since)
		case *scheduler.Reclaimed:
			resume(p, at, p.worked)
		case *scheduler.Started:
			switch {
			case c.From != nil:
				resume(p, at, p.saved[*c.From])
			case p.moved:
				resume(p, at, p.worked)
			default:
				resume(p, at, 0)
			}
		case *scheduler.Interrupted:
			if i := culprit(faults, id, p, at); i >= 0 && c.Cause != scheduler.WasParked {
				p.struckBy = append(p.struckBy, i)
				p.stop(faults[i].At)
				if result[i].Runs++; result[i].Runs == 1 {
					result[i].Detect = at.Sub(faults[i].At)
				}
			}
			p.stop(at)
		case *scheduler.Finished:
			delete(tasks, id)
		}
	}
	return result
}

func lead(place scheduler.Placement) scheduler.NodeID {
	if len(place) == 0 {
		return ""
	}
	return place.Lead()
}

func culprit(faults []Fault, task scheduler.TaskID, p *progress, now scheduler.Time) int {
	broad := -1
	for i, f := range slices.Backward(faults) {
		switch {
		case f.At > now || max(f.At, f.Until) < p.placed || f.Damages:
		case f.Task == task || f.Task == 0 && f.Node == p.node:
			return i
		case f.Task == 0 && f.Node == "":
			broad = max(broad, i)
		}
	}
	return broad
}
