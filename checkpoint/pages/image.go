package pages

import (
	"context"
	"fmt"
	"os"
	"sync"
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
	file    *os.File
	view    mapping
	backing []sync.Once // by whole block: the choice between one huge page and small ones
}

// NewImage maps memory, which is normally fresh from [control.NewMemory]. Its
// file must stay open while the image is filled.
func NewImage(memory control.Memory) (*Image, error) {
	view, err := mapMemory(memory, unix.PROT_READ|unix.PROT_WRITE)
	if err != nil {
		return nil, err
	}
	return &Image{memory.File, view, make([]sync.Once, memory.Pages()/BlockPages)}, nil
}

// Bytes returns the state, rounded up to whole pages. It is valid until Close.
func (im *Image) Bytes() []byte { return im.view.bytes }

// Close unmaps the image. The memory keeps its content.
func (im *Image) Close() { im.view.close() }

// Reserve allocates the blocks that [Tracker.FullBlocks] has named, until ctx ends.
// Run beside the Decoders, it spares them the wait for the kernel to find and
// clear memory. It is only an optimisation.
func (im *Image) Reserve(ctx context.Context, blocks []byte) {
	for block := 0; block < min(len(im.backing), 8*len(blocks)) && ctx.Err() == nil; block++ {
		if blocks[block/8]&(1<<(block%8)) != 0 {
			im.back(block, true)
		}
	}
}

// back waits for a collapse that is under way, which a write would spoil.
func (im *Image) back(block int, huge bool) {
	im.backing[block].Do(func() {
		if huge {
			collapse(im.view.pages(Run{block * BlockPages, BlockPages}), im.file, int64(block)*blockSize)
		}
	})
}

// writable returns the bytes of run. A block whose first run fills a whole
// frame is likely to be dense, and gets a huge page; sparse ones stay sparse.
func (im *Image) writable(run Run) []byte {
	if block := run.First / BlockPages; block < len(im.backing) {
		im.back(block, run.Count == framePages)
	}
	return im.view.pages(run)
}
