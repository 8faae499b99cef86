package criu

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// serveImage gives a restore an image that [Precopy.capture] has stored.
func serveImage(s *streamer, name string) error {
	path, write := filepath.Join(s.images, name), servePlain
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		path, write = path+patchSuffix, servePatched
		_, err = os.Stat(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return s.reply(false)
	}
	if err := errors.Join(err, s.reply(true)); err != nil {
		return err
	}
	return s.onPipe(name, func(pipe *os.File) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := write(pipe, file); !errors.Is(err, unix.EPIPE) { // criu need not read an image to its end
			return err
		}
		return nil
	})
}

func servePlain(pipe, image *os.File) error {
	_, err := io.Copy(pipe, image)
	return err
}

func servePatched(pipe, patch *os.File) error {
	precopy, err := os.Open(filepath.Join(filepath.Dir(patch.Name()), precopyName))
	if err != nil {
		return err
	}
	defer precopy.Close()
	widen(pipe)
	return applyPatch(pipe, patch, precopy)
}
