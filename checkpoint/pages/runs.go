package pages

import (
	"errors"
	"iter"
	"os"

	"github.com/bits-and-blooms/bitset"
	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/checkpoint/control"
)

// runsOf yields the members of set as maximal runs.
func runsOf(set *bitset.BitSet) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		for first, ok := set.NextSet(0); ok; first, ok = set.NextSet(first) {
			end, found := set.NextClear(first)
			if !found {
				end = set.Len()
			}
			if !yield(Run{int(first), int(end - first)}) {
				return
			}
			first = end
		}
	}
}

// addRange adds to set the pages that overlap the bytes from start to end.
func addRange(set *bitset.BitSet, start, end uint64) {
	for page := uint(start / Size); page < min(uint((end+Size-1)/Size), set.Len()); page++ {
		set.Set(page)
	}
}

// addBacked adds to set the pages that take room in memory. The others are
// zero, and reading them through a mapping would allocate them.
func addBacked(set *bitset.BitSet, memory control.Memory) error {
	for page, ok := set.NextClear(0); ok; page, ok = set.NextClear(page) {
		start, err := unix.Seek(int(memory.File.Fd()), int64(page)*Size, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return nil
		} else if err != nil {
			return os.NewSyscallError("lseek", err)
		}
		if page = uint(start / Size); set.Test(page) {
			continue
		}
		end, err := unix.Seek(int(memory.File.Fd()), start, unix.SEEK_HOLE)
		if err != nil {
			return os.NewSyscallError("lseek", err)
		}
		addRange(set, uint64(start), uint64(end))
	}
	return nil
}

// Split cuts runs, which are in order, into shares that hold the pages of one
// aligned block of the given number of pages each.
func Split(runs []Run, block int) [][]Run {
	var shares [][]Run
	pieces := make([]Run, 0, len(runs))
	start := 0
	for _, run := range runs {
		for run.Count > 0 {
			if len(pieces) > start && pieces[start].First/block != run.First/block {
				shares, start = append(shares, pieces[start:]), len(pieces)
			}
			n := min(run.Count, block-run.First%block)
			pieces = append(pieces, Run{run.First, n})
			run = Run{run.First + n, run.Count - n}
		}
	}
	if len(pieces) > start {
		shares = append(shares, pieces[start:])
	}
	return shares
}
