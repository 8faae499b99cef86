package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/drover-sched/drover/checkpoint/control"
	"github.com/drover-sched/drover/checkpoint/files"
	"github.com/drover-sched/drover/checkpoint/pages"
)

// Loaded is what a generation holds besides the directory.
type Loaded struct {
	// Memory is for [control.Worker.Load]. Its File is nil if the generation has
	// no memory, and otherwise the caller's to close.
	Memory control.Memory
	// Note is what the Pause hook returned.
	Note []byte
}

// Load restores generation id from the [Store.Serve] at the other end of conn,
// and closes conn. The task's directory goes to dir, which must be empty or
// absent, and is left empty after an error. If that error is [ErrDamaged], load
// the generation before; otherwise this one is worth another try.
func Load(ctx context.Context, conn net.Conn, id ID, dir string) (Loaded, error) {
	l := newLink(ctx, conn)
	defer l.close()
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return Loaded{}, fmt.Errorf("load %v: %s is not empty; give a fresh directory", id, dir)
	}
	receiver, err := files.NewReceiver(dir)
	if err != nil {
		return Loaded{}, fmt.Errorf("load %v: %w", id, err)
	}
	defer receiver.Close()

	ld := loader{dir: receiver}
	err = ld.load(l, id)
	if ld.image != nil {
		ld.image.Close()
	}
	if err != nil {
		_ = ld.Memory.File.Close() // may be nil
		return Loaded{}, errors.Join(fmt.Errorf("load %v: %w", id, explain(ctx, err)), empty(dir))
	}
	return ld.Loaded, nil
}

type loader struct {
	Loaded
	dir     *files.Receiver
	image   *pages.Image
	decoder pages.Decoder
}

// load applies the chain that ends in id, from its whole generation on.
func (ld *loader) load(l *link, id ID) error {
	if err := l.send(tagLoad, header{Version: version, ID: id}.encode()); err != nil {
		return err
	}
	var last header
	for depth := 0; ; depth++ {
		g, err := readGeneration(l.next)
		switch {
		case err != nil:
		case g.Depth != depth || depth > 0 && !g.restsOn(last):
			err = fmt.Errorf("the holder sent %v out of turn", g.ID)
		case depth == 0 && g.MemoryBytes != 0:
			err = ld.allocate(g.MemoryBytes)
		}
		if err != nil {
			return err
		}
		if err := ld.apply(g); err != nil {
			return err
		}
		if last = g.header; g.ID == id {
			ld.Note = bytes.Clone(g.note())
			return nil
		}
	}
}

func (ld *loader) allocate(size int64) (err error) {
	if ld.Memory, err = control.NewMemory(size); err == nil {
		ld.image, err = pages.NewImage(ld.Memory)
	}
	return err
}

func (ld *loader) apply(g *generationReader) error {
	for {
		if err := g.advance(); err != nil || g.ended() {
			return err
		}
		section := &sectionReader{from: g, rest: g.current.payload()}
		var err error
		switch {
		case g.current.tag() == tagFiles:
			if err = ld.dir.Pass(section); err != nil && !errors.Is(err, files.ErrMalformed) && section.err == nil {
				return err // the trouble is with this node's disk
			}
		case ld.image != nil:
			err = ld.decoder.Decode(section, ld.image)
		default:
			err = g.current.unexpected()
		}
		if section.err != nil {
			return section.err
		}
		if err != nil { // it was stored as it was sent, and it was sent wrong
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		}
	}
}

// empty removes what is in dir, read-only directories too.
func empty(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, files.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	return err
}
