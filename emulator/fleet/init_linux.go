package fleet

import (
	"context"
	"encoding/json"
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
	if args[0] == ownProc {
		if err := mountProc(); err != nil {
			return err
		}
	}
	if len(args) == 1 {
		return nil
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
	control, err := net.Dial("unix", controlName)
	if err != nil {
		return err
	}
	s := supervisor{notices: json.NewEncoder(control)}
	s.serve(ctx, control)
	return killDescendants()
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
	notices *json.Encoder
	program int   // its process id, or 0
	frozen  []int // parents first
}

func (s *supervisor) serve(ctx context.Context, control net.Conn) {
	orders := make(chan order)
	go func() {
		defer close(orders)
		for decoder := json.NewDecoder(control); ; {
			var o order
			if decoder.Decode(&o) != nil {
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
			if err := s.obey(o); err != nil {
				answer.Error = err.Error()
			}
			s.tell(answer)
		}
	}
}

// tell ignores a fleet that has gone, since its orders are about to end too.
func (s *supervisor) tell(n notice) { _ = s.notices.Encode(n) }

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

func (s *supervisor) obey(o order) (err error) {
	switch o.Action {
	case startProgram:
		s.killProgram()
		executable, err := os.Executable()
		if err != nil {
			return err
		}
		attr := &syscall.ProcAttr{Dir: o.Dir, Env: os.Environ(), Files: []uintptr{0, 1, 2}}
		s.program, err = syscall.ForkExec(executable, append([]string{executable}, o.Args...), attr)
		return err
	case killProgram:
		s.killProgram()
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
