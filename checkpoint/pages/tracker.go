// Package pages finds the pages of a worker's state that have changed, and
// writes and reads them as frames.
//
// A [Tracker] follows one copy of the state, such as the destination of a move
// or a chain of checkpoints, and knows which pages that copy lacks. An
// [Encoder] writes those pages to any io.Writer as a batch of frames, and a
// [Decoder] applies a batch to an [Image]:
//
//	t, err := source.Track()
//	enc := pages.NewEncoder(t)
//	for each generation {
//		err = t.Scan()
//		_, err = enc.Encode(w, t.Take(t.Pending()))
//	}
//
// The worker may run meanwhile. The copy is exact after a Scan and an Encode of
// all that is pending during which the worker was paused.
package pages

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/bits-and-blooms/bitset"

	"github.com/drover-sched/drover/checkpoint/control"
)

// Size is the size of a page in bytes.
const Size = control.PageSize

// A Kind is a way to find changed pages.
type Kind string

// The kinds of tracker.
const (
	Auto   Kind = ""       // Kernel where it works, otherwise Hash
	Kernel Kind = "kernel" // write protection; a scan costs next to nothing
	Hash   Kind = "hash"   // a hash of each page; a scan reads the whole state
)

// A Source is a worker's state, open for tracking. The kernel keeps only one
// dirty set per worker and each scan consumes it, so a Source shares what it
// finds among its trackers: a move that is aborted takes nothing away from the
// next checkpoint. Hence never use two Sources of one worker at the same time.
// A Source needs no closing.
type Source struct {
	memory control.Memory
	kind   Kind

	mu     sync.Mutex
	kernel map[*kernelDetector]struct{}
}

// NewSource prepares to track memory, whose files must stay open meanwhile.
func NewSource(memory control.Memory, kind Kind) (*Source, error) {
	switch {
	case kind == Auto && memory.Pagemap != nil:
		kind = Kernel
	case kind == Auto:
		kind = Hash
	case kind == Kernel && memory.Pagemap == nil:
		return nil, errors.New("the kernel tracker needs Linux 6.7 and a worker that may call userfaultfd; use the hash tracker")
	case kind != Kernel && kind != Hash:
		return nil, fmt.Errorf("unknown tracker %q; use kernel or hash", kind)
	}
	return &Source{memory: memory, kind: kind, kernel: map[*kernelDetector]struct{}{}}, nil
}

// Kind returns the kind of tracker in use, never Auto.
func (s *Source) Kind() Kind { return s.kind }

// Size returns the size of the state in bytes.
func (s *Source) Size() int64 { return s.memory.Size }

// A detector finds pages that differ from what a copy has.
type detector interface {
	// scan adds them to pending. Meanwhile copied may be called for those already there.
	scan(pending *bitset.BitSet) error
	// copied notes the content that the copy was given for a page. Calls for
	// different pages may be concurrent.
	copied(page int, content []byte)
	close()
}

// A Run is a range of consecutive pages.
type Run struct{ First, Count int }

// A Tracker knows which pages one copy of the state lacks. The copy starts out
// zeroed. Pages count as copied once they are taken, so after a failed Encode,
// or if a batch is lost, close the Tracker and start a new copy. Several
// Encoders may work for it at once, but of its methods only ScanBeside may run then.
type Tracker struct {
	memory   control.Memory
	detector detector
	pending  *bitset.BitSet
	nonzero  []bool              // in the copy, by page
	previous map[int]*remembered // what the copy has, for a few pages; see Remember
}

// Track starts a new copy, for which every page in use is pending.
func (s *Source) Track() (*Tracker, error) {
	n := s.memory.Pages()
	t := &Tracker{memory: s.memory, pending: bitset.New(uint(n)), nonzero: make([]bool, n)}
	var err error
	if s.kind == Kernel {
		t.detector, err = newKernelDetector(s)
	} else {
		t.detector, err = newHashDetector(s.memory)
	}
	if err != nil {
		return nil, err
	}
	if err := addBacked(t.pending, s.memory); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close releases the tracker.
func (t *Tracker) Close() { t.detector.close() }

// Scan adds the pages that have changed to those that are pending.
func (t *Tracker) Scan() error { return t.detector.scan(t.pending) }

// ScanBeside is a Scan of a paused worker that takes no time from the pages already
// pending: it takes them, and calls encode with them meanwhile. Since they are then
// final, the scan leaves only others pending.
func (t *Tracker) ScanBeside(encode func([]Run) error) error {
	runs := slices.Collect(runsOf(t.pending))
	scanned := make(chan error, 1)
	go func() { scanned <- t.Scan() }()
	err := cmp.Or(encode(runs), <-scanned)
	t.remove(runs)
	return err
}

// Pending returns the number of pages that the copy is known to lack.
func (t *Tracker) Pending() int { return int(t.pending.Count()) }

// FullBlocks returns a bit for each block, the lowest first, that is set if all of
// the block is pending.
func (t *Tracker) FullBlocks() []byte {
	blocks := make([]byte, (t.memory.Pages()/BlockPages+7)/8)
	for run := range runsOf(t.pending) {
		for block := (run.First + BlockPages - 1) / BlockPages; block < (run.First+run.Count)/BlockPages; block++ {
			blocks[block/8] |= 1 << (block % 8)
		}
	}
	return blocks
}

// Take removes up to limit pending pages and returns them in order. All of them
// must be given to an Encoder.
func (t *Tracker) Take(limit int) []Run {
	var runs []Run
	for run := range runsOf(t.pending) {
		if run.Count = min(run.Count, limit); run.Count == 0 {
			break
		}
		runs = append(runs, run)
		limit -= run.Count
	}
	t.remove(runs)
	return runs
}

// remove takes runs, all of which are pending, out of that set.
func (t *Tracker) remove(runs []Run) {
	for _, run := range runs {
		t.pending.FlipRange(uint(run.First), uint(run.First+run.Count))
	}
}

// remembered is the content of a page in the copy, nil until it is next sent.
type remembered struct{ content []byte }

// maxRemembered bounds the pages that Remember keeps: 64 MiB.
const maxRemembered = 64 << 20 / Size

// Remember keeps the content of the pages now pending when they are encoded,
// so that from then on only their changed bytes take room in a frame. It pays
// on a slow link, for pages that keep changing a little.
func (t *Tracker) Remember() {
	if t.previous == nil {
		t.previous = map[int]*remembered{}
	}
	for page := range t.pending.EachSet() {
		if len(t.previous) == maxRemembered {
			return
		}
		if t.previous[int(page)] == nil {
			t.previous[int(page)] = new(remembered)
		}
	}
}
