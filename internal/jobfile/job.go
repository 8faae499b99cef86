// Package jobfile turns what a user writes, in a job file or as flags, into a
// submission. docs/job-files.md describes the keys.
package jobfile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/internal/yamlfile"
	"github.com/drover-sched/drover/scheduler"
)

// Job describes a task or an array. The flag of a field is its key with hyphens,
// unless a tag names another.
type Job struct {
	Name    string  `yaml:"name"`
	Command Command `yaml:"command"`
	Env     Pairs   `yaml:"env"`
	Cwd     string  `yaml:"cwd"`
	Inputs  List    `yaml:"inputs" flag:"input"`
	Exclude List    `yaml:"exclude"`
	Outputs List    `yaml:"outputs" flag:"output"`

	Cores  Number     `yaml:"cores"`
	Memory units.Size `yaml:"memory"`
	GPUs   Number     `yaml:"gpus"`
	Span   bool       `yaml:"span"`
	Labels Pairs      `yaml:"labels" flag:"label"`
	Pools  List       `yaml:"pools" flag:"pool"`

	Priority     Number         `yaml:"priority"`
	Time         units.Duration `yaml:"time"`
	Estimate     units.Duration `yaml:"estimate"`
	Application  string         `yaml:"application"`
	NotBefore    units.Duration `yaml:"not_before"`
	Deadline     units.Duration `yaml:"deadline"`
	Retries      Number         `yaml:"retries"`
	After        Numbers        `yaml:"after"`
	Transfer     units.Duration `yaml:"transfer"`
	Reward       float64        `yaml:"reward"`
	SuccessCodes Numbers        `yaml:"success_codes"`
	QueueAnyway  bool           `yaml:"queue_anyway"`

	Checkpoint      string         `yaml:"checkpoint"`
	Every           units.Duration `yaml:"every"`
	State           units.Size     `yaml:"state"`
	StopSignal      string         `yaml:"stop_signal"`
	Grace           units.Duration `yaml:"grace"`
	Resume          Command        `yaml:"resume"`
	CheckpointCodes Numbers        `yaml:"checkpoint_codes"`
	AtomicFiles     List           `yaml:"atomic_files" flag:"atomic-file"`
	OnNodeLoss      string         `yaml:"on_node_loss"`

	Gang     Number `yaml:"gang"`
	Coupling string `yaml:"coupling"`
	Spread   bool   `yaml:"spread"`

	Array       Indexes `yaml:"array"`
	EachLine    string  `yaml:"each_line"`
	MaxFailures Number  `yaml:"max_failures"`

	// folder is where a program named ./NAME is looked for.
	folder string
}

// New returns a job with nothing but its defaults.
func New() *Job { return &Job{Cores: 1} }

// Load reads a job file. Its relative paths start from the file's folder.
func Load(path string) (*Job, error) {
	job := New()
	if err := yamlfile.Load(path, job); err != nil {
		return nil, err
	}
	job.Anchor(filepath.Dir(path))
	return job, nil
}

// Anchor makes the job's relative paths start from a folder.
func (j *Job) Anchor(folder string) {
	j.folder = folder
	j.Cwd, j.EachLine = j.resolve(j.Cwd), j.resolve(j.EachLine)
	for i, input := range j.Inputs {
		j.Inputs[i] = j.resolve(input)
	}
}

// resolve does not clean a path, since one that ends in a dot means a folder's contents.
func (j *Job) resolve(path string) string {
	if path == "" || filepath.IsAbs(path) || j.folder == "" || j.folder == "." {
		return path
	}
	return j.folder + "/" + path
}

// Override takes from flags every field whose flag was given. Variables and labels
// are added to the job's own, and the rest replace them.
func (j *Job) Override(flags *Job, given func(flag string) bool) {
	env, labels := slices.Concat(j.Env, flags.Env), slices.Concat(j.Labels, flags.Labels)
	if given("array") || given("each-line") {
		j.Array, j.EachLine = nil, ""
	}
	for field, value := range reflect.ValueOf(flags).Elem().Fields() {
		if field.IsExported() && given(cmp.Or(field.Tag.Get("flag"), strings.ReplaceAll(field.Tag.Get("yaml"), "_", "-"))) {
			reflect.ValueOf(j).Elem().FieldByIndex(field.Index).Set(value)
		}
	}
	j.Env, j.Labels = env, labels
}

// runItem is the command of an array whose lines are themselves commands.
var runItem = Command{"sh", "-c", `eval "$DROVER_ITEM"`}

// Submission returns what the job asks for, checked and complete but for the
// digest of its inputs.
func (j *Job) Submission() (sub api.Submission, err error) {
	switch {
	case j.Cores < 1:
		return sub, fmt.Errorf("%d cores asked for; use at least 1", j.Cores)
	case j.Memory > 0 && j.Memory < 1<<20:
		return sub, fmt.Errorf("no program runs in %s of memory; give a unit, as in 4GiB", j.Memory)
	case j.Cwd != "" && len(j.Inputs) > 0:
		return sub, errors.New("a task that runs in a shared directory takes no inputs; drop one of the two")
	case j.Transfer > 0 && len(j.After) == 0:
		return sub, errors.New("a transfer is that of the results of earlier tasks; name them with --after")
	case slices.ContainsFunc(j.After, func(id int) bool { return id < 1 }):
		return sub, errors.New("a task's id is at least 1; `drover status` lists the tasks")
	}
	sub = api.Submission{QueueAnyway: j.QueueAnyway, Spec: scheduler.Spec{
		Name: j.Name, Command: j.Command, Outputs: j.Outputs,
		Needs: scheduler.Resources{Cores: int(j.Cores), Memory: int64(j.Memory), GPUs: int(j.GPUs)}, Span: j.Span,
		Priority: int(j.Priority), Reward: j.Reward, TimeLimit: j.Time.Std(), Estimate: j.Estimate.Std(), Retries: int(j.Retries), SuccessCodes: j.SuccessCodes,
		Application: j.Application, NotBefore: j.NotBefore.Std(), Deadline: j.Deadline.Std(),
		Mode: scheduler.Mode(j.Checkpoint), Every: j.Every.Std(), StateBytes: int64(j.State), StopSignal: j.StopSignal, Grace: j.Grace.Std(),
		ResumeCommand: j.Resume, CheckpointCodes: j.CheckpointCodes, AtomicFiles: j.AtomicFiles, OnNodeLoss: scheduler.Recovery(j.OnNodeLoss),
	}}
	spec := &sub.Spec
	if len(j.Command) == 0 && j.EachLine != "" {
		spec.Command = runItem
	}
	for _, pool := range j.Pools {
		spec.Pools = append(spec.Pools, scheduler.PoolID(pool))
	}
	for _, id := range j.After {
		spec.After = append(spec.After, scheduler.TaskID(id))
	}
	if j.Transfer > 0 {
		spec.Transfers = slices.Repeat([]time.Duration{j.Transfer.Std()}, len(spec.After))
	}
	if j.Cwd != "" {
		if spec.Cwd, err = filepath.Abs(j.Cwd); err != nil {
			return sub, err
		}
	}
	if spec.Env, err = j.Env.resolve(inherit); err != nil {
		return sub, err
	}
	if spec.Labels, err = j.Labels.resolve(bareLabel); err != nil {
		return sub, err
	}
	if spec.Gang, err = j.gangSpec(); err != nil {
		return sub, err
	}
	if sub.Array, err = j.arraySpec(); err != nil {
		return sub, err
	}
	err = sub.Complete()
	return sub, err
}

func inherit(name string) (string, error) {
	value, set := os.LookupEnv(name)
	if !set {
		return "", fmt.Errorf("the variable %q is not set here; export it, or give it a value as NAME=VALUE", name)
	}
	return value, nil
}

func bareLabel(name string) (string, error) {
	return "", fmt.Errorf("the label %q has no value; write NAME=VALUE", name)
}
