// Package criu checkpoints and restores whole process trees with the criu
// program, on Linux hosts where [Check] passes. That takes root.
//
// # Running a task
//
// Starting a task and restoring one are both ordinary commands. [Command] and
// [Restore.Command] return an argument list, which a supervisor starts as it
// would any task:
//
//   - in the task's working directory and environment;
//   - with standard output and error on a pipe or on a file opened with
//     O_WRONLY|O_APPEND, which need not be those of the dumped task.
//
// The task gets no other descriptor, and /dev/null as standard input.
//
// The command is this executable again, as a shim that takes over before main
// and needs no wiring. The task descends from the shim, which exits with the
// task's status, or 128 plus the signal that ended it, or [ShimFailed]. The task
// has a session of its own and the shim passes no signal on: to stop, freeze or
// kill a task, signal every process of the tree.
//
// # Moving a task
//
// Call [Dump] with the shim's process id. It leaves the tree stopped, so that the
// task directory can be copied as the images saw it; if the images lie inside
// that directory, one copy carries both. Then kill the tree, or call [Continue].
// On the other node call [NewRestore], start its command, and [Restore.Wait].
//
// To shorten the pause, first call [NewPrecopy] and copy the images while the task
// runs. Dump then adds only the pages that the precopy lacks.
//
// # What a task sees
//
// It has a PID namespace, so its process ids are free on every node, and finds
// its directory at [TaskDir], so paths that it has remembered stay true. /proc is
// the host's: /proc/self works, /proc/ followed by its own id does not. Its other
// processes end when its first one does.
//
// Programs, libraries and open files outside the task directory must be the same
// on both nodes. A task with a TCP connection or a GPU cannot be dumped.
package criu
