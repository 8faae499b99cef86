package fleet

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// processes makes each machine a tree of processes on this host.
type processes struct {
	executable string
	isolation  syscall.SysProcAttr
}

// openProcesses finds the best isolation that the kernel gives this user. It
// does without any unless the fleet's needs forbid that.
func openProcesses(ctx context.Context, needs Needs) (backend, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var private uintptr = syscall.CLONE_NEWPID | syscall.CLONE_NEWNS
	if needs.Network {
		private |= syscall.CLONE_NEWNET
	}
	same := func(id int) []syscall.SysProcIDMap {
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	for _, isolation := range []syscall.SysProcAttr{
		{Cloneflags: private},
		{
			Cloneflags: private | syscall.CLONE_NEWUSER, AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW},
			UidMappings: same(os.Geteuid()), GidMappings: same(os.Getegid()),
		},
	} {
		p := &processes{executable, isolation}
		if err = p.init().Run(); err == nil {
			return p, nil
		}
	}
	if needs != (Needs{}) && ctx.Err() == nil {
		return nil, fmt.Errorf("partitions, links and full disks need namespaces, which the kernel refuses this user (%w); run as root, allow user namespaces, or leave those faults out", err)
	}
	return &processes{executable: executable}, ctx.Err()
}

// init returns the command that runs Init, in a session of its own. So Ctrl-C
// reaches only the fleet's owner, and where the kernel shares the cores out by
// session, each task does not weigh as much as all agents and servers together.
func (p *processes) init(args ...string) *exec.Cmd {
	proc, attr := inTheOpen, p.isolation
	if attr.Cloneflags != 0 {
		proc = inNamespaces
	}
	attr.Setsid = true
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
	return &shell{ip: netip.MustParseAddr(nodeLoopback), disk: filepath.Join(dir, "disk"), ended: ended, kill: kill}, nil
}

func (p *processes) host() string    { return hostLoopback }
func (p *processes) program() string { return p.executable }
func (p *processes) close() error    { return nil }
