package agent

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/agent/guard"
	"github.com/drover-sched/drover/checkpoint/control"
	"github.com/drover-sched/drover/scheduler"
)

// markVariable tells a run's processes from all others on the host.
const markVariable = "DROVER_RUN"

// logPatience is how long a full disk may hold up a task's output before the task fails.
const logPatience = time.Minute

// ParseSignal returns the signal with a name such as "TERM" or "SIGUSR1".
func ParseSignal(name string) (syscall.Signal, error) {
	sig := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(name), "SIG"))
	if sig == 0 {
		return 0, fmt.Errorf("unknown stop signal %q; use a name such as TERM, INT or USR1", name)
	}
	return sig, nil
}

// traces returns the part of a guard's task by which its processes can be found.
func (r *Run) traces() *guard.Task {
	task := &guard.Task{Home: r.home, Mark: markVariable + "=" + r.mark()}
	if r.agent.cgroup != "" {
		task.Cgroup = filepath.Join(r.agent.cgroup, "run-"+r.mark())
	}
	return task
}

func (r *Run) mark() string { return r.ID().String() + "-" + r.agent.identity.Disk }

// command returns the task that starts the run, or continues it from a checkpoint.
// Its earlier processes on this node have used ran of the time limit.
func (r *Run) command(resumed bool, ran time.Duration) *guard.Task {
	spec := r.order.Spec
	task := r.traces()
	task.Argv, task.Env, task.Dir = spec.Command, r.environment(resumed), r.Dir()
	if resumed && len(spec.ResumeCommand) > 0 {
		task.Argv = spec.ResumeCommand
	}
	task.StopSignal, task.Grace = r.stopSignal(), spec.Grace
	task.Ran, task.TimeLimit, task.MemoryLimit = ran, r.order.TimeLeft, spec.Needs.Memory
	task.LogPatience = logPatience
	task.Dumpable = spec.Mode == scheduler.CRIU
	task.Unleased = spec.OnNodeLoss == scheduler.Wait
	return task
}

// stopSignal is known to be valid: admit has checked it.
func (r *Run) stopSignal() syscall.Signal {
	sig, _ := ParseSignal(r.order.Spec.StopSignal)
	return sig
}

// withheldVariables reach a task neither from its agent's environment nor from its spec.
var withheldVariables = append([]string{"DROVER_KEY", "DROVER_INDEX", "DROVER_ITEM", "DROVER_RESUMED", markVariable, control.EnvSocket}, gangVariables...)

func (r *Run) environment(resumed bool) []string {
	env := map[string]string{"OMP_NUM_THREADS": strconv.Itoa(r.order.Spec.Needs.Cores)}
	maps.Copy(env, r.order.Spec.Env)
	for _, name := range withheldVariables {
		delete(env, name)
	}
	env["PWD"] = r.Dir()
	env["DROVER_TASK"] = strconv.FormatUint(uint64(r.order.Task), 10)
	env["DROVER_NODE"] = string(r.agent.config.Node)
	env["CUDA_VISIBLE_DEVICES"] = r.visibleDevices()
	if member := r.order.Member; member != nil {
		env["DROVER_INDEX"], env["DROVER_ITEM"] = strconv.Itoa(member.Index), member.Item
	}
	r.describeGang(env)
	env[progressVariable] = r.progressPath()
	if resumed {
		env["DROVER_RESUMED"] = "1"
	}
	if r.order.Spec.Mode == scheduler.Live {
		env[control.EnvSocket] = r.socketPath()
	}
	if r.order.Spec.Mode != scheduler.CRIU { // which would carry the mark into the next run
		env[markVariable] = r.mark()
	}

	entries := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := env[name]
		return replaced || slices.Contains(withheldVariables, name)
	})
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}

// visibleDevices names the run's GPUs, whose numbers count among the agent's own.
func (r *Run) visibleDevices() string {
	names := make([]string, len(r.order.Devices))
	for i, device := range r.order.Devices {
		names[i] = strconv.Itoa(device)
		if uint(device) < uint(len(r.agent.gpus)) {
			names[i] = r.agent.gpus[device]
		}
	}
	return strings.Join(names, ",")
}
