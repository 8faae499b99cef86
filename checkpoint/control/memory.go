package control

import (
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// PageSize is the unit in which state is tracked and sent, whatever the size
// of the host's own pages.
const PageSize = 4096

// MaxSize is the largest state that a worker may have.
const MaxSize int64 = 1 << 40

// Memory is a worker's state as an agent holds it.
type Memory struct {
	// File is a memfd of Size bytes rounded up to whole pages. Its length is
	// sealed, so a mapping of it never faults.
	File *os.File
	// Size is the size that the worker asked for.
	Size int64
	// Pagemap is the worker's /proc/self/pagemap and Address is where it has
	// mapped File. Pagemap is nil if the kernel does not track its writes.
	Pagemap *os.File
	Address uint64
}

// NewMemory returns zeroed memory, to be filled and given to [Worker.Load].
// It takes room only as it is written. The caller closes its File.
func NewMemory(size int64) (Memory, error) {
	if size <= 0 || size > MaxSize {
		return Memory{}, fmt.Errorf("a state of %d bytes is not between 1 byte and 1 TiB", size)
	}
	m := Memory{Size: size}
	var err error
	if m.File, err = newSealedFile(int64(m.Pages()) * PageSize); err != nil {
		return Memory{}, fmt.Errorf("create %d bytes of shared memory: %w", size, err)
	}
	return m, nil
}

// Pages returns the number of pages in m.
func (m Memory) Pages() int { return int((m.Size + PageSize - 1) / PageSize) }

// mapShared maps the first size bytes of f, which a peer may have sent.
func mapShared(f *os.File, size int) ([]byte, error) {
	if err := checkLength(f, int64(size)); err != nil {
		return nil, err
	}
	b, err := unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return b, os.NewSyscallError("mmap", err)
}

func checkLength(f *os.File, size int64) error {
	info, err := f.Stat()
	if err == nil && info.Size() < size {
		err = fmt.Errorf("shared memory has %d bytes, not %d", info.Size(), size)
	}
	return err
}

// wordOf returns the control word of a mapped control page.
func wordOf(page []byte) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(&page[0])) }
