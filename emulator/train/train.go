// Package train learns the model of the policy lspi from a workload.
package train

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"

	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy"
	"github.com/drover-sched/drover/scheduler/policy/assign"
)

// Course is what to train on. Each batch is so many tasks in a row, on idle own hosts.
type Course struct {
	Scenario  scenario.Scenario
	BatchSize int
	assign.Training
}

// Result is a model, and how it does on batches that were drawn after those it was trained on.
type Result struct {
	Model assign.Model `json:"model"`
	// Relative is the mean of its weighted completion time over that of eft.
	Relative float64 `json:"relative_to_eft"`
	Tested   int     `json:"batches_tested"`
	Better   int     `json:"batches_better_than_eft"`
}

const testBatches = 20

// Run trains and tests a model. Every error is the user's to fix.
func (c Course) Run(ctx context.Context) (Result, error) {
	source := &source{Course: c, random: rand.New(rand.NewPCG(c.Scenario.Seed, 0x7a19))}
	model, err := c.Train(func() (assign.Batch, error) { return source.next(ctx) }, source.random)
	result := Result{Model: model, Tested: testBatches}
	for i := 0; i < testBatches && err == nil; i++ {
		var b assign.Batch
		if b, err = source.next(ctx); err == nil {
			ratio := b.Cost(model.Assign(b)) / b.Cost(assign.Earliest(b))
			if result.Relative += ratio / testBatches; ratio < 1 {
				result.Better++
			}
		}
	}
	return result, err
}

type source struct {
	Course
	random *rand.Rand
	latest scenario.Experiment
}

// next draws from a seed of its own, which a comparison that counts up from a small seed will not meet.
func (s *source) next(ctx context.Context) (b assign.Batch, err error) {
	s.Scenario.Seed = s.random.Uint64()
	// Only a small generated workload is drawn afresh; a large one has enough batches in it.
	if s.latest.Tasks == nil || (s.Scenario.Workload.Trace == "" && len(s.latest.Tasks) < 1000*s.BatchSize) {
		if s.latest, err = s.Scenario.Resolve(); err != nil {
			return b, err
		}
	}
	e := s.latest
	e.Seed = s.Scenario.Seed
	var hosts []scheduler.Host
	for _, pool := range e.Pools {
		if !pool.Rented() {
			hosts = append(hosts, e.Hosts(pool)...)
		}
	}
	for _, host := range hosts {
		b.Machines = append(b.Machines, assign.Idle(host.Speed, host.Capacity.Cores))
	}
	first := s.random.IntN(max(len(e.Tasks)-s.BatchSize, 0) + 1)
	for i := 0; i < len(e.Tasks) && len(b.Tasks) < s.BatchSize; i++ {
		t := &e.Tasks[(first+i)%len(e.Tasks)]
		task := assign.Task{Length: cmp.Or(t.Estimate, t.Runtime).Seconds(), Weight: policy.Weight(t.Priority), Cores: t.Cores}
		for m, host := range hosts {
			if host.Capacity.Covers(t.Needs()) {
				task.Machines = append(task.Machines, m)
			}
		}
		if task.Machines != nil && task.Length > 0 {
			b.Tasks = append(b.Tasks, task)
		}
	}
	if len(b.Tasks) < 2 || len(hosts) < 2 {
		return b, errors.New("there is nothing to learn from fewer than two own hosts and two tasks that fit one; raise --private, or describe larger nodes in a scenario")
	}
	return b, ctx.Err()
}
