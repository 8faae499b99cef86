package fleet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Init is the first process of a machine. It runs the machine's program, reaps
// orphans and carries out faults, until its fleet hangs up or ctx ends. With no
// directory among its arguments it only shows that it could start.
func Init(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return errors.New("only a fleet starts this command; see `drover emulate --help`")
	}
	// Capabilities belong to a thread, and the program inherits this one's.
	runtime.LockOSThread()
	if err := settle(args[0]); err != nil || len(args) == 1 {
		return err
	}
	if err := errors.Join(os.Chdir(args[1]), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)); err != nil {
		return err
	}
	log, err := os.OpenFile(logName, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(unix.Dup3(int(log.Fd()), 1, 0), unix.Dup3(int(log.Fd()), 2, 0), log.Close()); err != nil {
		return err
	}
	control, err := net.DialUnix(controlNetwork, nil, &net.UnixAddr{Name: controlName})
	if err != nil {
		return err
	}
	signal.Ignore(syscall.SIGUSR1) // inherited, so that a notice cannot kill a program as it starts
	s := supervisor{control: control}
	s.serve(ctx)
	if os.Getpid() == 1 {
		return nil // the kernel kills the rest when a namespace's first process exits
	}
	return killDescendants()
}

// settle keeps the privileges that faults need from the program.
func settle(surroundings string) (err error) {
	switch surroundings {
	case inNamespaces:
		return mountProc()
	case inContainer:
		for _, capability := range []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_PTRACE} {
			err = errors.Join(err, unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0))
		}
	}
	return err
}

func mountProc() error {
	if os.Getpid() != 1 {
		return errors.New("only the first process of a namespace mounts its /proc")
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return err
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return err
	}
	return unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
}

type supervisor struct {
	control *net.UnixConn
	program int   // its process id, or 0
	frozen  []int // parents first
}

func (s *supervisor) serve(ctx context.Context) {
	orders := make(chan order)
	go func() {
		defer close(orders)
		for {
			var o order
			if _, err := receive(s.control, &o); err != nil {
				return
			}
			orders <- o
		}
	}()
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, syscall.SIGCHLD)
	for {
		select {
		case <-ctx.Done():
			return
		case <-deaths:
			s.reap()
		case o, ok := <-orders:
			if !ok {
				return
			}
			var answer notice
			var err error
			if answer.socket, err = s.obey(o); err != nil {
				answer.Error, answer.NoTarget = err.Error(), errors.Is(err, ErrNoTarget)
			}
			s.tell(answer)
		}
	}
}

// tell ignores a fleet that has gone, since its orders are about to end too.
func (s *supervisor) tell(n notice) { _ = send(s.control, n, n.socket) }

func (s *supervisor) reap() {
	for {
		var status syscall.WaitStatus
		switch pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil); {
		case pid <= 0:
			return
		case pid == s.program:
			how := fmt.Sprintf("exited with status %d", status.ExitStatus())
			if status.Signaled() {
				how = "died of " + unix.SignalName(status.Signal())
			}
			s.program = 0
			s.tell(notice{Crashed: true, Error: how})
		}
	}
}

func (s *supervisor) obey(o order) (socket *os.File, err error) {
	switch o.Action {
	case makeWire:
		return newWire(o.Address.Addr())
	case dialProgram:
		return dialSelf(o.Address)
	case startProgram:
		s.killProgram()
		err = s.start(o.program)
	case killProgram:
		s.killProgram()
	case killWorker:
		err = killTask(o.Task)
	case killAll:
		s.program, s.frozen = 0, nil
		err = killDescendants()
	case giveNotice:
		if err = ErrNoTarget; s.program != 0 {
			err = syscall.Kill(s.program, syscall.SIGUSR1)
		}
	case mountDisk:
		err = mountTmpfs(o.Dir)
	case wipeDisk:
		err = empty(o.Dir)
	case fillDisk:
		err = shrinkToFit(o.Dir)
	case freeDisk:
		err = resize(o.Dir, roomyDisk)
	case damageCheckpoint:
		err = damage(o.Dir, o.Task)
	case freezeAll:
		var stopped []int
		stopped, err = stopDescendants()
		s.frozen = append(s.frozen, stopped...)
	case thawAll:
		// Children go first: a guard that woke first could stop its task for a
		// lease that has ended, and this would undo that.
		for _, pid := range slices.Backward(s.frozen) {
			_ = syscall.Kill(pid, syscall.SIGCONT) // it may have been killed since
		}
		s.frozen = nil
	}
	return nil, err
}

func (s *supervisor) start(p program) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	owner, err := credentialOf(p.User)
	if err != nil {
		return err
	}
	if err := provision(p, owner); err != nil {
		return err
	}
	attr := &syscall.ProcAttr{Dir: p.Dir, Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Credential: owner}}
	s.program, err = syscall.ForkExec(executable, append([]string{executable}, p.Args...), attr)
	return err
}

func (s *supervisor) killProgram() {
	if s.program != 0 {
		// Neither call can fail for a child that has not been reaped.
		_ = syscall.Kill(s.program, syscall.SIGKILL)
		_, _ = syscall.Wait4(s.program, nil, 0, nil)
		s.program = 0
	}
}
