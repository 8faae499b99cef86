// Package store keeps a task's checkpoints on another node.
//
// A generation is a task's state at one pause: its directory, its memory if it
// is a live task, and a note that means something only to the caller. A [Saver]
// on the task's node sends generations to the [Store] of a holder, and [Load]
// brings one back on any node. Each save or load takes one connection, which the
// caller has authenticated; for a Store on the same node use [net.Pipe].
//
// A generation is either whole or a delta on the one before. It exists only once
// it is complete, checksummed and synced, and never changes after that. Damage to
// a generation also damages the deltas that rest on it.
package store

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"
)

// An ID names a generation. No two attempts to save may use the same one, since
// an attempt that seemed to fail may have been stored.
type ID struct {
	Task   uint64 `json:"task"`
	Epoch  uint64 `json:"epoch"`
	Number uint64 `json:"number"`
}

func (id ID) String() string {
	return fmt.Sprintf("generation %d.%d of task %d", id.Epoch, id.Number, id.Task)
}

// Compare orders IDs by task, and then from oldest to newest.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Task, other.Task), cmp.Compare(id.Epoch, other.Epoch), cmp.Compare(id.Number, other.Number))
}

// ErrDamaged means that the holder can never deliver a generation: it, or one
// that it rests on, is missing, unreadable or corrupt. Fall back to an older one.
// Any other error, such as a broken connection, says nothing about the generation.
var ErrDamaged = errors.New("damaged checkpoint")

// MaxNote is the largest note, in bytes.
const MaxNote = 32 << 10

const (
	version  = 1  // of generations and of the protocol
	maxChain = 32 // generations, the whole one included
)

// A header opens a generation. Passes of the directory and batches of pages
// follow, and then the end: a digest of all earlier records, and the note.
type header struct {
	Version int `json:"version"`
	ID      ID  `json:"id"`
	// Chain is a random name that a whole generation shares with its deltas.
	Chain       string `json:"chain"`
	Depth       int    `json:"depth"` // 0 if whole
	Base        ID     `json:"base,omitzero"`
	MemoryBytes int64  `json:"memory_bytes"`
}

// restsOn reports whether h is the delta that follows base.
func (h header) restsOn(base header) bool {
	return h.Base == base.ID && h.ID.Task == base.ID.Task && h.Chain == base.Chain && h.Depth == base.Depth+1
}

func parseHeader(rec record, want tag) (header, error) {
	var h header
	if rec.tag() != want {
		return h, rec.unexpected()
	}
	err := json.Unmarshal(rec.payload(), &h)
	if h.Version > version {
		return h, fmt.Errorf("checkpoint format %d is newer than the %d of this drover; upgrade it", h.Version, version)
	}
	if err != nil || h.Version != version || h.Depth < 0 || h.Depth >= maxChain {
		return h, fmt.Errorf("%w: bad header", errCorrupt)
	}
	return h, nil
}

// A digest stands for a sequence of records, so that none can go missing, be
// repeated or change places.
type digest uint64

func (d *digest) add(rec record) { *d = digest(xxh3.HashSeed(rec[:recordPrefix], uint64(*d))) }

// A generationReader checks the records of one generation as it yields them.
type generationReader struct {
	header
	source  func() (record, error)
	current record
	digest  digest
}

// readGeneration reads a header, which is then the current record.
func readGeneration(source func() (record, error)) (*generationReader, error) {
	rec, err := source()
	if err != nil {
		return nil, err
	}
	h, err := parseHeader(rec, tagHeader)
	return &generationReader{header: h, source: source, current: rec}, err
}

func (g *generationReader) ended() bool { return g.current.tag() == tagEnd }

// note is valid once the generation has ended.
func (g *generationReader) note() []byte { return g.current.payload()[8:] }

func (g *generationReader) advance() error {
	g.digest.add(g.current)
	rec, err := g.source()
	if err != nil {
		return err
	}
	switch end := rec.payload(); rec.tag() {
	case tagFiles, tagPages:
	case tagEnd:
		if len(end) < 8 || digest(binary.LittleEndian.Uint64(end)) != g.digest {
			return fmt.Errorf("%w: records are missing or out of order", errCorrupt)
		}
	default:
		return rec.unexpected()
	}
	g.current = rec
	return nil
}

// copyTo writes the current record and the rest of the generation to w.
func (g *generationReader) copyTo(w io.Writer) error {
	for {
		if _, err := w.Write(g.current); err != nil || g.ended() {
			return err
		}
		if err := g.advance(); err != nil {
			return err
		}
	}
}

// A generationWriter gathers the records of one generation into large writes.
type generationWriter struct {
	w       io.Writer
	buf     []byte
	limit   int // of buf, at which it is written
	digest  digest
	written int64
}

func (g *generationWriter) add(t tag, payload []byte) error {
	start := len(g.buf)
	g.buf = appendRecord(g.buf, t, payload)
	g.digest.add(g.buf[start:])
	g.written += int64(len(g.buf) - start)
	if len(g.buf) < g.limit {
		return nil
	}
	return g.flush()
}

func (g *generationWriter) flush() error {
	_, err := g.w.Write(g.buf)
	g.buf = g.buf[:0]
	return err
}

func (g *generationWriter) end(note []byte) error {
	if err := g.add(tagEnd, append(binary.LittleEndian.AppendUint64(nil, uint64(g.digest)), note...)); err != nil {
		return err
	}
	return g.flush()
}

// A sectionWriter turns a pass or a batch into records.
type sectionWriter struct {
	*generationWriter
	tag tag
}

func (s sectionWriter) Write(p []byte) (int, error) {
	for at := 0; at < len(p); at += maxPayload {
		if err := s.add(s.tag, p[at:min(at+maxPayload, len(p))]); err != nil {
			return at, err
		}
	}
	return len(p), nil
}

// A sectionReader reads the pass or batch that starts in the current record.
type sectionReader struct {
	from *generationReader
	rest []byte
	err  error
}

func (s *sectionReader) Read(p []byte) (int, error) {
	for len(s.rest) == 0 && s.err == nil {
		t := s.from.current.tag()
		if s.err = s.from.advance(); s.err == nil && s.from.current.tag() != t {
			s.err = fmt.Errorf("%w: %v breaks off in a pass or batch", ErrDamaged, s.from.ID)
		}
		if s.err == nil {
			s.rest = s.from.current.payload()
		}
	}
	n := copy(p, s.rest)
	s.rest = s.rest[n:]
	return n, s.err
}
