package emulator

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/emulator/rundir"
	"github.com/drover-sched/drover/emulator/worker"
	"github.com/drover-sched/drover/scheduler"
)

// maxFindings keeps a run in which everything failed from listing it all.
const maxFindings = 20

// Verdict says whether a run did right.
type Verdict struct {
	// WrongResults counts the tasks that did not succeed with the result of an unmoved run.
	WrongResults int `json:"wrong_results"`
	Violations   int `json:"violations"`
	// Outputs has an entry for each task of a user's own program.
	Outputs []Comparison `json:"outputs,omitempty"`
	// Findings words the first few wrong results and violations.
	Findings []string `json:"findings,omitempty"`

	// wrongOutputs words the wrong results of the tasks that succeeded.
	wrongOutputs []string
}

// Err returns nil if nothing was found.
func (v Verdict) Err() error {
	if len(v.Findings) == 0 {
		return nil
	}
	return fmt.Errorf("wrong results: %d, violations: %d; the first is that %s", v.WrongResults, v.Violations, v.Findings[0])
}

func (v *Verdict) findWrongOutput(finding string) {
	v.find(&v.WrongResults, finding)
	v.wrongOutputs = append(v.wrongOutputs, finding)
}

func (v *Verdict) find(count *int, finding string) {
	if *count++; len(v.Findings) < maxFindings {
		v.Findings = append(v.Findings, finding)
	}
}

// workerTask is a built-in worker that was submitted, and what it has printed.
type workerTask struct {
	id     scheduler.TaskID
	config worker.Config
	output worker.Output
	// compared takes the place of the last two, for a user's own program.
	compared *Comparison
}

func (t *workerTask) verify() error {
	switch {
	case t.compared == nil:
		return t.output.Verify(t.config)
	case t.compared.Same:
		return nil
	}
	return errors.New(t.compared.Difference)
}

func (t *workerTask) read(ctx context.Context, c *client.Client) error {
	log, err := readLog(ctx, c, t.id)
	t.output = worker.Parse(log)
	return err
}

func readLog(ctx context.Context, c *client.Client, id scheduler.TaskID) (string, error) {
	var log strings.Builder
	if err := c.Log(ctx, id, &log); err != nil {
		return "", fmt.Errorf("read the log of task %d: %w", id, err)
	}
	return log.String(), nil
}

// judge compares each result with an unmoved computation and runs the checker.
// The workers' own times join the run's evidence if they are by the server's clock.
func judge(ctx context.Context, run *rundir.Run, tasks []workerTask, oneClock bool) (verdict Verdict, err error) {
	ends := map[scheduler.TaskID]*scheduler.Finished{}
	for _, record := range run.History {
		if end, ok := record.Change.(*scheduler.Finished); ok {
			ends[end.Task] = end
		}
	}
	for _, task := range tasks {
		if err := ctx.Err(); err != nil {
			return verdict, err
		}
		if task.compared != nil {
			verdict.Outputs = append(verdict.Outputs, *task.compared)
		}
		if end := ends[task.id]; end == nil {
			verdict.find(&verdict.WrongResults, fmt.Sprintf("task %d has not ended", task.id))
		} else if end.Outcome == scheduler.Rejected {
			continue // it has no result, and the expectations say whether that may be
		} else if end.Outcome != scheduler.Succeeded {
			verdict.find(&verdict.WrongResults, fmt.Sprintf("task %d has ended as %s: %s", task.id, end.Outcome, end.Why))
		} else if err := task.verify(); err != nil {
			verdict.findWrongOutput(fmt.Sprintf("task %d is wrong: %v", task.id, err))
		}
	}
	run.WrongResults = verdict.WrongResults
	if oneClock {
		run.Stints = stints(run.Account, tasks)
	}
	for _, violation := range check.Run(run.Evidence).Violations {
		verdict.find(&verdict.Violations, violation.Detail)
	}
	return verdict, nil
}

// stints pairs the runs that each worker recorded with the nodes that the
// history gave it. A worker that has gone back to a checkpoint or to its start
// has forgotten runs, and is left out.
func stints(history *account.Account, tasks []workerTask) (all []check.Stint) {
	nodes := map[scheduler.TaskID][]scheduler.NodeID{}
	for _, run := range history.Runs() {
		if run.Start != account.Never {
			nodes[run.Task] = append(nodes[run.Task], run.Place.Lead())
		}
	}
	for _, task := range tasks {
		if len(task.output.Runs) != len(nodes[task.id]) {
			continue
		}
		for i, run := range task.output.Runs {
			all = append(all, check.Stint{Task: task.id, Node: nodes[task.id][i], First: scheduler.At(run.First), Last: scheduler.At(run.Last)})
		}
	}
	return all
}
