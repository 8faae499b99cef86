package emulator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/emulator/chaos"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/scheduler"
)

func (r *replay) due(i int) time.Time { return r.origin.Add(r.RealTime(r.Tasks[i].Submit)) }

// submit sends each task when it is due by the origin, so that lateness never
// adds up. Only one request is open at a time, which keeps the ids in order.
func (r *replay) submit(ctx, scripts context.Context) error {
	for i := range r.Tasks {
		if r.Tasks[i].Member.Follows() {
			continue
		}
		spec := r.Tasks[i].Spec(r.Speedup)
		spec.Command = r.command(i)
		if p := r.programs.byJob[r.Tasks[i].Job]; p != nil {
			spec = p.specFor(spec)
		}
		if err := pause.For(ctx, time.Until(r.due(i))); err != nil {
			return err
		}
		id, err := r.submitOnce(ctx, api.Submission{Spec: *spec, QueueAnyway: true})
		if err != nil {
			return fmt.Errorf("submit task %d of the workload: %w", i+1, err)
		}
		for rank, id := range tasksOf(id, spec) {
			r.ids = append(r.ids, id)
			r.direct(scripts, id, &r.Tasks[i+rank])
		}
	}
	return nil
}

// submitOnce adds a task exactly once, also where a server dies before it answers.
func (r *replay) submitOnce(ctx context.Context, submission api.Submission) (scheduler.TaskID, error) {
	submission.Spec.Retries = max(submission.Spec.Retries, chaos.Retries(r.Experiment))
	for uncertain := false; ; {
		began := time.Now()
		id, err := r.newestUnknown(ctx, uncertain)
		if id == 0 && err == nil {
			id, err = r.cluster.Submit(ctx, submission)
		}
		lost := errors.Is(err, client.ErrUncertain)
		if err != nil && !lost { // a task that the policy has rejected has an id all the same
			if rejected, _ := r.newestUnknown(ctx, true); rejected != 0 {
				return rejected, nil
			}
		}
		if uncertain = uncertain || lost; err == nil || (!lost && !r.inOutage(ctx, began)) {
			return id, err
		}
		if err := pause.For(ctx, pollEvery); err != nil {
			return 0, err
		}
	}
}

// newestUnknown returns the task that a submission without an answer has added, or 0.
func (r *replay) newestUnknown(ctx context.Context, uncertain bool) (scheduler.TaskID, error) {
	if !uncertain {
		return 0, nil
	}
	tasks, err := r.cluster.Tasks(ctx)
	if err != nil || len(tasks) <= len(r.ids) {
		return 0, err
	}
	newest := tasks[len(tasks)-1]
	return cmp.Or(newest.Array, newest.ID), nil
}
