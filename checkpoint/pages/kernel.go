package pages

import (
	"fmt"

	"github.com/bits-and-blooms/bitset"

	"github.com/drover-sched/drover/checkpoint/control"
)

// kernelDetector learns of writes from the worker's page tables.
type kernelDetector struct {
	source  *Source
	written *bitset.BitSet // found by any scan of the source; guarded by source.mu
}

func newKernelDetector(s *Source) (*kernelDetector, error) {
	d := &kernelDetector{source: s, written: bitset.New(uint(s.memory.Pages()))}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Earlier writes concern only the other trackers: a new one sends everything.
	// This scan may have to make page tables, and on several cores that is slower.
	if err := d.collect(s.memory.Size); err != nil {
		return nil, err
	}
	s.kernel[d] = struct{}{}
	return d, nil
}

// scanPart is how many bytes of state a core scans at once: about as quick as waking
// that core. It is whole words of a bit set, so that goroutines never share a word.
const scanPart = 128 << 20

// collect hands the kernel's dirty set to every tracker, and empties it. Cores share
// the work in parts of the given size.
func (d *kernelDetector) collect(partSize int64) error {
	memory := d.source.memory
	err := onEveryCore(int((memory.Size+partSize-1)/partSize), func(part int) error {
		from := int64(part) * partSize
		return takeWritten(memory, from, min(from+partSize, memory.Size), func(start, end uint64) {
			for other := range d.source.kernel {
				addRange(other.written, start, end)
			}
		})
	})
	if err == nil {
		err = checkAlive(memory)
	}
	if err != nil {
		return fmt.Errorf("scan the worker's pages: %w", err)
	}
	return nil
}

// checkAlive follows a scan, since on some kernels that of a dead process succeeds
// and finds nothing. A read fails on all.
func checkAlive(memory control.Memory) error {
	var entry [8]byte
	if _, err := memory.Pagemap.ReadAt(entry[:], 0); err != nil {
		return control.ErrExited
	}
	return nil
}

func (d *kernelDetector) scan(pending *bitset.BitSet) error {
	d.source.mu.Lock()
	defer d.source.mu.Unlock()
	if err := d.collect(scanPart); err != nil {
		return err
	}
	pending.InPlaceUnion(d.written)
	d.written.ClearAll()
	return nil
}

// copied has nothing to note: a write that races with the copy is in the next scan.
func (d *kernelDetector) copied(int, []byte) {}

func (d *kernelDetector) close() {
	d.source.mu.Lock()
	defer d.source.mu.Unlock()
	delete(d.source.kernel, d)
}
