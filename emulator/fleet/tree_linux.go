package fleet

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/process"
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

// killDescendants returns once this process, a subreaper, has no child left.
func killDescendants() error {
	if os.Getpid() == 1 {
		return nil // the kernel does it when a namespace's first process exits
	}
	for {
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
