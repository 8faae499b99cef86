package pages

import (
	"github.com/bits-and-blooms/bitset"
	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/checkpoint/control"
)

var (
	zeroPage [Size]byte
	zeroHash = xxh3.Hash128(zeroPage[:])
)

// hashDetector compares each page with a hash of what the copy has. That hash
// is taken from the bytes that were encoded and not from the live page, which
// may change while it is read and then change back.
type hashDetector struct {
	memory control.Memory
	view   mapping
	backed *bitset.BitSet
	hashes []xxh3.Uint128 // fingerprints, by page
}

func newHashDetector(memory control.Memory) (*hashDetector, error) {
	view, err := mapMemory(memory, unix.PROT_READ)
	if err != nil {
		return nil, err
	}
	n := memory.Pages()
	return &hashDetector{memory, view, bitset.New(uint(n)), make([]xxh3.Uint128, n)}, nil
}

// fingerprint is a hash that is zero for the zero page, as a new copy's are.
func fingerprint(page []byte) xxh3.Uint128 {
	h := xxh3.Hash128(page)
	return xxh3.Uint128{Hi: h.Hi ^ zeroHash.Hi, Lo: h.Lo ^ zeroHash.Lo}
}

func (d *hashDetector) scan(pending *bitset.BitSet) error {
	if err := addBacked(d.backed, d.memory); err != nil {
		return err
	}
	// Blocks are whole words of the bit set, so goroutines never share a word.
	return onEveryCore((len(d.hashes)+BlockPages-1)/BlockPages, func(block int) error {
		for page := block * BlockPages; page < min((block+1)*BlockPages, len(d.hashes)); page++ {
			if d.backed.Test(uint(page)) && !pending.Test(uint(page)) && fingerprint(d.view.pages(Run{page, 1})) != d.hashes[page] {
				pending.Set(uint(page))
			}
		}
		return nil
	})
}

func (d *hashDetector) copied(page int, content []byte) { d.hashes[page] = fingerprint(content) }

func (d *hashDetector) close() { d.view.close() }
