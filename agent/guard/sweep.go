package guard

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// Recover returns the end of a task that has no guard. If the guard left no record
// of it, Recover kills the task's processes and waits until they are gone.
func Recover(task *Task) End {
	last, _ := readNote(task.Home) // without one, a sweep has the mark and the cgroup
	if last.End != nil {
		return *last.End
	}
	task.sweep(last.Pipe)
	return End{Cause: Lost, Killed: true, Error: "its guard process died"}
}

func (t *Task) sweep(pipe string) {
	if t.Cgroup != "" {
		cgroup(t.Cgroup).kill()
		defer cgroup(t.Cgroup).remove()
	}
	// All are stopped before any is killed, since a child is known by its parent.
	strays := map[int]uint64{} // start times by process id
	for grew := true; grew; {
		grew = false
		for _, pid := range t.findStrays(pipe) {
			if _, known := strays[pid]; !known {
				strays[pid], grew = readStat(pid).started, true
				_ = syscall.Kill(pid, syscall.SIGSTOP)
			}
		}
	}
	gone := func(pid int, started uint64) bool {
		s := readStat(pid)
		if s.state == "" || s.started != started {
			return true
		}
		// One that has changed its user is beyond our reach.
		return syscall.Kill(pid, syscall.SIGKILL) != nil || s.state == "Z"
	}
	for left := maps.Clone(strays); len(left) > 0; time.Sleep(time.Millisecond) {
		maps.DeleteFunc(left, gone)
	}
	// An agent that is process 1 has inherited them.
	for pid, started := range strays {
		if readStat(pid).started == started {
			_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
		}
	}
}

// findStrays lists the processes that carry the task's mark or write to its pipe,
// those that share a session with one, and all their descendants.
func (t *Task) findStrays(pipe string) []int {
	entries, _ := os.ReadDir("/proc")
	sessions := map[int][]int{}
	marked := map[int]bool{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			session := readStat(pid).session
			sessions[session] = append(sessions[session], pid)
			marked[session] = marked[session] || t.owns(pid, pipe)
		}
	}
	// A task starts its own session, so these cannot be the task's.
	delete(marked, 0)
	delete(marked, readStat(os.Getpid()).session)

	var strays []int
	for session, members := range sessions {
		if marked[session] {
			for _, pid := range members {
				strays = append(append(strays, pid), descendants(pid)...)
			}
		}
	}
	return strays
}

func (t *Task) owns(pid int, pipe string) bool {
	isMark := func(entry []byte) bool { return string(entry) == t.Mark }
	if t.Mark != "" && slices.ContainsFunc(bytes.Split(procFile(pid, "environ"), []byte{0}), isMark) {
		return true
	}
	stderr, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/fd/2")
	return pipeName(stderr) == pipe
}
