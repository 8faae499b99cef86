package guard

import (
	"path/filepath"
	"syscall"
	"time"
)

// version covers the messages and the note. Guards outlive an upgrade of the
// agent, so both may gain fields but must not change their meaning.
const version = 1

// A Lease lets tasks run until a deadline.
type Lease struct {
	// Deadline is a reading of [Now].
	Deadline time.Duration
	Length   time.Duration
}

// Valid reports whether the lease has time left.
func (l Lease) Valid() bool { return Now() < l.Deadline }

// A Task is a command for a guard to run.
type Task struct {
	// Home is the directory that holds the task's log and record, and names it.
	Home string
	// Mark is an entry of Env that no other task has. It finds the task's
	// processes if their guard dies.
	Mark string
	// Cgroup is a cgroup v2 directory to make for the task, or empty.
	Cgroup string

	Argv, Env []string
	Dir       string

	StopSignal syscall.Signal
	Grace      time.Duration
	// Dumpable tasks run under a shim for CRIU. Their stop signal goes to the whole
	// tree, and one that is held stays stopped through a thaw.
	Dumpable bool

	// Ran is how much of TimeLimit earlier processes have used. A limit of 0 is none.
	Ran, TimeLimit time.Duration
	MemoryLimit    int64
	// LogPatience is how long the log may refuse output before the task fails.
	// Meanwhile the task runs until its pipe is full, and its end waits.
	LogPatience time.Duration
	// Unleased tasks need no lease and are never frozen.
	Unleased bool
	// Tentative tasks are still being given their state. Until [Process.Confirm]
	// their clock stands still, and they outlive neither the agent nor the lease.
	Tentative bool
}

// LogPath returns the file that takes the task's standard output and error.
func (t *Task) LogPath() string { return filepath.Join(t.Home, "log") }

// A Cause says why a task ended.
type Cause string

// The causes.
const (
	// Natural is a task that ended by itself or could not start.
	Natural Cause = ""
	// Stopped follows [Process.Stop] or [Process.Kill].
	Stopped Cause = "stopped"
	// Paused follows [Process.Pause].
	Paused      Cause = "paused"
	OutOfTime   Cause = "time"
	OutOfMemory Cause = "memory"
	// Unlogged was killed, or could not be paused, because its log refused output.
	Unlogged Cause = "log"
	// Lost is a task whose guard died, or was left without an agent.
	Lost Cause = "lost"
)

// End is how a task ended. None of its processes is left, and unless there is an
// Error the log has all their output.
type End struct {
	Cause Cause `json:"cause,omitempty"`
	// Code is the first process's exit status, or 128 plus Signal.
	Code   int            `json:"code"`
	Signal syscall.Signal `json:"signal,omitempty"`
	// Killed says that the guard had to kill a process.
	Killed bool `json:"killed,omitempty"`
	// Tentative says that the task was never confirmed.
	Tentative bool `json:"tentative,omitempty"`
	// Held says that the task ended between Hold and Release.
	Held bool `json:"held,omitempty"`
	// Error is why the task could not start, was lost, or has a short log.
	Error string `json:"error,omitempty"`
	// Ran leaves out the time for which the task was frozen or held.
	Ran time.Duration `json:"ran_ns"`
}

type verb uint8

const (
	verbRenew verb = iota // the only one that gets no answer
	verbStart
	verbConfirm
	verbThaw
	verbHold
	verbSuspend
	verbRelease
	verbPause
	verbStop
	verbKill
	verbReport // asks only for the answer
)

// A request goes from agent to guard. Each carries the newest lease, if the
// agent has had one.
type request struct {
	Verb  verb
	Lease Lease
	// Home names the task that is meant, since the guard may have gone on to another.
	Home string
	Task *Task
}

// A status goes from guard to agent: on attaching, in answer to a request, and
// when the task freezes or ends.
type status struct {
	Version int
	// Answer marks the answer to the oldest open request.
	Answer bool
	// NoLease says that the request was refused.
	NoLease bool

	Home                  string
	PID                   int
	Frozen, Held, Pausing bool
	Tentative             bool
	Output                tally
	End                   *End
}
