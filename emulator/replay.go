package emulator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/emulator/chaos"
	"github.com/drover-sched/drover/emulator/worker"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/scheduler"
)

// stormFactor is how much longer a run may stall while faults go on.
const stormFactor = 5

// errStalled ends a run that is still to be judged.
var errStalled = errors.New("the run has stalled")

// replay is an emulation under way.
type replay struct {
	*Emulation
	cluster  *cluster
	progress func(string)
	// origin is when the trace's time 0 falls.
	origin time.Time
	// ids holds the id of each task that has been acknowledged, in the trace's order.
	ids []scheduler.TaskID

	director director
	faults   *chaos.Injector
	// witness is where workers note their steps, by the nodes' path, if they do.
	witness string

	history []scheduler.Record
	next    uint64 // the position after history
	moves   int
	// open holds the unfinished tasks, each with how long it should run.
	open     map[scheduler.TaskID]time.Duration
	seen     int       // submissions in history
	advanced time.Time // when a task last came or ended
}

func (em *Emulation) worker(i int) worker.Config {
	task := &em.Tasks[i]
	return worker.Config{
		State: task.StateBytes, Hot: task.HotBytes, DirtyRate: task.DirtyRate,
		Duration: em.RealTime(task.Runtime), Seed: em.Seed<<32 + uint64(i), Progress: task.ReportsProgress,
	}
}

func workerCommand(program string, c worker.Config) []string {
	return append([]string{program, "worker"}, c.Args()...)
}

// run submits the workload, and returns when every task has ended.
func (r *replay) run(ctx context.Context) error {
	if err := r.programs.upload(ctx, r.cluster); err != nil {
		return err
	}
	r.origin = time.Now().Add(-r.RealTime(r.Tasks[0].Submit))
	r.open, r.advanced = map[scheduler.TaskID]time.Duration{}, time.Now()
	if err := r.armFaults(); err != nil {
		return err
	}
	stop, err := r.show(ctx)
	if err != nil {
		return err
	}
	defer stop()
	scripts, cut := context.WithCancel(ctx)
	defer cut()
	err = r.faults.During(ctx, r.origin, func(ctx context.Context) error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return r.submit(ctx, scripts) })
		group.Go(func() error { return r.watch(ctx) })
		return group.Wait()
	})
	if err == nil {
		r.director.running.Wait() // each script sees for itself that its task has ended
	}
	return err
}

func (r *replay) watch(ctx context.Context) error {
	length := r.RealTime(r.Span()).Round(time.Second)
	for {
		began := time.Now()
		if err := r.catchUp(ctx); err != nil && !r.inOutage(ctx, began) {
			return err
		}
		if r.seen == len(r.Tasks) && len(r.open) == 0 {
			return nil
		}
		if err := r.stalled(ctx); err != nil {
			return err
		}
		r.progress(fmt.Sprintf("%s of about %s: %d of %d tasks done, %d under way, %d moves",
			time.Since(r.due(0)).Round(time.Second), length, r.seen-len(r.open), len(r.Tasks), len(r.open), r.moves))
		if err := pause.For(ctx, 2*pollEvery); err != nil {
			return err
		}
	}
}

// catchUp reads the history that is new.
func (r *replay) catchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	records, next, err := r.cluster.History(ctx, r.next)
	if err != nil {
		return fmt.Errorf("read the server's history: %w", err)
	}
	r.history, r.next = append(r.history, records...), next
	for _, record := range records {
		switch c := record.Change.(type) {
		case *scheduler.Submitted:
			for _, id := range tasksOf(c.Task, c.Spec) {
				r.open[id], r.advanced = r.worker(r.seen).Duration, time.Now()
				r.seen++
			}
		case *scheduler.Finished:
			delete(r.open, c.Task)
			r.advanced = time.Now()
		case *scheduler.MoveCommitted:
			r.moves++
		}
	}
	return nil
}

// stalled returns the scheduler's own account of the oldest open task, once some
// task should long have ended. Moves and restarts are no progress, since they
// could go on for ever.
func (r *replay) stalled(ctx context.Context) error {
	quiet := time.Since(r.advanced)
	if quiet < patience || len(r.open) == 0 {
		return nil
	}
	longest := slices.Max(slices.Collect(maps.Values(r.open)))
	limit := patience + 2*longest + r.RealTime(r.Hold) + r.cluster.longestBoot()
	if quiet < limit || (time.Since(r.faults.CalmSince()) < limit && quiet < stormFactor*limit) {
		return nil
	}
	oldest, err := r.cluster.Why(ctx, slices.Min(slices.Collect(maps.Keys(r.open))))
	if err != nil {
		return err
	}
	return fmt.Errorf("%w: no task has ended for %s, and task %d is %s (%s)", errStalled, quiet.Round(time.Second), oldest.ID, oldest.State, oldest.Why)
}
