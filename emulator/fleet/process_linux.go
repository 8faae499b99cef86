package fleet

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// Nodes listen on another loopback address than their server, which leaves the
// same ports of the server's address free for the near ends of their links.
const (
	hostLoopback = "127.0.0.1"
	nodeLoopback = "127.0.0.2"
)

// processes makes each machine a tree of processes on this host.
type processes struct {
	executable string
	isolation  syscall.SysProcAttr
}

// openProcesses finds the best isolation that the kernel gives this user.
func openProcesses(ctx context.Context) (backend, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	const private = syscall.CLONE_NEWPID | syscall.CLONE_NEWNS
	same := func(id int) []syscall.SysProcIDMap {
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	for _, isolation := range []syscall.SysProcAttr{
		{Cloneflags: private},
		{
			Cloneflags: private | syscall.CLONE_NEWUSER, AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
			UidMappings: same(os.Geteuid()), GidMappings: same(os.Getegid()),
		},
	} {
		if p := (&processes{executable, isolation}); p.init().Run() == nil {
			return p, nil
		}
	}
	return &processes{executable: executable}, ctx.Err()
}

// init returns the command that runs Init, in a process group of its own so
// that Ctrl-C reaches only the fleet's owner.
func (p *processes) init(args ...string) *exec.Cmd {
	proc, attr := givenProc, p.isolation
	if attr.Cloneflags != 0 {
		proc = ownProc
	}
	attr.Setpgid = true
	cmd := exec.Command(p.executable, append([]string{InitCommand, proc}, args...)...)
	cmd.SysProcAttr = &attr
	return cmd
}

func (p *processes) launch(_ context.Context, _, dir string) (*shell, error) {
	cmd := p.init(dir)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait() // its log says how it ended
	}()
	kill := func() { _ = cmd.Process.Kill() }
	return &shell{ip: nodeLoopback, dir: dir, disk: filepath.Join(dir, "disk"), ended: ended, kill: kill}, nil
}

func (p *processes) host() string    { return hostLoopback }
func (p *processes) program() string { return p.executable }
func (p *processes) close() error    { return nil }
