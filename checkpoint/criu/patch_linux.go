package criu

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// A patch stands for one of criu's images of pages, under that image's name with
// patchSuffix. It is a sequence of pieces, each an offset and a length in bytes as
// little-endian i64. They name a part of the precopy, or else the offset is
// inPatch and the bytes follow.
const (
	patchSuffix = ".patch"
	pieceSize   = 16
	inPatch     = -1
)

// writePatch turns an image of pages into a patch on p.
func (p *Precopy) writePatch(patch io.Writer, image io.Reader) error {
	w := patchWriter{out: bufio.NewWriterSize(patch, chunkSize), precopy: p}
	buffer := make([]byte, chunkSize)
	for {
		n, err := io.ReadFull(image, buffer)
		ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !ended {
			return err
		}
		if err := w.add(buffer[:n]); err != nil {
			return err
		}
		if ended {
			w.endRun()
			return w.out.Flush()
		}
	}
}

type patchWriter struct {
	out        *bufio.Writer // keeps its first error
	precopy    *Precopy
	first, end int // the run of the precopy's pages that is yet to be written
}

func (w *patchWriter) add(chunk []byte) error {
	unwritten := 0
	for at := 0; at+pageSize <= len(chunk); at += pageSize {
		page, found := w.precopy.find(chunk[at:][:pageSize], w.end)
		if !found {
			continue
		}
		if err := w.literal(chunk[unwritten:at]); err != nil {
			return err
		}
		if page != w.end {
			w.endRun()
			w.first = page
		}
		w.end, unwritten = page+1, at+pageSize
	}
	return w.literal(chunk[unwritten:])
}

func (w *patchWriter) literal(content []byte) error {
	if len(content) == 0 {
		return nil
	}
	w.endRun()
	w.piece(inPatch, len(content))
	_, err := w.out.Write(content)
	return err
}

func (w *patchWriter) endRun() {
	if w.first < w.end {
		w.piece(w.first*pageSize, (w.end-w.first)*pageSize)
		w.first = w.end
	}
}

func (w *patchWriter) piece(offset, length int) {
	_, _ = w.out.Write(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(w.out.AvailableBuffer(), uint64(offset)), uint64(length)))
}

// applyPatch writes the image that a patch stands for to a blocking pipe.
func applyPatch(pipe, patch, precopy *os.File) error {
	for at := int64(0); ; {
		var piece [pieceSize]byte
		if n, err := patch.ReadAt(piece[:], at); n == 0 && errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read %s: %w", patch.Name(), err)
		}
		at += pieceSize
		from, offset, length := precopy, int64(binary.LittleEndian.Uint64(piece[:])), int64(binary.LittleEndian.Uint64(piece[8:]))
		if length <= 0 {
			return fmt.Errorf("%s is damaged", patch.Name())
		}
		if offset == inPatch {
			from, offset = patch, at
			at += length
		}
		if err := splice(pipe, from, &offset, length); err != nil {
			return err
		}
	}
}

// splice passes bytes on without copying them. One of the files must be a pipe, and
// offset is nil if from is.
func splice(to, from *os.File, offset *int64, length int64) error {
	for length > 0 {
		n, err := unix.Splice(int(from.Fd()), offset, int(to.Fd()), nil, int(min(length, pipeSize)), 0)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return &os.PathError{Op: "splice", Path: from.Name(), Err: err}
		case n == 0:
			return fmt.Errorf("read %s: %w", from.Name(), io.ErrUnexpectedEOF)
		}
		length -= n
	}
	return nil
}
