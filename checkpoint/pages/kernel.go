package pages

import (
	"fmt"

	"github.com/bits-and-blooms/bitset"
)

// kernelDetector learns of writes from the worker's page tables.
type kernelDetector struct {
	source  *Source
	written *bitset.BitSet // found by any scan of the source; guarded by source.mu
	regions [512]pageRegion
}

// pageRegion is struct page_region of linux/fs.h.
type pageRegion struct{ start, end, categories uint64 }

func newKernelDetector(s *Source) (*kernelDetector, error) {
	d := &kernelDetector{source: s, written: bitset.New(uint(s.memory.Pages()))}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Earlier writes concern only the other trackers: a new one sends everything.
	if err := d.collect(); err != nil {
		return nil, err
	}
	s.kernel[d] = struct{}{}
	return d, nil
}

// collect hands the kernel's dirty set to every tracker, and empties it.
func (d *kernelDetector) collect() error {
	memory := d.source.memory
	err := takeWritten(memory, d.regions[:], func(r pageRegion) {
		for other := range d.source.kernel {
			addRange(other.written, r.start-memory.Address, r.end-memory.Address)
		}
	})
	if err != nil {
		return fmt.Errorf("scan the worker's pages: %w", err)
	}
	return nil
}

func (d *kernelDetector) scan(pending *bitset.BitSet) error {
	d.source.mu.Lock()
	defer d.source.mu.Unlock()
	if err := d.collect(); err != nil {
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
