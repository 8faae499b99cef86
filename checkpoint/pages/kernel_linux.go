package pages

import (
	"os"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/checkpoint/control"
)

// From linux/fs.h, which x/sys does not cover.
const (
	pagemapScan      = 0xC0606610
	scanWPMatching   = 1 << 0
	scanCheckWPAsync = 1 << 1
	pageIsWritten    = 1 << 1
)

// scanArg is struct pm_scan_arg.
type scanArg struct {
	size, flags, start, end, walkEnd, vec, vecLen, maxPages       uint64
	categoryInverted, categoryMask, categoryAnyOfMask, returnMask uint64
}

// pageRegion is struct page_region.
type pageRegion struct{ start, end, categories uint64 }

var regionBuffers = sync.Pool{New: func() any { return new([512]pageRegion) }}

// takeWritten calls found for the bytes of the state, between from and to, that the
// worker has written since the last call, and protects them again in the same atomic
// step. The kernel has a quicker loop for exactly these masks.
func takeWritten(memory control.Memory, from, to int64, found func(start, end uint64)) error {
	buffer := regionBuffers.Get().(*[512]pageRegion)
	defer regionBuffers.Put(buffer)
	var pinner runtime.Pinner
	pinner.Pin(&buffer[0])
	defer pinner.Unpin()
	hostPage := uint64(os.Getpagesize())
	arg := scanArg{
		size:  uint64(unsafe.Sizeof(scanArg{})),
		flags: scanWPMatching | scanCheckWPAsync,
		start: memory.Address + uint64(from),
		end:   memory.Address + (uint64(to)+hostPage-1)/hostPage*hostPage,
		vec:   uint64(uintptr(unsafe.Pointer(&buffer[0]))), vecLen: uint64(len(buffer)),
		categoryMask: pageIsWritten, returnMask: pageIsWritten,
	}
	for ; arg.start < arg.end; arg.start = arg.walkEnd {
		n, _, errno := unix.Syscall(unix.SYS_IOCTL, memory.Pagemap.Fd(), pagemapScan, uintptr(unsafe.Pointer(&arg)))
		if errno == unix.ESRCH {
			return control.ErrExited
		} else if errno != 0 {
			return os.NewSyscallError("PAGEMAP_SCAN", errno)
		}
		for _, region := range buffer[:n] {
			found(region.start-memory.Address, region.end-memory.Address)
		}
		if arg.walkEnd <= arg.start {
			return control.ErrExited
		}
	}
	return nil
}

// collapse backs an aligned block, mapped from offset of file, with one huge page.
// That is several times cheaper than faulting in its small pages. It is only an
// optimisation.
func collapse(block []byte, file *os.File, offset int64) {
	// The kernel does not collapse a block that is wholly absent. A page that came
	// through the mapping would leave a page table to be torn down on every core.
	if unix.Fallocate(int(file.Fd()), 0, offset, Size) == nil {
		_ = unix.Madvise(block, unix.MADV_COLLAPSE)
	}
}
