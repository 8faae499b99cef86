package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
)

// Access is what the peer on one connection may do.
type Access struct {
	// Task is the one task whose generations it may load or save.
	Task uint64
	// MaySave allows a save by returning nil; without it the peer can only load.
	// It is asked when the save begins and again just before it counts, so that
	// it can refuse an epoch that has ended meanwhile.
	MaySave func(ID) error
}

// Serve answers the one [Saver.Save] or [Load] at the other end of conn, and
// closes conn. The peer has been told of any error, if it could be. A save that
// fails leaves nothing behind.
func (s *Store) Serve(ctx context.Context, conn net.Conn, access Access) error {
	l := newLink(ctx, conn)
	defer l.close()
	err := explain(ctx, s.serve(l, access))
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		err = fmt.Errorf("%w; free space in %s", err, s.dir)
	}
	if err != nil {
		l.refuse(err)
	}
	return err
}

func (s *Store) serve(l *link, access Access) error {
	rec, err := l.next()
	if err != nil {
		return err
	}
	kind := tagLoad
	if rec.tag() == tagSave {
		kind = tagSave
	}
	request, err := parseHeader(rec, kind)
	switch {
	case err != nil:
		return err
	case request.ID.Task != access.Task:
		return fmt.Errorf("the connection is for task %d, not task %d", access.Task, request.ID.Task)
	case kind == tagLoad:
		return s.serveLoad(l, request.ID)
	case access.MaySave == nil:
		return errors.New("the connection is for loading only")
	}
	if err := l.keepingAlive(func() error { return s.serveSave(l, request, access.MaySave) }); err != nil {
		return err
	}
	_ = l.send(tagStored, nil) // it is stored whether or not the saver hears
	return nil
}

func (s *Store) serveLoad(l *link, id ID) error {
	c, err := s.openChain(id)
	if err != nil {
		return err
	}
	defer c.close()
	return c.copyTo(l)
}

func (s *Store) serveSave(l *link, offer header, maySave func(ID) error) error {
	if err := cmp.Or(maySave(offer.ID), s.vacant(offer.ID)); err != nil {
		return err
	}
	dir := s.taskDir(offer.ID.Task)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, "*"+partialSuffix)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()

	answer := tagSendWhole
	if s.canExtend(offer) {
		answer = tagSendDelta
	}
	if err := l.send(answer, nil); err != nil {
		return err
	}
	g, err := readGeneration(l.next)
	if err != nil {
		return err
	}
	if g.ID != offer.ID {
		return fmt.Errorf("got %v in place of %v", g.ID, offer.ID)
	}
	if err := g.copyTo(file); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	if err := maySave(g.ID); err != nil {
		return err
	}
	return s.publish(file, g.header)
}
