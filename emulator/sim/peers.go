package sim

import (
	"context"
	"slices"
	"time"

	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/scheduler"
)

const advertiseEvery = 30 * time.Second

// federation runs a simulation for each peer cluster on one clock, and carries
// advertisements and tasks between them in no time.
type federation struct {
	peers    scenario.Peers
	names    []string
	clusters map[string]*simulation

	now, lastChange scheduler.Time
	forwards        int
	// A task's own cluster knows nothing of its wait elsewhere, so these are kept here.
	started                   int
	wait, maxWait, turnaround time.Duration
	lastOutcome               scheduler.Time
}

func runPeers(ctx context.Context, e scenario.Experiment, delays *delay.Model) (Result, error) {
	f := &federation{peers: e.Peers, names: e.Peers.Clusters(), clusters: map[string]*simulation{}}
	for _, name := range f.names {
		own := e
		own.Tasks = slices.DeleteFunc(slices.Clone(e.Tasks), func(t scenario.Task) bool { return t.Cluster != name })
		s, err := newSimulation(own, e.SummaryOptions(), delays, func(record scheduler.Record) { f.observe(name, record.Change) })
		if err != nil {
			return Result{}, err
		}
		defer s.close()
		f.clusters[name] = s
	}
	for advertiseAt := f.now; ctx.Err() == nil; {
		f.settle()
		if f.now == advertiseAt {
			f.advertise()
			advertiseAt = advertiseAt.Add(advertiseEvery)
		}
		// News of room takes a round for each hop.
		next, busy := advertiseAt, f.now.Sub(f.lastChange) <= scheduler.MaxHops*advertiseEvery
		for _, s := range f.clusters {
			if at, pending := s.next(); pending {
				next, busy = min(next, at), true
			}
		}
		if !busy {
			return f.result(e), nil
		}
		if f.now = next; f.now > scheduler.Time(horizon) {
			return Result{}, ErrEndless
		}
		for _, s := range f.clusters {
			s.advance(f.now)
		}
	}
	return Result{}, ctx.Err()
}

// settle steps the clusters until none has been handed anything more.
func (f *federation) settle() {
	for again := true; again; {
		again = false
		for _, name := range f.names {
			s := f.clusters[name]
			if wake := s.core.Wake(); len(s.outbox.events) > 0 || (wake != 0 && wake <= f.now) {
				s.step()
				again = true
			}
		}
	}
}

func (f *federation) advertise() {
	var asked []*scheduler.Advertise
	for _, name := range f.names {
		for _, peer := range f.peers[name] {
			asked = append(asked, &scheduler.Advertise{To: scheduler.ClusterID(name)})
			f.clusters[peer].outbox.add(asked[len(asked)-1])
		}
	}
	f.settle()
	for _, name := range f.names {
		for _, peer := range f.peers[name] {
			f.clusters[name].outbox.add(&scheduler.Advertised{Neighbour: scheduler.Neighbour{Name: peer, Cluster: scheduler.ClusterID(peer), Rooms: asked[0].Rooms}})
			asked = asked[1:]
		}
	}
	f.settle()
}

func (f *federation) observe(name string, change scheduler.Change) {
	s := f.clusters[name]
	f.lastChange = f.now
	switch c := change.(type) {
	case *scheduler.Forwarded:
		j, to := s.job(c.Task), f.clusters[c.Peer]
		spec, _ := j.core.Abroad(scheduler.ClusterID(name))
		to.jobs = append(to.jobs, &job{Task: j.Task, life: j.life, expected: j.expected})
		to.outbox.add(&scheduler.Submit{Spec: spec})
		s.jobs[c.Task-1] = nil
		f.forwards++
	case *scheduler.Started:
		if c.Epoch == 1 {
			wait := f.now.Sub(scheduler.Time(s.job(c.Task).Submit))
			f.started, f.wait, f.maxWait = f.started+1, f.wait+wait, max(f.maxWait, wait)
		}
	case *scheduler.Finished:
		if f.lastOutcome = f.now; c.Outcome == scheduler.Succeeded {
			f.turnaround += f.now.Sub(scheduler.Time(s.job(c.Task).Submit))
		}
	}
}

// result adds the clusters up.
func (f *federation) result(e scenario.Experiment) Result {
	all := Result{Rows: e.Rows, Dropped: e.Dropped, Unplaceable: map[string]int{}, Rejected: map[string]int{}, Forwards: f.forwards}
	for _, name := range f.names {
		one := f.clusters[name].result()
		all.Delays = one.Delays
		all.Add(one.Summary)
		all.MeanLate += f.clusters[name].late
		for why, count := range one.Unplaceable {
			all.Unplaceable[why] += count
		}
		for why, count := range one.Rejected {
			all.Rejected[why] += count
		}
	}
	completed := float64(max(all.Completed, 1))
	all.Tasks, all.Unfinished = all.Tasks-f.forwards, all.Unfinished-f.forwards
	all.MeanLate, all.MeanTurnaround = all.MeanLate/completed, f.turnaround.Seconds()/completed
	all.MeanWait, all.MaxWait = f.wait.Seconds()/float64(max(f.started, 1)), f.maxWait.Seconds()
	all.Makespan = max(f.lastOutcome.Sub(scheduler.Time(e.Tasks[0].Submit)).Seconds(), 0)
	return all
}
