// Package files mirrors a directory over a one-way stream.
//
// A [Sender] writes passes and a [Receiver] applies them in order. The first
// pass holds the whole tree and each later one the blocks that changed. The
// directory may change during a pass; a pass over a still directory leaves an
// exact copy. A first pass depends on the tree alone, so it also serves as an
// archive that can be named by its digest: see [Pack] and [NewFilteredSender].
//
// The copy keeps contents, holes, modes, modification times, symbolic links and
// deletions. It does not keep owners (nor, therefore, the set-ID bits of files),
// extended attributes, sockets, pipes, devices, or the mode and time of the top
// directory. Hard links become separate files.
//
// The stream has no checksum: what carries or stores it must have one.
package files

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
)

// ErrMalformed marks a stream that no Sender wrote.
var ErrMalformed = errors.New("malformed file stream")

// A pass is a run of chunks, so that a receiver can read in bulk and still stop
// at its end. A chunk is a header and whole records. The header is the version,
// 1 on the last chunk and otherwise 0, the number of the pass, and the length
// of the records; the last two are 32 bits, little-endian.
const (
	version    = 1
	headerSize = 10
	chunkSize  = 256 << 10 // a chunk is written once it is this full
	maxChunk   = 1 << 20
	blockSize  = 16 << 10
	readSize   = 16 * blockSize
	maxPath    = 4096
)

// An op begins a record. Numbers follow as varints, strings with their length.
type op byte

const (
	opRemove  op = iota + 1 // path; a directory is emptied first
	opDir                   // path, mode, time
	opSymlink               // path, target, time
	opOpen                  // path of a new or known file
	opData                  // offset, bytes
	opHole                  // offset of a block that is now zero
	opClose                 // size, mode, time
)

// attrs are what the copy keeps of an entry besides its contents.
type attrs struct {
	mode  fs.FileMode // without the type
	mtime int64       // nanoseconds since 1970
}

func keptMode(mode fs.FileMode, isDir bool) fs.FileMode {
	if isDir {
		return mode & (fs.ModePerm | fs.ModeSticky | fs.ModeSetgid)
	}
	return mode & (fs.ModePerm | fs.ModeSticky)
}

// An encoder writes one pass. Its first error sticks.
type encoder struct {
	w       io.Writer
	pass    uint32
	buf     []byte
	written int64
	err     error
}

func (e *encoder) begin(w io.Writer) {
	e.w, e.written = w, 0
	e.buf = append(e.buf[:0], make([]byte, headerSize)...)
}

func (e *encoder) end() error {
	e.flush(1)
	e.pass++
	return e.err
}

func (e *encoder) flush(last byte) {
	if e.err == nil {
		e.buf[0], e.buf[1] = version, last
		binary.LittleEndian.PutUint32(e.buf[2:], e.pass)
		binary.LittleEndian.PutUint32(e.buf[6:], uint32(len(e.buf)-headerSize))
		var n int
		n, e.err = e.w.Write(e.buf)
		e.written += int64(n)
	}
	e.buf = e.buf[:headerSize]
}

func (e *encoder) record(o op) *encoder {
	if len(e.buf) >= chunkSize {
		e.flush(0)
	}
	e.buf = append(e.buf, byte(o))
	return e
}

func (e *encoder) number(n int64) *encoder {
	e.buf = binary.AppendVarint(e.buf, n)
	return e
}

func (e *encoder) text(s string) *encoder {
	e.buf = append(e.number(int64(len(s))).buf, s...)
	return e
}

func (e *encoder) bytes(b []byte) {
	e.buf = append(e.number(int64(len(b))).buf, b...)
}

func (e *encoder) attrs(a attrs) {
	e.number(int64(a.mode)).number(a.mtime)
}

// A decoder reads the records of one chunk at a time. Once a field is bad,
// every later one is zero.
type decoder struct {
	buf  []byte
	rest []byte
	bad  bool
}

// nextChunk reads a chunk of the given pass and reports whether it is the last.
func (d *decoder) nextChunk(r io.Reader, pass uint32) (last bool, err error) {
	var header [headerSize]byte
	if err := readFull(r, header[:]); err != nil {
		return false, err
	}
	number, size := binary.LittleEndian.Uint32(header[2:]), binary.LittleEndian.Uint32(header[6:])
	switch {
	case header[0] > version:
		return false, fmt.Errorf("file stream has version %d and this drover reads %d; upgrade it", header[0], version)
	case header[0] != version || header[1] > 1 || size > maxChunk:
		return false, fmt.Errorf("%w: bad chunk header", ErrMalformed)
	case number != pass:
		return false, fmt.Errorf("%w: got pass %d in place of pass %d", ErrMalformed, number, pass)
	}
	d.buf = slices.Grow(d.buf[:0], int(size))[:size]
	d.rest = d.buf
	return header[1] == 1, readFull(r, d.buf)
}

func readFull(r io.Reader, b []byte) error {
	_, err := io.ReadFull(r, b)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (d *decoder) op() op {
	o := op(d.rest[0])
	d.rest = d.rest[1:]
	return o
}

func (d *decoder) number() int64 {
	v, n := binary.Varint(d.rest)
	if n <= 0 {
		d.rest, d.bad = nil, true
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

func (d *decoder) bytes() []byte {
	n := d.number()
	if n < 0 || n > int64(len(d.rest)) {
		d.rest, d.bad = nil, true
		return nil
	}
	b := d.rest[:n]
	d.rest = d.rest[n:]
	return b
}

// A record holds the fields of any op.
type record struct {
	op     op
	path   string
	offset int64  // the size, in opClose
	data   []byte // the target, in opSymlink; valid until the next chunk
	attrs
}

func (d *decoder) record() (record, error) {
	rec := record{op: d.op()}
	switch rec.op {
	case opRemove, opOpen:
		rec.path = string(d.bytes())
	case opDir:
		rec.path = string(d.bytes())
		rec.mode, rec.mtime = keptMode(fs.FileMode(d.number()), true), d.number()
	case opSymlink:
		rec.path, rec.data, rec.mtime = string(d.bytes()), d.bytes(), d.number()
	case opData:
		rec.offset, rec.data = d.number(), d.bytes()
	case opHole:
		rec.offset = d.number()
	case opClose:
		rec.offset = d.number()
		rec.mode, rec.mtime = keptMode(fs.FileMode(d.number()), false), d.number()
	default:
		d.bad = true
	}
	if d.bad || rec.offset < 0 {
		return record{}, fmt.Errorf("%w: bad record of type %d", ErrMalformed, rec.op)
	}
	return rec, nil
}
