package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"
)

// A stored generation is open for reading, at its header.
type stored struct {
	*generationReader
	file *os.File
}

func (g stored) close() { _ = g.file.Close() }

func (s *Store) open(id ID) (stored, error) {
	file, err := os.Open(s.Path(id))
	if err != nil {
		return stored{}, asDamage(s.Path(id), err)
	}
	g, err := readGeneration(newRecordReader(file).next)
	if err == nil && g.ID != id {
		err = fmt.Errorf("%w: it holds %v", errCorrupt, g.ID)
	}
	if err != nil {
		_ = file.Close()
		return stored{}, asDamage(s.Path(id), err)
	}
	return stored{g, file}, nil
}

// asDamage marks those errors in reading a file that will not go away.
func asDamage(path string, err error) error {
	for _, lasting := range []error{errCorrupt, io.ErrUnexpectedEOF, fs.ErrNotExist, syscall.EIO} {
		if errors.Is(err, lasting) {
			return fmt.Errorf("%w: %s: %w", ErrDamaged, path, err)
		}
	}
	return err
}

// A chain is a whole generation and deltas on it, in order.
type chain []stored

func (c chain) close() {
	for _, g := range c {
		g.close()
	}
}

// openChain opens all that it takes to load a generation.
func (s *Store) openChain(id ID) (chain, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g, err := s.open(id)
	if err != nil {
		return nil, err
	}
	bases, err := s.openBases(g.header)
	if err != nil {
		g.close()
		return nil, err
	}
	return append(bases, g), nil
}

// openBases opens the generations that h rests on.
func (s *Store) openBases(h header) (chain, error) {
	var c chain
	for h.Depth > 0 {
		base, err := s.open(h.Base)
		if err == nil {
			c = append(c, base)
			if !h.restsOn(base.header) || h.Base.Compare(h.ID) >= 0 {
				err = fmt.Errorf("%w: %s is not the base of %v", ErrDamaged, base.file.Name(), h.ID)
			}
		}
		if err != nil {
			c.close()
			return nil, err
		}
		h = base.header
	}
	slices.Reverse(c)
	return c, nil
}

func (c chain) copyTo(w io.Writer) error {
	for _, g := range c {
		if err := g.copyTo(w); err != nil {
			return asDamage(g.file.Name(), err)
		}
	}
	return nil
}

// A chain is read through before a delta is added, or one bad byte would spoil
// every later generation. A large one is read only as often as scrubRate allows.
const (
	alwaysScrubBytes = 64 << 20
	scrubRate        = 10 << 20 // bytes per second and task
)

// canExtend reports whether the delta h would have a sound chain beneath it.
func (s *Store) canExtend(h header) bool {
	bases, err := s.openBases(h)
	if err != nil || len(bases) == 0 {
		return false
	}
	defer bases.close()
	var size int64
	for _, g := range bases {
		info, err := g.file.Stat()
		if err != nil {
			return false
		}
		size += info.Size()
	}
	return !s.scrubDue(h.ID.Task, size) || bases.copyTo(io.Discard) == nil
}

func (s *Store) scrubDue(task uint64, size int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if size > alwaysScrubBytes && time.Since(s.verified[task]).Seconds()*scrubRate < float64(size) {
		return false
	}
	s.verified[task] = time.Now()
	return true
}
