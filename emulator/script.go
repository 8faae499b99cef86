package emulator

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/scheduler"
)

var errEnded = errors.New("the task had ended")

// director makes the moves that a scenario scripts.
type director struct {
	running sync.WaitGroup

	mu     sync.Mutex
	asked  int
	missed map[scheduler.TaskID]string
}

// direct plays a task's script in the background, until the task or ctx ends.
func (r *replay) direct(ctx context.Context, id scheduler.TaskID, task *scenario.Task) {
	if len(task.Moves) == 0 {
		return
	}
	d := &r.director
	d.asked += len(task.Moves)
	d.running.Go(func() {
		if err := r.play(ctx, id, task); err != nil {
			d.mu.Lock()
			defer d.mu.Unlock()
			if d.missed == nil {
				d.missed = map[scheduler.TaskID]string{}
			}
			d.missed[id] = err.Error()
		}
	})
}

// misses waits for the scripts to end, and words those that were cut short.
func (d *director) misses() (all []string) {
	d.running.Wait()
	for _, id := range slices.Sorted(maps.Keys(d.missed)) {
		all = append(all, d.missed[id])
	}
	return all
}

func (r *replay) play(ctx context.Context, id scheduler.TaskID, task *scenario.Task) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(r.cluster.FollowLog(ctx, id, writer)) }()
	log := bufio.NewReader(reader)

	_, _ = r.awaitRunning(ctx, id) // if it never runs, its first move says so
	began := time.Now()
	for i, move := range task.Moves {
		var err error
		if move.Log != nil {
			err = awaitLine(log, move.Log)
		} else {
			err = r.awaitTime(ctx, id, began.Add(r.RealTime(move.At.Std())))
		}
		if err == nil {
			err = r.moveTo(ctx, id, move.To)
		}
		if err != nil {
			return fmt.Errorf("move %d of %s was not made: %w", i+1, task.Name, err)
		}
	}
	return nil
}

func awaitLine(log *bufio.Reader, pattern *scenario.Pattern) error {
	for {
		line, err := log.ReadString('\n')
		switch {
		case errors.Is(err, io.EOF):
			return fmt.Errorf("no line of its log matched %q", pattern)
		case err != nil, pattern.MatchString(strings.TrimSuffix(line, "\n")):
			return err
		}
	}
}

func (r *replay) awaitTime(ctx context.Context, id scheduler.TaskID, due time.Time) error {
	until, cancel := context.WithDeadline(ctx, due)
	defer cancel()
	if _, err := r.cluster.Wait(until, id); err == nil {
		return errEnded
	}
	return pause.For(ctx, time.Until(due))
}

func (r *replay) awaitRunning(ctx context.Context, id scheduler.TaskID) (api.Task, error) {
	for {
		task, err := r.cluster.Status(ctx, id) // a server may be down, and come back
		switch {
		case err == nil && task.EndedAt != 0:
			return task, errEnded
		case err == nil && task.State == "running":
			return task, nil
		}
		if err := pause.For(ctx, pollEvery/5); err != nil {
			return task, err
		}
	}
}

// moveTo asks for a move until one is granted. Only a fault excuses its withdrawal.
func (r *replay) moveTo(ctx context.Context, id scheduler.TaskID, to string) error {
	var obstacle error
	for {
		task, err := r.awaitRunning(ctx, id)
		if err != nil {
			return cmp.Or(obstacle, err)
		}
		began := time.Now()
		switch move, err := r.tryMove(ctx, task, to); {
		case err != nil:
			obstacle = err
		case move.Outcome == api.MoveCommitted:
			return nil
		default:
			if obstacle = fmt.Errorf("it was withdrawn, since %s", move.Failure); !r.inOutage(ctx, began) {
				return obstacle
			}
		}
		if err := pause.For(ctx, pollEvery); err != nil {
			return obstacle
		}
	}
}

func (r *replay) tryMove(ctx context.Context, task api.Task, to string) (move api.Move, err error) {
	nodes, err := r.cluster.Nodes(ctx)
	if err != nil {
		return move, err
	}
	// Beginning after the task's own node, one move after another goes round them all.
	after := slices.IndexFunc(nodes, func(n api.Node) bool { return n.Name == task.Node }) + 1
	err = fmt.Errorf("%s is no other node or pool that is ready and has room", to)
	if to == "" {
		err = errors.New("no other node was ready and had room")
	}
	for _, node := range slices.Concat(nodes[after:], nodes[:max(after-1, 0)]) {
		named := to == "" || to == string(node.Name) || to == string(node.Pool)
		if named && node.State == string(scheduler.Ready) && node.Free.Covers(task.Spec.Needs) {
			if move, err = r.cluster.Move(ctx, task.ID, node.Name); err == nil {
				break
			}
		}
	}
	return move, err
}
