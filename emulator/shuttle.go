package emulator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/worker"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
)

const (
	// settleTime lets a worker reach its pace, and its last node free its memory.
	settleTime = 100 * time.Millisecond
	// slowestFill is the rate, in bytes per second, below which a worker counts as stuck.
	slowestFill = 5e6
	// farewellTime bounds the cancelling of a worker after a failure or an interrupt.
	farewellTime = 5 * time.Second
)

// sweep is a measurement under way.
type sweep struct {
	client   *client.Client
	program  string
	progress func(string)
	// foreign says that the cluster is a user's: its nodes have their own clocks,
	// and a task may start on any of them.
	foreign bool
	trips   []trip
}

// trip is the life of one worker.
type trip struct {
	workerTask
	condition Condition
	bareCopy  time.Duration
}

// shuttle moves a new worker between two nodes until it has had its moves.
func (s *sweep) shuttle(ctx context.Context, c Condition, between [2]scheduler.NodeID) (err error) {
	t := trip{condition: c}
	t.config = worker.Config{
		State: c.StateBytes, Hot: c.HotBytes, DirtyRate: c.DirtyRate, Moves: c.Moves, Seed: uint64(len(s.trips)),
		Touch: c.TouchBytes, Scattered: c.Scattered, Compressible: c.Compressible, Files: c.Files, CRIU: c.Mode == scheduler.CRIU,
	}
	if s.foreign {
		t.config.Moves++
	}
	spec := scheduler.Spec{Name: "measure", Command: workerCommand(s.program, t.config), Mode: c.Mode, StateBytes: c.StateBytes}
	if spec.Pools, err = s.poolsOf(ctx, between); err != nil {
		return err
	}
	if t.id, err = s.client.Submit(ctx, api.Submission{Spec: spec}); err != nil {
		return err
	}
	defer func() {
		if err != nil { // or the worker would step for ever
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTime)
			defer cancel()
			if _, failed := s.client.Cancel(ctx, t.id); failed != nil && s.foreign {
				err = fmt.Errorf("%s; the worker may run on, so use `drover cancel %d`", err.Error(), t.id)
			}
		}
	}()

	for {
		task, err := s.awaitWorker(ctx, &t)
		if err != nil {
			return err
		}
		if task.EndedAt != 0 {
			s.trips = append(s.trips, t)
			return nil
		}
		to := between[0]
		if task.Node == to {
			to = between[1]
		}
		s.progress(fmt.Sprintf("%s of state: move %d of %d", units.Size(c.StateBytes), task.Moves+1, t.config.Moves))
		if move, err := s.client.Move(ctx, t.id, to); err != nil {
			return err
		} else if move.Outcome != api.MoveCommitted {
			return fmt.Errorf("the move from %s to %s has failed: %s", move.From, move.To, move.Failure)
		}
	}
}

func (s *sweep) poolsOf(ctx context.Context, names [2]scheduler.NodeID) (pools []scheduler.PoolID, err error) {
	nodes, err := s.client.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		i := slices.IndexFunc(nodes, func(n api.Node) bool { return n.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("node %q %w; `drover nodes` lists the nodes", name, scheduler.ErrNotFound)
		}
		pools = append(pools, nodes[i].Pool)
	}
	return slices.Compact(pools), nil
}

// awaitWorker returns the task once it is stepping with moves to go, or has ended after them all.
func (s *sweep) awaitWorker(ctx context.Context, t *trip) (api.Task, error) {
	limit := patience + time.Duration(float64(t.config.State)/slowestFill*float64(time.Second))
	for began := time.Now(); ; {
		if err := pause.For(ctx, settleTime); err != nil {
			return api.Task{}, err
		}
		task, err := s.client.Status(ctx, t.id)
		if err == nil && (!t.output.Filled || task.EndedAt != 0) {
			err = t.read(ctx, s.client)
		}
		switch {
		case err != nil:
			return task, err
		case task.EndedAt != 0 && task.Moves < t.config.Moves:
			return task, fmt.Errorf("the worker, task %d, has ended as %s before its moves: %s", t.id, task.State, task.Why)
		case task.EndedAt != 0, task.State == "running" && t.output.Filled && task.Moves < t.config.Moves:
			return task, nil
		case time.Since(began) > limit:
			why, _ := s.client.Why(ctx, t.id) // the state alone is reason enough
			return task, fmt.Errorf("the worker, task %d, is still %s after %s: %s", t.id, task.State, limit.Round(time.Second), why.Why)
		}
	}
}

// figures returns the moves that count, and the worker's stall in the run that each ended.
func (t *trip) figures(history *account.Account) (moves []account.Move, stalls []float64) {
	uncounted := t.config.Moves - t.condition.Moves
	moves = slices.DeleteFunc(slices.Clone(history.Moves()), func(m account.Move) bool { return m.Task != t.id || m.Outcome != account.Committed })
	for _, run := range t.output.Runs {
		if run.Index >= uncounted && run.Index < t.config.Moves {
			stalls = append(stalls, milliseconds(run.Stall))
		}
	}
	return moves[min(uncounted, len(moves)):], stalls
}
