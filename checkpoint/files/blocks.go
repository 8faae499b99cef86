package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// A block is a part of a file that is not all zero. Zeros count as a hole
// however they are stored, which keeps the stream the same for the same bytes.
type block struct {
	offset int64
	hash   xxh3.Uint128
}

var zeros [blockSize]byte

// sendFile reads the file e and sends how it differs from old, which may be nil.
func (s *Sender) sendFile(ctx context.Context, e entry, old *sent) error {
	// Without O_NONBLOCK, a pipe that has taken the file's place would hang us.
	f, err := e.root.OpenFile(e.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return e.unlessChanged(err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	now := &sent{attrs: attrsOf(info), seen: s.out.pass}
	if st := stampOf(info); s.survey.vouches(f, st) {
		now.stamp = st
	}
	p := patch{out: &s.out, path: e.path}
	if old != nil {
		p.old, p.blocks = old.blocks, make([]block, 0, len(old.blocks))
	}
	if now.size, err = s.read(ctx, f, info, &p); err != nil {
		return err
	}
	p.holesBefore(now.size)
	if p.opened || old == nil || old.attrs != now.attrs || old.size != now.size {
		p.record(opClose).number(now.size).attrs(now.attrs)
		s.stats.Entries++
	}
	now.blocks = p.blocks
	s.sent[e.path] = now
	return nil
}

// read feeds f to p and returns its size, which is smaller than info says if
// the file has shrunk meanwhile.
func (s *Sender) read(ctx context.Context, f *os.File, info fs.FileInfo, p *patch) (int64, error) {
	size := info.Size()
	sparse := info.Sys().(*syscall.Stat_t).Blocks*512 < size
	for offset := int64(0); ; offset += readSize {
		if err := cmp.Or(ctx.Err(), s.out.err); err != nil {
			return 0, err
		}
		if sparse {
			offset = skipHole(f, offset, size)
		}
		if offset >= size {
			return size, nil
		}
		want := int(min(readSize, size-offset))
		s.buf = slices.Grow(s.buf[:0], want)[:want]
		n, err := f.ReadAt(s.buf, offset)
		if errors.Is(err, io.EOF) {
			size = offset + int64(n)
		} else if err != nil {
			return 0, err
		}
		p.compare(offset, s.buf[:n])
	}
}

// skipHole returns the first offset from this one on that is worth reading.
func skipHole(f *os.File, offset, size int64) int64 {
	data, err := f.Seek(offset, unix.SEEK_DATA)
	switch {
	case errors.Is(err, syscall.ENXIO):
		return size
	case err != nil:
		return offset
	}
	return data - data%readSize
}

// A patch turns the receiver's version of a file into the one being read.
type patch struct {
	out    *encoder
	path   string
	opened bool
	old    []block // the receiver's, from where reading has got to
	blocks []block
}

func (p *patch) record(o op) *encoder {
	if !p.opened {
		p.opened = true
		p.out.record(opOpen).text(p.path)
	}
	return p.out.record(o)
}

// compare sends each run of changed blocks in data, which was read at offset.
func (p *patch) compare(offset int64, data []byte) {
	run := 0
	for at := 0; at < len(data); at += blockSize {
		end := min(at+blockSize, len(data))
		if !p.changed(offset+int64(at), data[at:end]) {
			p.send(offset+int64(run), data[run:at])
			run = end
		}
	}
	p.send(offset+int64(run), data[run:])
}

func (p *patch) send(offset int64, data []byte) {
	if len(data) > 0 {
		p.record(opData).number(offset).bytes(data)
	}
}

// changed notes a block and reports whether its bytes must be sent.
func (p *patch) changed(offset int64, data []byte) bool {
	if bytes.Equal(data, zeros[:len(data)]) {
		return false
	}
	p.holesBefore(offset)
	b := block{offset, xxh3.Hash128(data)}
	p.blocks = append(p.blocks, b)
	if len(p.old) == 0 || p.old[0].offset != offset {
		return true
	}
	old := p.old[0]
	p.old = p.old[1:]
	return old != b
}

// holesBefore clears the old blocks that reading has passed without a match.
func (p *patch) holesBefore(offset int64) {
	for ; len(p.old) > 0 && p.old[0].offset < offset; p.old = p.old[1:] {
		p.record(opHole).number(p.old[0].offset)
	}
}
