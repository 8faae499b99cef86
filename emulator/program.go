package emulator

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/internal/jobfile"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/scheduler"
)

// program is a user's job, ready to submit.
type program struct {
	name   string
	spec   scheduler.Spec
	inputs *client.Inputs
	lines  *scenario.Pattern
	// unmoved is what it gives when it is left alone, and runtime how long that takes.
	unmoved output
	runtime time.Duration
}

// programs holds one for each job of a scenario, in the order of their first tasks.
type programs struct {
	all   []*program
	byJob map[*jobfile.Job]*program
}

// readPrograms checks the tasks' jobs and reads their inputs.
func readPrograms(ctx context.Context, tasks []scenario.Task) (programs, error) {
	found := programs{byJob: map[*jobfile.Job]*program{}}
	for i := range tasks {
		task := &tasks[i]
		if task.Job == nil || found.byJob[task.Job] != nil {
			continue
		}
		submission, inputs, err := task.Job.Prepare(ctx)
		if err != nil {
			return found, fmt.Errorf("the job of %s: %w", task.Name, err)
		}
		p := &program{name: task.Name, spec: submission.Spec, inputs: inputs, lines: task.CompareLines}
		found.all, found.byJob[task.Job] = append(found.all, p), p
	}
	return found, nil
}

// specFor returns the job as a task that the scenario would otherwise submit as plain.
func (p *program) specFor(plain *scheduler.Spec) *scheduler.Spec {
	spec := p.spec
	spec.Name, spec.OnNodeLoss, spec.Every = plain.Name, plain.OnNodeLoss, cmp.Or(spec.Every, plain.Every)
	spec.After, spec.Transfers, spec.Reward = plain.After, plain.Transfers, cmp.Or(spec.Reward, plain.Reward)
	return &spec
}

func (ps programs) upload(ctx context.Context, c *cluster) error {
	for _, p := range ps.all {
		if p.inputs != nil {
			if err := c.Upload(ctx, p.inputs); err != nil {
				return fmt.Errorf("upload the inputs of %s: %w", p.name, err)
			}
		}
	}
	return nil
}

// runUnmoved runs each program once on a cluster of one node, with no move,
// checkpoint or fault. The tasks then take their runtimes from that.
func (em *Emulation) runUnmoved(ctx context.Context, setting Setting) error {
	if len(em.programs.all) == 0 {
		return nil
	}
	node := config.Pool{Name: scheduler.Private, Min: 1, Max: 1}
	for _, p := range em.programs.all {
		node.Cores = max(node.Cores, p.spec.Needs.Cores)
	}
	server := config.Default()
	server.Policy, server.Pools = "fcfs", []config.Pool{node}
	setting.trial, setting.Watcher = scenario.Experiment{Image: em.Image}, nil
	err := setting.withCluster(ctx, server, nil, func(ctx context.Context, c *cluster) error {
		if err := em.programs.upload(ctx, c); err != nil {
			return err
		}
		for _, p := range em.programs.all {
			if err := p.runUnmoved(ctx, c, setting.Progress); err != nil {
				return fmt.Errorf("the unmoved run of %s: %w", p.name, err)
			}
		}
		return nil
	})
	for i := range em.Tasks {
		if p := em.programs.byJob[em.Tasks[i].Job]; p != nil {
			em.Tasks[i].Runtime = max(time.Duration(float64(p.runtime)*em.Speedup), 1)
		}
	}
	return err
}

func (p *program) runUnmoved(ctx context.Context, c *cluster, progress func(string)) error {
	spec := scheduler.Spec{
		Name: p.name, Command: p.spec.Command, ResumeCommand: p.spec.ResumeCommand, Env: p.spec.Env, Inputs: p.spec.Inputs, Outputs: p.spec.Outputs,
		Needs: scheduler.Resources{Cores: p.spec.Needs.Cores}, TimeLimit: p.spec.TimeLimit, SuccessCodes: p.spec.SuccessCodes,
	}
	if len(p.spec.CheckpointCodes) > 0 { // it stops of its own accord, and must be run again
		spec.Mode, spec.CheckpointCodes, spec.Every = p.spec.Mode, p.spec.CheckpointCodes, neverSaved
	} else {
		spec.ResumeCommand = nil
	}
	id, err := c.Submit(ctx, api.Submission{Spec: spec})
	var task api.Task
	for began := time.Now(); err == nil && task.EndedAt == 0; {
		progress(fmt.Sprintf("running %s unmoved, %s so far", p.name, time.Since(began).Round(time.Second)))
		if err = pause.For(ctx, pollEvery); err == nil {
			task, err = c.Status(ctx, id)
		}
	}
	if err != nil {
		return err
	}
	if p.runtime = task.Worked; task.State != string(scheduler.Succeeded) {
		return fmt.Errorf("it has ended as %s (%s), and %s", task.State, task.Why, lastWords(ctx, c, id))
	}
	if p.unmoved, err = p.read(ctx, c, id); err == nil && len(p.unmoved.lines)+len(p.unmoved.files) == 0 {
		return errNothingToCompare
	}
	return err
}

// neverSaved is a time between checkpoints that no run reaches.
const neverSaved = 365 * 24 * time.Hour
