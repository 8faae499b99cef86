package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Mode is how a task's state is captured.
type Mode string

// The checkpoint modes.
const (
	// None is never moved, and starts again if its node is lost.
	None Mode = "none"
	// Live is a program built on the checkpoint library.
	Live Mode = "live"
	// Files is a program that writes its own checkpoint files when told to stop.
	Files Mode = "files"
	// CRIU is any program, dumped and restored whole.
	CRIU Mode = "criu"
)

// Recovery is what happens to a task whose node is lost.
type Recovery string

// The recovery strategies.
const (
	// Resume continues elsewhere from the newest good checkpoint.
	Resume Recovery = "resume"
	// Restart begins again elsewhere.
	Restart Recovery = "restart"
	// Wait stays with the node. Such a task is never frozen.
	Wait Recovery = "wait"
)

// Limits on one submission.
const (
	MaxArraySize = 1_000_000
	// MaxSpecText bounds a task's command, environment and other text, all of
	// which travels in every order for it.
	MaxSpecText = 32 << 10
	MaxCores    = 1 << 20
	maxWindow   = 10 * 365 * 24 * time.Hour
)

// Spec is what a user asks for. It never holds the true runtime, and is not
// altered once submitted.
type Spec struct {
	Name    string            `json:"name,omitempty"`
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// Cwd is a directory on a shared file system to run in. Without it the task
	// gets a directory of its own, which moves with it.
	Cwd string `json:"cwd,omitempty"`
	// Inputs is the digest of the files that the directory starts with.
	Inputs string `json:"inputs,omitempty"`
	// Outputs are paths in the directory that must exist when the task succeeds.
	Outputs []string `json:"outputs,omitempty"`

	Needs Resources `json:"needs"`
	// Span lets the cores lie on several nodes of one pool.
	Span   bool              `json:"span,omitempty"`
	Gang   *GangSpec         `json:"gang,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	// Pools limits where the task may run; empty allows all.
	Pools []PoolID `json:"pools,omitempty"`

	// Priority puts a task before those with a lower one.
	Priority  int           `json:"priority,omitempty"`
	TimeLimit time.Duration `json:"time_limit_ns,omitempty"`
	Estimate  time.Duration `json:"estimate_ns,omitempty"`
	// NotBefore and Deadline count from the submission; 0 sets none.
	NotBefore time.Duration `json:"not_before_ns,omitempty"`
	Deadline  time.Duration `json:"deadline_ns,omitempty"`
	// Application is shared by tasks that take about as long as each other.
	Application string `json:"application,omitempty"`
	// InputBytes is the size of the inputs.
	InputBytes int64 `json:"input_bytes,omitempty"`
	// Route lists the clusters that have forwarded it, oldest first.
	Route []Hop `json:"route,omitempty"`
	// StateBytes is the expected size of the state that a move carries.
	StateBytes int64 `json:"state_bytes,omitempty"`
	Retries    int   `json:"retries,omitempty"`
	// After lists tasks and arrays that must succeed first.
	After []TaskID `json:"after,omitempty"`
	// Transfers says for each entry of After how long its results take to reach another node. It may be empty.
	Transfers []time.Duration `json:"transfers_ns,omitempty"`
	// Reward is what a second of the task is worth, to a policy that turns tasks away; 0 leaves that to the policy.
	Reward float64 `json:"reward,omitempty"`
	// SuccessCodes are the exit statuses that mean success; empty means 0.
	SuccessCodes []int `json:"success_codes,omitempty"`
	// CheckpointCodes are the exit statuses that mean "checkpointed, run me again".
	CheckpointCodes []int `json:"checkpoint_codes,omitempty"`

	Mode Mode `json:"mode"`
	// Every is the time between checkpoints; 0 lets drover choose.
	Every time.Duration `json:"every_ns,omitempty"`
	// StopSignal is a name such as "TERM".
	StopSignal string        `json:"stop_signal,omitempty"`
	Grace      time.Duration `json:"grace_ns,omitempty"`
	// ResumeCommand continues a files task; empty means Command.
	ResumeCommand []string `json:"resume_command,omitempty"`
	// AtomicFiles are checkpoint files that the program replaces by renaming, so
	// that they can be copied without stopping it.
	AtomicFiles []string `json:"atomic_files,omitempty"`
	OnNodeLoss  Recovery `json:"on_node_loss"`
}

// SetDefaults fills in what the user left out.
func (s *Spec) SetDefaults() {
	setDefault(&s.Needs.Cores, 1)
	setDefault(&s.Mode, None)
	setDefault(&s.StopSignal, "TERM")
	setDefault(&s.Grace, time.Minute)
	setDefault(&s.OnNodeLoss, Resume)
	if s.Gang != nil {
		setDefault(&s.Gang.Coupling, Tight)
	}
}

func setDefault[T comparable](field *T, value T) {
	var unset T
	if *field == unset {
		*field = value
	}
}

// Validate refuses a spec that the core cannot schedule.
func (s *Spec) Validate() error {
	switch {
	case !slices.Contains([]Mode{None, Live, Files, CRIU}, s.Mode):
		return fmt.Errorf("unknown checkpoint mode %q; use live, files, criu or none", s.Mode)
	case !slices.Contains([]Recovery{Resume, Restart, Wait}, s.OnNodeLoss):
		return fmt.Errorf("unknown on-node-loss strategy %q; use resume, restart or wait", s.OnNodeLoss)
	case s.Needs.Cores < 1 || s.Needs.Cores > MaxCores:
		return fmt.Errorf("%d cores asked for; use 1 to %d", s.Needs.Cores, MaxCores)
	case min(s.Needs.Memory, s.StateBytes, int64(s.Needs.GPUs), int64(s.Retries)) < 0:
		return errors.New("memory, state size, GPUs and retries cannot be negative")
	case min(s.TimeLimit, s.Estimate, s.Every, s.Grace) < 0:
		return errors.New("time limit, estimate, checkpoint interval and grace cannot be negative")
	case s.NotBefore < 0 || s.Deadline < 0 || max(s.NotBefore, s.Deadline) > maxWindow:
		return errors.New("an earliest start or deadline lies between now and ten years from now")
	case s.Deadline > 0 && s.Deadline <= s.NotBefore:
		return errors.New("the deadline does not follow the earliest start; both count from the submission")
	case len(s.Transfers) > 0 && len(s.Transfers) != len(s.After):
		return fmt.Errorf("%d transfer times are given for %d tasks that come first; give one for each", len(s.Transfers), len(s.After))
	case slices.ContainsFunc(s.Transfers, func(d time.Duration) bool { return d < 0 || d > maxWindow }):
		return errors.New("a transfer takes between no time and ten years")
	case !(s.Reward >= 0 && s.Reward <= 1e12):
		return fmt.Errorf("a reward of %g is out of range; use 0 to 1e12", s.Reward)
	case len(s.Route) > MaxHops:
		return fmt.Errorf("a task cannot be forwarded more than %d times", MaxHops)
	case s.Span && s.Needs.GPUs > 0:
		return errors.New("a task with GPUs cannot span nodes; make it fit one node")
	case s.Mode == None && s.Every > 0:
		return errors.New("a checkpoint interval needs a checkpoint mode; choose live, files or criu")
	case s.Mode != Files && len(s.CheckpointCodes)+len(s.ResumeCommand)+len(s.AtomicFiles) > 0:
		return errors.New("a resume command, checkpoint exit statuses and atomic files need the checkpoint mode files")
	case s.Cwd != "" && s.Inputs != "":
		return errors.New("a task that runs in a shared directory takes no inputs; drop one of the two")
	case slices.ContainsFunc(s.CheckpointCodes, s.IsSuccess):
		return errors.New("one exit status cannot mean both success and checkpointed")
	}
	return cmp.Or(s.validateGang(), s.validateText())
}

func (s *Spec) validateText() error {
	text := slices.Concat([]string{s.Name, s.Application, s.Cwd}, s.Command, s.ResumeCommand, s.Outputs, s.AtomicFiles)
	for _, pairs := range []map[string]string{s.Env, s.Labels} {
		for key, value := range pairs {
			if key == "" || strings.Contains(key, "=") {
				return fmt.Errorf("%q cannot name a variable or label; write NAME=VALUE", key)
			}
			text = append(text, key, value)
		}
	}
	all := strings.Join(text, " ")
	if len(all) > MaxSpecText {
		return fmt.Errorf("the command and environment take %d bytes and the limit is %d; pass long text as an input file", len(all), MaxSpecText)
	}
	if strings.ContainsRune(all, 0) {
		return errors.New("the command or environment holds a NUL byte; pass binary data as an input file")
	}
	return nil
}

// IsSuccess reports whether an exit status means that the task succeeded.
func (s *Spec) IsSuccess(code int) bool {
	if len(s.SuccessCodes) == 0 {
		return code == 0
	}
	return slices.Contains(s.SuccessCodes, code)
}

// CoresIn returns how many of the task's cores fit in some room of one node.
func (t *Task) CoresIn(room Resources) int { return t.Spec.part(t.Needs(), room).Cores }

// Allows reports whether the task may run in a pool.
func (s *Spec) Allows(pool PoolID) bool {
	return len(s.Pools) == 0 || slices.Contains(s.Pools, pool)
}

// Member is what tells one task of an array from its siblings.
type Member struct {
	Index int `json:"index"`
	// Item is the task's line, if the array was made from a file.
	Item string `json:"item,omitempty"`
}

// ArraySpec turns one Spec into many tasks.
type ArraySpec struct {
	Members []Member `json:"members"`
	// MaxFailures cancels the rest once this many have failed; 0 never does.
	MaxFailures int `json:"max_failures,omitempty"`
}

// Validate refuses an empty or oversized array.
func (a *ArraySpec) Validate() error {
	if n := len(a.Members); n == 0 || n > MaxArraySize {
		return fmt.Errorf("the array has %d tasks; use 1 to %d", n, MaxArraySize)
	}
	if a.MaxFailures < 0 {
		return errors.New("the limit on failures cannot be negative")
	}
	for _, m := range a.Members {
		if len(m.Item) > MaxSpecText || strings.ContainsRune(m.Item, 0) {
			return fmt.Errorf("line %d of the array is not a line of text of at most %d bytes", m.Index, MaxSpecText)
		}
	}
	return nil
}
