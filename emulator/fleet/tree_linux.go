package fleet

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/drover-sched/drover/scheduler"
)

// descendants returns the processes below this one, parents first.
func descendants() ([]*process.Process, error) {
	pids, err := process.Pids()
	if err != nil {
		return nil, err
	}
	children := map[int32][]*process.Process{}
	for _, pid := range pids {
		p := &process.Process{Pid: pid}
		if parent, err := p.Ppid(); err == nil { // else it has just ended
			children[parent] = append(children[parent], p)
		}
	}
	found := children[int32(os.Getpid())]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].Pid]...)
	}
	return found, nil
}

// stopDescendants returns once no descendant runs, with those that it had to stop.
func stopDescendants() (stopped []int, err error) {
	for settled := false; !settled; time.Sleep(time.Millisecond) {
		all, err := descendants()
		if err != nil {
			return stopped, err
		}
		settled = true
		for _, p := range all {
			status, err := p.Status()
			if err != nil || status[0] == process.Stop || status[0] == process.Zombie {
				continue
			}
			if pid := int(p.Pid); !slices.Contains(stopped, pid) {
				_ = syscall.Kill(pid, syscall.SIGSTOP) // it may have just ended
				stopped = append(stopped, pid)
			} else if status[0] == process.Blocked {
				continue // it may wait for a stopped child to exec, and will stop before it runs
			}
			settled = false
		}
	}
	return stopped, nil
}

// killTask returns once the processes that a task has now are dead.
func killTask(task scheduler.TaskID) error {
	all, err := descendants()
	if err != nil {
		return err
	}
	doomed := slices.DeleteFunc(all, func(p *process.Process) bool {
		env, _ := p.Environ() // one that has ended has none
		return !slices.Contains(env, fmt.Sprint("DROVER_TASK=", uint64(task)))
	})
	if len(doomed) == 0 {
		return ErrNoTarget
	}
	for _, p := range doomed {
		_ = syscall.Kill(int(p.Pid), syscall.SIGKILL) // it may have just ended
	}
	for _, p := range doomed {
		for status, err := p.Status(); err == nil && status[0] != process.Zombie; status, err = p.Status() {
			time.Sleep(time.Millisecond)
		}
	}
	return nil
}

// killDescendants returns once this process, a subreaper, has no child left.
func killDescendants() error {
	for {
		if os.Getpid() == 1 {
			_ = syscall.Kill(-1, syscall.SIGKILL) // all of the namespace at once, if any is left
		}
		all, err := descendants()
		if err != nil {
			return err
		}
		for _, p := range all {
			_ = syscall.Kill(int(p.Pid), syscall.SIGKILL) // it may have just ended
		}
		for reaped := true; reaped; {
			pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
			if errors.Is(err, syscall.ECHILD) {
				return nil
			}
			reaped = pid > 0
		}
		time.Sleep(time.Millisecond)
	}
}
