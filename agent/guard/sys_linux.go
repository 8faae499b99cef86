package guard

import (
	"bytes"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Now returns the time since the host started, counting through suspend.
func Now() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // fails only for an unknown clock
	return time.Duration(now.Nano())
}

// BootID names this boot of the kernel.
var BootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
})

// unread returns how many bytes wait in a pipe.
func unread(pipe uintptr) int64 {
	n, _ := unix.IoctlGetUint32(int(pipe), unix.TIOCINQ) // fails for no pipe
	return int64(n)
}

func becomeGuard() error {
	_ = os.WriteFile("/proc/self/comm", []byte("drover-guard"), 0) // ps would show "exe"
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

func startInCgroup(attr *syscall.SysProcAttr, dir *os.File) {
	attr.UseCgroupFD, attr.CgroupFD = true, int(dir.Fd())
}

// An alarm rings at a reading of [Now]. Go's own timers stand still in suspend.
type alarm struct {
	fd    int
	rings chan struct{}
}

func newAlarm() (*alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_BOOTTIME, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	a := &alarm{fd, make(chan struct{})}
	go func() {
		timer := os.NewFile(uintptr(fd), "alarm")
		for count := make([]byte, 8); ; a.rings <- struct{}{} {
			if _, err := timer.Read(count); err != nil {
				return
			}
		}
	}()
	return a, nil
}

func (a *alarm) set(at time.Duration) error {
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(max(at, 1)))} // 0 would turn it off
	return os.NewSyscallError("timerfd_settime", unix.TimerfdSettime(a.fd, unix.TFD_TIMER_ABSTIME, &spec, nil))
}
