package control

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// From linux/userfaultfd.h, which x/sys does not cover.
const (
	uffdUserModeOnly    = 1
	uffdAPI             = 0xAA
	uffdFeatureWPShmem  = 1 << 12
	uffdFeatureWPUnused = 1 << 13 // UFFD_FEATURE_WP_UNPOPULATED
	uffdFeatureWPAsync  = 1 << 15
	uffdRegisterModeWP  = 2
	uffdioAPI           = 0xC018AA3F
	uffdioRegister      = 0xC020AA00
)

func newSealedFile(size int64) (*os.File, error) {
	fd, err := unix.MemfdCreate("drover", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), "shared memory")
	if err = f.Truncate(size); err == nil {
		_, err = unix.FcntlInt(f.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL)
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// trackWrites asks the kernel to note, for the rest of this process's life,
// which pages of state are written. It returns the pagemap that tells, or nil
// before Linux 6.7 and where userfaultfd is forbidden. It protects no page:
// the agent's first scan does.
func trackWrites(state []byte) *os.File {
	// Without this, one write could dirty 2 MiB.
	_ = unix.Madvise(state, unix.MADV_NOHUGEPAGE)

	uffd, _, errno := unix.Syscall(unix.SYS_USERFAULTFD, unix.O_CLOEXEC|uffdUserModeOnly, 0, 0)
	if errno != 0 {
		return nil
	}
	page := os.Getpagesize()
	api := [3]uint64{uffdAPI, uffdFeatureWPAsync | uffdFeatureWPUnused | uffdFeatureWPShmem}
	register := [4]uint64{addressOf(state), uint64((len(state) + page - 1) / page * page), uffdRegisterModeWP}
	if _, _, errno = unix.Syscall(unix.SYS_IOCTL, uffd, uffdioAPI, uintptr(unsafe.Pointer(&api))); errno == 0 {
		_, _, errno = unix.Syscall(unix.SYS_IOCTL, uffd, uffdioRegister, uintptr(unsafe.Pointer(&register)))
	}
	if errno == 0 {
		if pagemap, err := os.Open("/proc/self/pagemap"); err == nil {
			return pagemap
		}
	}
	_ = unix.Close(int(uffd))
	return nil
}
