package pages

import (
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"
)

// Version is the version of the frame format. A batch is a sequence of frames
// that ends with one of no extents. Numbers are little-endian.
//
//	frame   version u8, compressed u8, extents u16, payload length u32, extent..., payload
//	extent  first page u32, pages u16, form u16
//
// The payload is the pages of all extents but the zero ones, as they are or as
// one S2 block. Frames carry no checksum: that is left to TLS or the store.
const Version = 1

const (
	headerSize = 8
	extentSize = 8
	framePages = 64 // at most; small enough to stay in a core's cache
	maxPreface = headerSize + framePages*extentSize
	maxPayload = framePages * Size
)

// A form says how an extent's pages are represented.
type form uint16

const (
	formWhole form = iota
	formZero       // pages that have become zero; no payload
	formDelta      // XOR with the content that the copy has
)

type extent struct {
	Run
	form form
}

var errDamaged = errors.New("damaged page frame")

// A Decoder applies batches of frames to an Image. The zero value is ready.
type Decoder struct {
	preface       [maxPreface]byte
	extents       [framePages]extent
	packed, plain []byte
}

// Decode reads exactly one batch from r into image. After an error the image
// holds part of the batch.
func (d *Decoder) Decode(r io.Reader, image *Image) error {
	for {
		end, err := d.decodeFrame(r, image)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return fmt.Errorf("read pages: %w", err)
		}
		if end {
			return nil
		}
	}
}

func (d *Decoder) decodeFrame(r io.Reader, image *Image) (end bool, err error) {
	header := d.preface[:headerSize]
	if _, err := io.ReadFull(r, header); err != nil {
		return false, err
	}
	if header[0] != Version {
		return false, fmt.Errorf("the frames are of version %d and this release reads version %d; upgrade drover", header[0], Version)
	}
	compressed, count, length := header[1] != 0, int(binary.LittleEndian.Uint16(header[2:])), int64(binary.LittleEndian.Uint32(header[4:]))
	if count > framePages || length > maxPayload {
		return false, errDamaged
	}
	extents := d.extents[:count]
	size, err := d.readExtents(r, extents, len(image.Bytes())/Size)
	switch {
	case err != nil:
		return false, err
	case compressed:
		return false, d.applyCompressed(r, extents, int(length), size, image)
	case int(length) != size:
		return false, errDamaged
	}
	for _, e := range extents {
		switch e.form {
		case formZero:
			clear(image.view.pages(e.Run))
		case formWhole:
			if _, err := io.ReadFull(r, image.writable(e.Run)); err != nil {
				return false, err
			}
		case formDelta:
			if _, err := io.ReadFull(r, d.scratch()[:e.Count*Size]); err != nil {
				return false, err
			}
			subtle.XORBytes(image.view.pages(e.Run), image.view.pages(e.Run), d.plain)
		}
	}
	return count == 0, nil
}

func (d *Decoder) scratch() []byte {
	if d.plain == nil {
		d.packed, d.plain = make([]byte, maxPayload), make([]byte, maxPayload)
	}
	return d.plain
}

// readExtents fills extents and returns the size of their payload.
func (d *Decoder) readExtents(r io.Reader, extents []extent, statePages int) (size int, err error) {
	table := d.preface[:len(extents)*extentSize]
	if _, err := io.ReadFull(r, table); err != nil {
		return 0, err
	}
	total := 0
	for i := range extents {
		b := table[i*extentSize:]
		e := extent{
			Run{int(binary.LittleEndian.Uint32(b)), int(binary.LittleEndian.Uint16(b[4:]))},
			form(binary.LittleEndian.Uint16(b[6:])),
		}
		if total += e.Count; total > framePages || e.First+e.Count > statePages || e.form > formDelta {
			return 0, errDamaged
		}
		if e.form != formZero {
			size += e.Count * Size
		}
		extents[i] = e
	}
	return size, nil
}

func (d *Decoder) applyCompressed(r io.Reader, extents []extent, length, size int, image *Image) error {
	plain := d.scratch()
	packed := d.packed[:length]
	if _, err := io.ReadFull(r, packed); err != nil {
		return err
	}
	if n, err := s2.DecodedLen(packed); err != nil || n != size {
		return errDamaged
	}
	plain, err := s2.Decode(plain, packed)
	if err != nil {
		return errDamaged
	}
	for _, e := range extents {
		switch target := image.view.pages(e.Run); e.form {
		case formZero:
			clear(target)
		case formWhole:
			plain = plain[copy(image.writable(e.Run), plain):]
		case formDelta:
			plain = plain[subtle.XORBytes(target, target, plain):]
		}
	}
	return nil
}
