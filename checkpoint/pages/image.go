package pages

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/checkpoint/control"
)

// BlockPages is the number of pages in a huge page. Parallel streams work best
// on separate blocks of this size.
const BlockPages = 512

const blockSize = BlockPages * Size

// A mapping is a view of a state whose address is aligned for huge pages.
type mapping struct {
	bytes    []byte
	reserved []byte
}

func mapMemory(memory control.Memory, protection int) (mapping, error) {
	size := memory.Pages() * Size
	reserved, err := unix.Mmap(-1, 0, size+blockSize, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return mapping{}, fmt.Errorf("map %d bytes of state: %w", size, err)
	}
	skip := -uintptr(unsafe.Pointer(&reserved[0])) % blockSize
	m := mapping{reserved[skip:][:size], reserved}
	_, err = unix.MmapPtr(int(memory.File.Fd()), 0, unsafe.Pointer(&m.bytes[0]), uintptr(size), protection, unix.MAP_SHARED|unix.MAP_FIXED)
	if err != nil {
		m.close()
		return mapping{}, fmt.Errorf("map %d bytes of state: %w", size, err)
	}
	return m, nil
}

func (m mapping) pages(run Run) []byte { return m.bytes[run.First*Size:][:run.Count*Size] }

func (m mapping) close() { _ = unix.Munmap(m.reserved) }

// An Image is a state that is being filled from frames. Several Decoders may
// fill it at once, provided that they work on different pages.
type Image struct {
	view    mapping
	touched []atomic.Bool // by whole block
}

// NewImage maps memory, which is normally fresh from [control.NewMemory].
func NewImage(memory control.Memory) (*Image, error) {
	view, err := mapMemory(memory, unix.PROT_READ|unix.PROT_WRITE)
	if err != nil {
		return nil, err
	}
	return &Image{view, make([]atomic.Bool, memory.Pages()/BlockPages)}, nil
}

// Bytes returns the state, rounded up to whole pages. It is valid until Close.
func (im *Image) Bytes() []byte { return im.view.bytes }

// Close unmaps the image. The memory keeps its content.
func (im *Image) Close() { im.view.close() }

// writable returns the bytes of run. A block whose first run fills a whole
// frame is likely to be dense, and gets a huge page; sparse ones stay sparse.
func (im *Image) writable(run Run) []byte {
	block := run.First / BlockPages
	if block < len(im.touched) && !im.touched[block].Swap(true) && run.Count == framePages {
		collapse(im.view.pages(Run{block * BlockPages, BlockPages}))
	}
	return im.view.pages(run)
}
