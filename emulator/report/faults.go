package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/scheduler"
)

// impact is what a fault did to tasks, in real time.
type impact struct {
	runs, recovered int
	// detect lasts until the scheduler first ended a run for it, and recover until
	// the last of those tasks ran again.
	detect, recover, lost time.Duration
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
	struckBy      int // the fault that it has yet to recover from, or -1
}

func (p *progress) stop(at scheduler.Time) {
	if p.running {
		p.worked += max(at.Sub(p.since), 0)
	}
	p.running = false
}

// impacts blames each lost run on the latest fault that struck it, its node or
// the whole cluster while it was there.
func impacts(history []scheduler.Record, faults []check.Fault) []impact {
	result := make([]impact, len(faults))
	tasks := map[scheduler.TaskID]*progress{}
	resume := func(p *progress, at scheduler.Time, worked time.Duration) {
		if p.struckBy >= 0 {
			hit := &result[p.struckBy]
			hit.recovered++
			hit.recover, hit.lost = at.Sub(faults[p.struckBy].At), hit.lost+max(p.worked-worked, 0)
		}
		p.worked, p.since, p.running, p.struckBy = worked, at, true, -1
	}
	for _, record := range history {
		id := record.Task()
		if tasks[id] == nil {
			tasks[id] = &progress{struckBy: -1, saved: map[scheduler.GenerationID]time.Duration{}}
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
				p.struckBy = i
				p.stop(faults[i].At)
				if result[i].runs++; result[i].runs == 1 {
					result[i].detect = at.Sub(faults[i].At)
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

func culprit(faults []check.Fault, task scheduler.TaskID, p *progress, now scheduler.Time) int {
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

func target(f check.Fault) string {
	var parts []string
	if f.Task != 0 {
		parts = append(parts, fmt.Sprint("task ", f.Task))
	}
	parts = append(parts, string(f.Node), f.Detail)
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func faultTable(history []scheduler.Record, faults []check.Fault, options account.Options) *table {
	t := &table{Names: 2, Head: []string{"Fault", "Struck", "At", "Runs lost", "Time to detect", "Time to recover", "Work lost"}}
	for i, hit := range impacts(history, faults) {
		detect, recovery, lost := "–", "–", "–"
		if hit.runs > 0 {
			detect, recovery = duration(hit.detect.Seconds()), "did not run again"
		}
		if hit.runs > 0 && hit.recovered == hit.runs {
			recovery, lost = duration(hit.recover.Seconds()), duration(hit.lost.Seconds())
		}
		f := faults[i]
		t.add(f.Kind, target(f), duration(f.At.Sub(options.Origin).Seconds()*options.Speedup), count(hit.runs), detect, recovery, lost)
	}
	return t
}
