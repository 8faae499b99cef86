package criu

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// capture stores an image of a dump: one of pages as a patch on p, any other as it is.
func (p *Precopy) capture(s *streamer, name string) error {
	path := filepath.Join(s.images, name)
	return s.onPipe(name, func(pipe *os.File) error {
		if !strings.HasPrefix(name, "pages-") {
			return create(path, func(file io.Writer) error {
				_, err := io.Copy(file, pipe)
				return err
			})
		}
		pages, err := newPageReader(pipe, s.exited)
		if err != nil {
			return err
		}
		defer pages.close()
		return create(path+patchSuffix, func(file io.Writer) error { return p.writePatch(file, pages) })
	})
}

func create(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// A pageReader reads the pipe of an image of pages. That pipe holds the task's own
// pages and not copies, and once criu has closed it, criu briefly writes a system
// call into the task's code. So a read counts only if the pipe was still open after
// it, and the rest is read when criu has ended.
type pageReader struct {
	pipe            *os.File
	exited          <-chan struct{}
	peekOut, peekIn *os.File // a pipe through which the first is read without emptying it
	null            *os.File
}

func newPageReader(pipe *os.File, exited <-chan struct{}) (*pageReader, error) {
	r := &pageReader{pipe: pipe, exited: exited}
	var err error
	if r.null, err = os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		r.peekOut, r.peekIn, err = os.Pipe()
	}
	if err != nil {
		r.close()
		return nil, err
	}
	widen(pipe)
	widen(r.peekIn)
	return r, nil
}

func (r *pageReader) close() { _, _, _ = r.null.Close(), r.peekOut.Close(), r.peekIn.Close() }

func (r *pageReader) Read(b []byte) (int, error) {
	n, err := unix.Tee(int(r.pipe.Fd()), int(r.peekIn.Fd()), len(b), 0)
	if errors.Is(err, unix.EINTR) {
		return 0, nil
	} else if err != nil {
		return 0, os.NewSyscallError("tee", err)
	}
	if _, err := io.ReadFull(r.peekOut, b[:n]); err != nil {
		return 0, err
	}
	hangUp := []unix.PollFd{{Fd: int32(r.pipe.Fd())}}
	switch closed, err := unix.Poll(hangUp, 0); {
	case errors.Is(err, unix.EINTR):
		return 0, nil
	case err != nil:
		return 0, os.NewSyscallError("poll", err)
	case closed > 0:
		<-r.exited
		return r.pipe.Read(b)
	}
	return int(n), splice(r.null, r.pipe, nil, n)
}
