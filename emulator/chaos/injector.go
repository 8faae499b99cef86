// Package chaos strikes an emulated cluster with a scenario's faults, keeps the
// record of what it did, and judges the run by the scenario's expectations.
package chaos

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/emulator/fleet"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/scheduler"
)

// Cluster is what faults are done to.
type Cluster struct {
	Client  *client.Client
	Fleet   *fleet.Fleet
	Servers []Server
}

// Server is one of a cluster's servers.
type Server struct {
	Name string
	*fleet.Machine
	// Leads asks it whether it is the leader.
	Leads func(context.Context) bool
}

// Injector carries out the faults of one run.
type Injector struct {
	Cluster
	experiment scenario.Experiment
	undoing    sync.WaitGroup
	abort      func(error)

	// striking lets one strike at a time choose its victim and hit it.
	striking sync.Mutex

	mu    sync.Mutex
	state *scheduler.State
	// grants holds each task's latest, and news is closed when the state changes.
	grants map[scheduler.TaskID]*scheduler.MoveGranted
	news   chan struct{}
	// out holds the machines that are dead or frozen, and full those without room on disk.
	out, full map[string]bool
	faults    []check.Fault
	struck    []int   // by entry
	missed    []error // by entry, the latest
	active    int
	calmSince time.Time
}

// New returns the injector of an experiment's faults, of which there may be none.
func New(e scenario.Experiment, c Cluster) *Injector {
	return &Injector{
		Cluster: c, experiment: e, state: scheduler.NewState(), grants: map[scheduler.TaskID]*scheduler.MoveGranted{}, news: make(chan struct{}),
		out: map[string]bool{}, full: map[string]bool{}, struck: make([]int, len(e.Faults)), missed: make([]error, len(e.Faults)),
	}
}

// Needs returns what a fleet must be able to do for an experiment's faults.
func Needs(e scenario.Experiment) fleet.Needs {
	return fleet.Needs{Network: e.MayStrike(scenario.Partition, scenario.SlowLink), Disks: e.MayStrike(scenario.FullDisk)}
}

// During strikes for as long as work runs, with the trace's time 0 at origin. It
// then undoes the faults that have not ended yet.
func (in *Injector) During(ctx context.Context, origin time.Time, work func(context.Context) error) error {
	if len(in.experiment.Faults) == 0 {
		return work(ctx)
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	in.abort = abort
	storm, calm := context.WithCancel(ctx)
	defer calm()
	var parts sync.WaitGroup
	if err := in.servePhases(storm, &parts); err != nil {
		return err
	}
	parts.Go(func() { in.follow(storm) })
	parts.Go(func() { in.keepSchedule(storm, origin) })
	err := work(ctx)
	calm()
	parts.Wait()
	in.undoing.Wait()
	return cmp.Or(context.Cause(ctx), err)
}

// follow keeps the state from which victims are chosen, even while no server answers.
func (in *Injector) follow(ctx context.Context) {
	err := in.Client.FollowHistory(ctx, 0, func(records []scheduler.Record) error {
		in.mu.Lock()
		defer in.mu.Unlock()
		for _, record := range records {
			in.state.Apply(record)
			if grant, ok := record.Change.(*scheduler.MoveGranted); ok {
				in.grants[grant.Task] = grant
			}
		}
		close(in.news)
		in.news = make(chan struct{})
		return nil
	})
	if ctx.Err() == nil {
		in.abort(fmt.Errorf("follow the server's history: %w", err))
	}
}

// await reports whether something came to hold of the state before ctx ended.
func (in *Injector) await(ctx context.Context, holds func() bool) bool {
	for {
		in.mu.Lock()
		held, news := holds(), in.news
		in.mu.Unlock()
		if held {
			return true
		}
		select {
		case <-news:
		case <-ctx.Done():
			return false
		}
	}
}

func (in *Injector) keepSchedule(ctx context.Context, origin time.Time) {
	if !in.await(ctx, func() bool { return in.state.NodeCount() > 0 }) {
		return
	}
	for s := range in.experiment.Schedule() {
		if pause.For(ctx, time.Until(origin.Add(in.experiment.RealTime(s.Time)))) != nil {
			return
		}
		in.strike(ctx, s, cast{})
	}
}

// strike returns once the fault has taken effect, and reports whether it has.
func (in *Injector) strike(ctx context.Context, s scenario.Strike, roles cast) bool {
	in.striking.Lock()
	defer in.striking.Unlock()
	blows, err := in.aim(ctx, s, roles)
	landed := false
	for _, b := range blows {
		if failure := in.land(ctx, b); failure != nil {
			err = failure
		} else {
			landed = true
		}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if landed {
		in.struck[s.Entry]++
	} else {
		in.missed[s.Entry] = err
	}
	return landed
}

// land deals a blow, records it, and sees to its end.
func (in *Injector) land(ctx context.Context, b *blow) error {
	b.At = scheduler.At(time.Now())
	if err := b.hit(); err != nil {
		return err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	index := len(in.faults)
	in.faults, in.calmSince = append(in.faults, b.Fault), time.Now()
	if b.marks != nil {
		b.marks[b.machine] = true
	}
	if b.undo == nil {
		return nil
	}
	in.active++
	in.undoing.Go(func() {
		_ = pause.For(ctx, b.lasts)
		err := b.undo()
		if err != nil && !in.mayBeGone(b) {
			in.abort(fmt.Errorf("end the fault %s: %w", b.Kind, err))
		}
		in.mu.Lock()
		defer in.mu.Unlock()
		delete(b.marks, b.machine)
		in.active--
		in.faults[index].Until, in.calmSince = scheduler.At(time.Now()), time.Now()
	})
	return nil
}

// mayBeGone reports whether a blow's victim is a VM, which its pool can release at any time.
func (in *Injector) mayBeGone(b *blow) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	n := in.state.Node(b.Node)
	return b.Node != "" && (n == nil || n.Leased)
}

// List returns the faults so far, in order of time.
func (in *Injector) List() []check.Fault {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.faults)
}

// CalmSince returns when the last fault ended, which is now while one lasts.
func (in *Injector) CalmSince() time.Time {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.active > 0 {
		return time.Now()
	}
	return in.calmSince
}

// Misses words the entries of the scenario's faults that were bound to strike and did not.
func (in *Injector) Misses() (misses []string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for i, f := range in.experiment.Faults {
		if in.struck[i] > 0 || f.Every > 0 || f.Trace != "" {
			continue
		}
		why := "the run had ended by then"
		if in.missed[i] != nil {
			why = in.missed[i].Error()
		} else if f.During != "" {
			why = fmt.Sprintf("no task came to %s often enough", f.During)
		}
		misses = append(misses, fmt.Sprintf("entry %d of the faults, %s, never struck: %s", i+1, f.Kind, why))
	}
	return misses
}
