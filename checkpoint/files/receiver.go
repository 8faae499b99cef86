package files

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// A Receiver applies the passes of one Sender to a directory, and never writes
// outside it. What the directory held before stays, unless the stream has an
// entry of the same name; a directory with such contents is never removed.
// Nothing is synced to disk. A Receiver is not for concurrent use.
type Receiver struct {
	tree *tree
	in   [readAhead]decoder
	pass uint32
	file *incoming
	err  error
}

// readAhead is how many chunks may be between being read and being applied.
const readAhead = 4

// incoming is the file between an opOpen and its opClose.
type incoming struct {
	*os.File
	name string // in the tree's current directory
	size int64  // -1 if not known
}

// NewReceiver returns a Receiver for dir, which it creates if need be.
func NewReceiver(dir string) (*Receiver, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	t, err := openTree(dir)
	if err != nil {
		return nil, err
	}
	return &Receiver{tree: t}, nil
}

// Close releases the directory.
func (rc *Receiver) Close() error {
	if rc.file != nil {
		_ = rc.file.Close() // its pass has failed already
		rc.file = nil
	}
	return rc.tree.close()
}

// Pass reads exactly one pass from r, in large reads, and applies it. A stream
// that ends early gives [io.ErrUnexpectedEOF]. After an error the directory is
// partly updated and every later pass fails too.
func (rc *Receiver) Pass(r io.Reader) error {
	if rc.err == nil {
		if err := rc.receive(r); err != nil {
			rc.err = fmt.Errorf("receive files into %s: %w", rc.tree.root.Name(), err)
		}
		rc.pass++
	}
	return rc.err
}

func (rc *Receiver) receive(r io.Reader) error {
	last, err := rc.in[0].nextChunk(r, rc.pass)
	switch {
	case err != nil:
	case last:
		err = rc.applyChunk(&rc.in[0])
	default:
		err = rc.receiveRest(r)
	}
	if err != nil {
		return err
	}
	if rc.file != nil {
		return fmt.Errorf("%w: the pass ends inside a file", ErrMalformed)
	}
	return rc.tree.settle()
}

// receiveRest applies chunks, from the first on, while it reads those that follow.
// Decrypting them takes about as long as writing them.
func (rc *Receiver) receiveRest(r io.Reader) (err error) {
	read, spare := make(chan *decoder, readAhead), make(chan *decoder, readAhead)
	read <- &rc.in[0]
	for i := 1; i < readAhead; i++ {
		spare <- &rc.in[i]
	}
	applied := make(chan error)
	go func() {
		var err error
		for chunk := range read {
			if err = rc.applyChunk(chunk); err != nil {
				break
			}
			spare <- chunk
		}
		close(spare)
		applied <- err
	}()
	for chunk := range spare {
		var last bool
		if last, err = chunk.nextChunk(r, rc.pass); err != nil {
			break
		}
		if read <- chunk; last {
			break
		}
	}
	close(read)
	return cmp.Or(<-applied, err)
}

func (rc *Receiver) applyChunk(chunk *decoder) error {
	for len(chunk.rest) > 0 {
		rec, err := chunk.record()
		if err != nil {
			return err
		}
		if err := rc.apply(rec); err != nil {
			return err
		}
	}
	return nil
}

func (rc *Receiver) apply(rec record) error {
	if inFile := rec.op > opOpen; inFile != (rc.file != nil) {
		return fmt.Errorf("%w: record of type %d is out of place", ErrMalformed, rec.op)
	}
	switch rec.op {
	case opRemove:
		return rc.tree.remove(rec.path)
	case opDir:
		return rc.tree.mkdir(rec.path, rec.attrs)
	case opSymlink:
		return rc.tree.symlink(rec.path, string(rec.data), rec.mtime)
	case opOpen:
		return rc.open(rec.path)
	case opData:
		return rc.file.write(rec.data, rec.offset)
	case opHole:
		if punchHole(rc.file.File, rec.offset, blockSize) != nil {
			return rc.file.write(zeros[:], rec.offset)
		}
		return nil
	default:
		return rc.finish(rec.offset, rec.attrs)
	}
}

func (rc *Receiver) open(path string) error {
	t := rc.tree
	name, err := t.enter(path)
	if err != nil {
		return err
	}
	const flags = os.O_WRONLY | syscall.O_NONBLOCK // which spares os two calls of fcntl
	file := &incoming{name: name}
	if old := t.made[path]; old != nil && old.kind.IsRegular() {
		file.size = -1
		file.File, err = t.dir.OpenFile(name, flags, 0)
		if errors.Is(err, fs.ErrPermission) && t.dir.Chmod(name, 0o600) == nil {
			file.File, err = t.dir.OpenFile(name, flags, 0)
		}
	} else {
		err = t.create(path, name, 0, func() (err error) {
			file.File, err = t.dir.OpenFile(name, flags|os.O_CREATE|os.O_EXCL, 0o600)
			return err
		})
	}
	if err == nil {
		rc.file = file
	}
	return err
}

func (f *incoming) write(data []byte, offset int64) error {
	n, err := f.WriteAt(data, offset)
	if f.size >= 0 && n > 0 {
		f.size = max(f.size, offset+int64(n))
	}
	return err
}

func (rc *Receiver) finish(size int64, a attrs) (err error) {
	f := rc.file
	rc.file = nil
	if f.size != size {
		err = f.Truncate(size)
	}
	if err := errors.Join(err, f.Chmod(a.mode), f.Close()); err != nil {
		return err
	}
	return rc.tree.setTime(f.name, a.mtime)
}
