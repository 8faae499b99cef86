package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/drover-sched/drover/internal/jobfile"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
)

// assumedRuntime stands for that of a job whose group gives none, until it has run.
const assumedRuntime = units.Duration(time.Minute)

// Script is what only the emulator does with the tasks of a group.
type Script struct {
	// Job is the user's own program, in place of the built-in worker. Its times are real.
	Job *jobfile.Job `yaml:"job"`
	// CompareLines chooses the lines of the job's log that must be those of an unmoved
	// run. Without it they all must, unless the job names outputs.
	CompareLines *Pattern `yaml:"compare_lines"`
	// Moves are made one after another, beside those of the policy.
	Moves []Move `yaml:"moves"`
}

// Move is a scripted move. It has either At or Log.
type Move struct {
	// At counts from the task's first start.
	At *units.Duration `yaml:"at"`
	// Log matches a line after the one that the previous move waited for.
	Log *Pattern `yaml:"log"`
	// To names a node or a pool. Empty means any other node with room.
	To string `yaml:"to"`
}

// Pattern is a regular expression.
type Pattern struct{ *regexp.Regexp }

// UnmarshalText compiles a pattern.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	if p.Regexp, err = regexp.Compile(string(text)); err != nil {
		return fmt.Errorf("%w; put a backslash before a sign that stands for itself", err)
	}
	return nil
}

// anchorJobs makes the jobs' paths count from a folder.
func (g *Group) anchorJobs(folder string) {
	if g.Job != nil {
		g.Job.Anchor(folder)
	}
	for i := range g.Mix {
		g.Mix[i].anchorJobs(folder)
	}
}

func (g Group) validateScript() error {
	for i, move := range g.Moves {
		if (move.At == nil) == (move.Log == nil) {
			return fmt.Errorf("its move %d needs either a time or a line; write `at: 2s` or `log: PATTERN`", i+1)
		}
	}
	switch job := g.Job; {
	case job == nil && g.CompareLines != nil:
		return errors.New("compare_lines is for the log of a job; add one, or leave it out")
	case job == nil:
	case g.Cores.High > 0 || g.Memory.High > 0 || g.GPUs != 0 || g.Priority != 0 || g.Labels != nil || g.Pools != nil || g.Pinned:
		return errors.New("a job says for itself what it needs; move cores, memory, gpus, priority, labels and pools into it, and leave pinned out")
	case job.Array != nil || job.EachLine != "" || job.After != nil || job.Cwd != "":
		return errors.New("a scenario's job cannot have array, each_line, after or cwd; use the entry's count and submit, and the job's inputs")
	default:
		if _, err := g.withJob().Job.Submission(); err != nil {
			return fmt.Errorf("its job: %w", err)
		}
	}
	if len(g.Moves) > 0 && (g.Pinned || g.mode() == scheduler.None) {
		return errors.New("it has moves but takes no checkpoints; give its job `checkpoint: live`, `files` or `criu`, and do not pin it")
	}
	return nil
}

func (g *Group) mode() scheduler.Mode {
	switch {
	case g.Job != nil:
		return cmp.Or(scheduler.Mode(g.Job.Checkpoint), scheduler.None)
	case g.Pinned:
		return scheduler.None
	}
	return scheduler.Live
}

// withJob returns the group as its job describes it, so that the simulator places the same task.
func (g Group) withJob() Group {
	if g.Job == nil {
		return g
	}
	job := *g.Job
	job.Cores = cmp.Or(job.Cores, 1)
	g.Job, g.Cores, g.Memory, g.GPUs, g.Priority = &job, Exactly(Count(job.Cores)), Exactly(job.Memory), int(job.GPUs), int(job.Priority)
	if submission, err := job.Submission(); err == nil { // else validateScript refuses it
		g.Labels, g.Pools = submission.Spec.Labels, submission.Spec.Pools
	}
	g.State = cmp.Or(Exactly(job.State), g.State)
	g.OnNodeLoss = cmp.Or(scheduler.Recovery(job.OnNodeLoss), g.OnNodeLoss)
	if g.RuntimeFactor.Low == 0 {
		g.Runtime = cmp.Or(g.Runtime, Exactly(assumedRuntime))
	}
	return g
}

// offerCRIU lets every pool run the criu mode, if a job has it.
func (e *Experiment) offerCRIU() {
	for i := range e.Tasks {
		if e.Tasks[i].Mode == scheduler.CRIU {
			for p := range e.Pools {
				e.Pools[p].CRIU = true
			}
			return
		}
	}
}
