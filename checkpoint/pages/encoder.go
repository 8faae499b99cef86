package pages

import (
	"bytes"
	"crypto/subtle"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/klauspost/compress/s2"
)

// An Encoder writes a Tracker's pages as frames. It leaves out zero pages that
// the copy has already, and compresses only while that saves more time in the
// writer than it takes.
type Encoder struct {
	tracker *Tracker
	// Both buffers keep maxPreface bytes free in front of the payload, so that
	// a frame is one write.
	plain, packed []byte
	extents       []extent
	pages, size   int // in the frame so far: all pages, and bytes of payload
	hasDelta      bool
	written       int64
	meter         meter
}

// NewEncoder returns an encoder for t's pages.
func NewEncoder(t *Tracker) *Encoder {
	return &Encoder{
		tracker: t,
		plain:   make([]byte, maxPreface+min(framePages, t.memory.Pages())*Size),
		extents: make([]extent, 0, framePages),
	}
}

// Encode writes runs, which come from [Tracker.Take], as one batch. It returns
// the number of bytes written.
func (e *Encoder) Encode(w io.Writer, runs []Run) (int64, error) {
	return e.EncodeAll(w, func(yield func([]Run) bool) { yield(runs) })
}

// EncodeAll is like Encode for runs that are handed out bit by bit, as when
// several encoders share the work.
func (e *Encoder) EncodeAll(w io.Writer, shares iter.Seq[[]Run]) (int64, error) {
	e.written = 0
	for runs := range shares {
		for _, run := range runs {
			if err := e.add(w, run); err != nil {
				return e.written, err
			}
		}
	}
	if e.pages > 0 {
		if err := e.flush(w); err != nil {
			return e.written, err
		}
	}
	err := e.flush(w) // the empty frame
	return e.written, err
}

func (e *Encoder) add(w io.Writer, run Run) error {
	for run.Count > 0 {
		n := min(run.Count, framePages-e.pages)
		if err := e.read(Run{run.First, n}); err != nil {
			return err
		}
		run = Run{run.First + n, run.Count - n}
		if e.pages == framePages {
			if err := e.flush(w); err != nil {
				return err
			}
		}
	}
	return nil
}

// read adds run to the frame. It takes a private copy, since the worker may be
// writing, and takes it through the file, which costs no page faults.
func (e *Encoder) read(run Run) error {
	t, payload := e.tracker, e.plain[maxPreface:]
	start := e.size
	if _, err := t.memory.File.ReadAt(payload[start:][:run.Count*Size], int64(run.First)*Size); err != nil {
		return fmt.Errorf("read the worker's state: %w", err)
	}
	for i := range run.Count {
		page, content := run.First+i, payload[start+i*Size:][:Size]
		t.detector.copied(page, content)
		zero, wasZero := bytes.Equal(content, zeroPage[:]), !t.nonzero[page]
		if zero && wasZero {
			continue
		}
		t.nonzero[page] = !zero
		f := t.represent(page, content, zero)
		if f != formZero {
			if e.size != start+i*Size {
				copy(payload[e.size:], content)
			}
			e.size += Size
		}
		e.hasDelta = e.hasDelta || f == formDelta
		e.extend(page, f)
	}
	return nil
}

// represent chooses the form of a page, and turns content into that form.
func (t *Tracker) represent(page int, content []byte, zero bool) form {
	previous := t.previous[page]
	switch {
	case zero:
		if previous != nil {
			previous.content = nil
		}
		return formZero
	case previous == nil:
		return formWhole
	case previous.content == nil:
		previous.content = bytes.Clone(content)
		return formWhole
	}
	subtle.XORBytes(content, content, previous.content)
	subtle.XORBytes(previous.content, previous.content, content)
	return formDelta
}

func (e *Encoder) extend(page int, f form) {
	e.pages++
	if n := len(e.extents); n > 0 {
		if last := &e.extents[n-1]; last.form == f && last.First+last.Count == page {
			last.Count++
			return
		}
	}
	e.extents = append(e.extents, extent{Run{page, 1}, f})
}

// flush writes the frame and starts the next.
func (e *Encoder) flush(w io.Writer) error {
	buffer, length, compressed := e.plain, e.size, byte(0)
	if e.size > 0 && (e.hasDelta || e.meter.shouldCompress()) {
		if n := e.compress(); n < e.size {
			buffer, length, compressed = e.packed, n, 1
		}
	}
	frame := buffer[maxPreface-headerSize-len(e.extents)*extentSize : maxPreface+length]
	b := append(frame[:0], Version, compressed)
	b = binary.LittleEndian.AppendUint16(b, uint16(len(e.extents)))
	b = binary.LittleEndian.AppendUint32(b, uint32(length))
	for _, x := range e.extents {
		b = binary.LittleEndian.AppendUint32(b, uint32(x.First))
		b = binary.LittleEndian.AppendUint16(b, uint16(x.Count))
		b = binary.LittleEndian.AppendUint16(b, uint16(x.form))
	}
	e.extents, e.pages, e.size, e.hasDelta = e.extents[:0], 0, 0, false

	start := time.Now()
	n, err := w.Write(frame)
	e.meter.wrote(n, time.Since(start))
	e.written += int64(n)
	return err
}

func (e *Encoder) compress() int {
	if e.packed == nil {
		e.packed = make([]byte, maxPreface+s2.MaxEncodedLen(maxPayload))
	}
	start := time.Now()
	n := len(s2.Encode(e.packed[maxPreface:], e.plain[maxPreface:][:e.size]))
	e.meter.compressed(e.size-n, time.Since(start))
	return n
}
