//go:build linux

package agent

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// host is an agent in a process of its own. It runs one script, prints the run's
// directory, and once the run has ended prints how and what it has for children.
func host() error {
	dir, script := os.Args[2], os.Args[3]
	if os.Getpid() == 1 {
		if err := syscall.Mount("proc", "/proc", "proc", 0, ""); err != nil {
			return fmt.Errorf("no namespace: %w", err)
		}
	}
	a, err := Open(Config{Dir: dir})
	if err != nil {
		return err
	}
	defer a.Close()
	renew(a)
	r, err := a.Start(context.Background(), shell(script, grace(50*time.Millisecond)), nil)
	if err != nil {
		return err
	}
	fmt.Println(r.Dir())
	end, err := r.Wait(context.Background())
	a.Close()
	left, _ := filepath.Glob("/proc/[0-9]*")
	fmt.Println(end.Kind, left)
	return err
}

func hostCommand(t *testing.T, dir, script string) *exec.Cmd {
	self, err := os.Executable()
	check(t, err)
	return exec.CommandContext(bounded(t), self, "host", dir, script)
}

func TestTaskOutlivesAKilledAgent(t *testing.T) {
	a := newAgent(t)
	a.Close()
	cmd := hostCommand(t, a.config.Dir, daemon+untilGo)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	dir, err := bufio.NewReader(stdout).ReadString('\n')
	check(t, err)
	var pid int
	eventually(t, "the daemon starts", func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(read(filepath.Join(strings.TrimSpace(dir), "daemon"))))
		return pid != 0
	})
	check(t, cmd.Process.Kill())
	_, err = io.ReadAll(stdout) // ends only if no guard holds the agent's output open
	check(t, err)
	_ = cmd.Wait()

	_, r := restart(t, a)
	first := r.PID()
	if !alive(first) || !alive(pid) {
		t.Fatal("the task died with its agent")
	}
	check(t, r.Stop(bounded(t)))
	wantEnd(t, r, Stopped, 143)
	wantGone(t, first, pid)
}

func TestAgentAsProcessOneReapsAfterADeadGuard(t *testing.T) {
	cmd := hostCommand(t, t.TempDir(), daemon+`until [ -s daemon ]; do sleep 0.01; done; kill -KILL $PPID; exec sleep 600`)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	if cmd.Process == nil || strings.HasPrefix(string(output), "no namespace") {
		t.Skipf("this user cannot make a PID namespace: %v %s", err, output)
	}
	if err != nil || !strings.HasSuffix(string(output), "\ndead [/proc/1]\n") {
		t.Errorf("the agent printed %q (%v)", output, err)
	}
}
