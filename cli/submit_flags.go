package cli

import (
	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/internal/jobfile"
)

// addJobFlags gives the command a flag for every key of a job file.
func addJobFlags(cmd *cobra.Command) *jobfile.Job {
	job, f := jobfile.New(), cmd.Flags()
	f.SortFlags = false

	f.StringVar(&job.Name, "name", "", "a `NAME` to show in tables")
	f.Var(&job.Env, "env", "set a variable; `NAME[=VALUE]` without a value takes yours (repeatable)")
	f.Var(&job.Inputs, "input", "copy this `PATH` in under its base name, or with DIR/. a folder's contents (repeatable)")
	f.Var(&job.Exclude, "exclude", "leave out of the inputs what matches this `PATTERN` (repeatable)")
	f.Var(&job.Outputs, "output", "keep only this `PATH` or pattern of the task's directory, which must exist (repeatable)")
	f.StringVar(&job.Cwd, "cwd", "", "run in this `DIR` of a shared file system, and copy nothing")

	f.Var(&job.Cores, "cores", "cores that the task needs")
	f.Var(&job.Memory, "memory", "memory that the task needs, and may not exceed")
	f.Var(&job.GPUs, "gpus", "GPUs that the task needs; it finds them in CUDA_VISIBLE_DEVICES")
	f.BoolVar(&job.Span, "span", false, "let the cores lie on several nodes of one pool")
	f.Var(&job.Labels, "label", "run only on nodes with this label (repeatable)")
	f.Var(&job.Pools, "pool", "run only in this `POOL` (repeatable)")

	f.Var(&job.Priority, "priority", "start before tasks with a lower number")
	f.Var(&job.Time, "time", "end the task when it has run for this long")
	f.Var(&job.Estimate, "estimate", "how long it should run, by which policies backfill, place and move it")
	f.StringVar(&job.Application, "application", "", "a `NAME` shared by tasks of like length, whose runtimes predict its own")
	f.Var(&job.NotBefore, "not-before", "start no sooner than this long from now (policy book)")
	f.Var(&job.Deadline, "deadline", "be refused unless it can end within this long from now (policy book)")
	f.Var(&job.Retries, "retries", "how often to run it again if it fails")
	f.Var(&job.After, "after", "start once the tasks or arrays `ID,...` have succeeded")
	f.Var(&job.Transfer, "transfer", "how long it takes to fetch their results from another node, for the policy heft")
	f.Float64Var(&job.Reward, "reward", 0, "what a second of the task is worth, as a `NUMBER`, for the policies gpa and dra")
	f.Var(&job.SuccessCodes, "success-codes", "exit statuses that mean success (default 0)")
	f.BoolVar(&job.QueueAnyway, "queue-anyway", false, "accept a task that none of today's nodes could run")

	f.StringVar(&job.Checkpoint, "checkpoint", "", "how the task's state moves, a `MODE` of live, files, criu or none (default none)")
	f.Var(&job.Every, "every", "time between checkpoints")
	f.Var(&job.State, "state", "expected size of the state that a move carries")
	f.StringVar(&job.StopSignal, "stop-signal", "", "the `SIG` that asks the task to stop (default TERM)")
	f.Var(&job.Grace, "grace", "how long it may take to stop (default 1m)")
	f.Var(&job.Resume, "resume", "the shell command that continues from checkpoint files (default the command)")
	f.Var(&job.CheckpointCodes, "checkpoint-codes", `exit statuses that mean "checkpointed, run me again"`)
	f.Var(&job.AtomicFiles, "atomic-file", "a checkpoint `FILE` that the program replaces by renaming (repeatable)")
	f.StringVar(&job.OnNodeLoss, "on-node-loss", "", "if its node is lost, the `STRATEGY` resume, restart or wait (default resume)")

	f.Var(&job.Gang, "gang", "run this many members, which start together and each get the cores, memory and GPUs asked for")
	f.StringVar(&job.Coupling, "coupling", "", "how the members depend on each other, a `KIND` of tight, movable or loose (default tight)")
	f.BoolVar(&job.Spread, "spread", false, "start each member on a node of its own")

	f.Var(&job.Array, "array", "one task for each index in a range like 1-100, 0-90:10 or 3,7")
	f.StringVar(&job.EachLine, "each-line", "", "one task for each line of a `FILE`; without a command, the line is the command")
	f.Var(&job.MaxFailures, "max-failures", "cancel the rest of an array once this many tasks have failed")

	for flag, words := range map[string][]string{
		"checkpoint": {"live", "files", "criu", "none"}, "on-node-loss": {"resume", "restart", "wait"}, "stop-signal": api.StopSignals,
		"coupling": {"tight", "movable", "loose"},
	} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
	}
	return job
}
