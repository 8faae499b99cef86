package compare

import (
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// leaseTimes is how VMs were used until the last task ended. A lease runs from the
// request until the VM is given up, and includes its boot and any downtime.
type leaseTimes struct {
	length, leased, ready time.Duration
	leases                int
}

func (r *Run) leaseTimes() (times leaseTimes) {
	var end scheduler.Time
	for _, record := range r.History {
		if _, finished := record.Change.(*scheduler.Finished); finished {
			end = record.At
		}
	}
	leased, ready := spells{}, spells{}
	for _, record := range r.History {
		if record.At > end {
			break
		}
		switch c := record.Change.(type) {
		case *scheduler.VMRequested:
			leased[c.Node] = record.At
			times.leases++
		case *scheduler.NodeJoined:
			if _, isVM := leased[c.Node]; isVM {
				ready[c.Node] = record.At
			}
		case *scheduler.NodeLost:
			times.ready += ready.end(c.Node, record.At)
		case *scheduler.VMDismissed:
			times.ready += ready.end(c.Node, record.At)
			times.leased += leased.end(c.Node, record.At)
		}
	}
	for id := range leased {
		times.ready += ready.end(id, end)
		times.leased += leased.end(id, end)
	}
	times.length = end.Sub(0)
	return times
}

// spells holds since when each node has been in some state.
type spells map[scheduler.NodeID]scheduler.Time

func (s spells) end(id scheduler.NodeID, at scheduler.Time) time.Duration {
	since, open := s[id]
	if !open {
		return 0
	}
	delete(s, id)
	return at.Sub(since)
}

// cscu is 0 unless the rented pools have a limit.
func cscu(r *Run) float64 {
	times, limit := r.leaseTimes(), 0
	for _, pool := range r.Experiment.Pools {
		if pool.Rented() {
			limit += pool.Max
		}
	}
	if limit == 0 || times.length == 0 {
		return 0
	}
	return times.ready.Seconds() / times.length.Seconds() / float64(limit)
}

func vmlt(r *Run) float64 {
	times := r.leaseTimes()
	return times.leased.Seconds() / float64(max(times.leases, 1))
}

// mjwt counts a gang once, by its first member.
func mjwt(r *Run) float64 {
	arrivals, total, jobs := map[scheduler.TaskID]scheduler.Time{}, 0.0, 0
	for _, record := range r.History {
		switch c := record.Change.(type) {
		case *scheduler.Submitted:
			if c.Spec.Gang != nil {
				arrivals[c.Task+1] = record.At
			} else {
				arrivals[c.Task] = record.At
			}
		case *scheduler.Started:
			if arrival, waiting := arrivals[c.Task]; waiting {
				total, jobs = total+record.At.Sub(arrival).Seconds(), jobs+1
				delete(arrivals, c.Task)
			}
		}
	}
	return total / float64(max(jobs, 1))
}

// overhead suits tasks that run one after the other on one node of speed 1.
func overhead(r *Run) float64 {
	work := 0.0
	for i := range r.Experiment.Tasks {
		work += r.Experiment.Tasks[i].Runtime.Seconds()
	}
	return 100 * (r.Makespan/work - 1)
}
