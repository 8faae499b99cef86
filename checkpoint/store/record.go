package store

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"
)

// A record is the unit of both the wire and the disk, so the checksum that a
// saver computes is the one that a loader checks. Numbers are little-endian.
//
//	tag u8, payload length u32, xxh3 of the payload seeded with the tag u64, payload
type record []byte

const (
	recordPrefix = 13
	maxPayload   = 1 << 20
)

type tag byte

const (
	// A generation.
	tagHeader tag = 'H'
	tagFiles  tag = 'F'
	tagPages  tag = 'P'
	tagEnd    tag = 'E'

	// Requests, each with a header. That of a save is the delta on offer, if any.
	tagSave tag = 'S'
	tagLoad tag = 'L'

	// Answers.
	tagSendDelta tag = 'd'
	tagSendWhole tag = 'w'
	tagStored    tag = 's'
	tagFailed    tag = '!' // the reason
	tagDamaged   tag = '?' // the reason

	tagAlive tag = '.'
)

// errCorrupt marks bytes that are not what a Saver wrote, wherever that happened.
var errCorrupt = errors.New("corrupt data")

func (r record) tag() tag        { return tag(r[0]) }
func (r record) payload() []byte { return r[recordPrefix:] }

func (r record) unexpected() error {
	return fmt.Errorf("%w: record %q is out of place", errCorrupt, r[0])
}

func appendRecord(buf []byte, t tag, payload []byte) []byte {
	buf = binary.LittleEndian.AppendUint32(append(buf, byte(t)), uint32(len(payload)))
	buf = binary.LittleEndian.AppendUint64(buf, xxh3.HashSeed(payload, uint64(t)))
	return append(buf, payload...)
}

func (h header) encode() []byte {
	text, _ := json.Marshal(h) // numbers and a string cannot fail
	return text
}

type recordReader struct {
	r   *bufio.Reader
	buf record
}

func newRecordReader(r io.Reader) *recordReader { return &recordReader{r: bufio.NewReader(r)} }

// next returns a record whose checksum holds. It is valid until the next call.
func (rr *recordReader) next() (record, error) {
	prefix, err := rr.r.Peek(recordPrefix)
	if errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, err
	}
	length, sum := binary.LittleEndian.Uint32(prefix[1:]), binary.LittleEndian.Uint64(prefix[5:])
	if length > maxPayload {
		return nil, fmt.Errorf("%w: a record of %d bytes", errCorrupt, length)
	}
	size := recordPrefix + int(length)
	rr.buf = slices.Grow(rr.buf[:0], size)[:size]
	if _, err := io.ReadFull(rr.r, rr.buf); err != nil {
		return nil, err
	}
	if xxh3.HashSeed(rr.buf.payload(), uint64(rr.buf.tag())) != sum {
		return nil, fmt.Errorf("%w: wrong checksum", errCorrupt)
	}
	return rr.buf, nil
}
