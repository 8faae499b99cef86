package agent

import (
	"context"
	"io/fs"
	"os"
	"time"
)

// maxFootprint bounds the look at a task's directory, which may be a large shared one.
const maxFootprint = 10_000

// A footprint changes when a file below a directory is written. It compares files'
// times only with each other, since a file server has a clock of its own.
type footprint struct {
	entries int
	bytes   int64
	// times is the sum of the modification times, and may wrap around.
	times time.Duration
}

// footprintOf reports false if the directory is too large, or could not be read.
func footprintOf(dir string) (f footprint, whole bool) {
	err := fs.WalkDir(os.DirFS(dir), ".", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		f.bytes, f.times = f.bytes+info.Size(), f.times+time.Duration(info.ModTime().UnixNano())
		if f.entries++; f.entries > maxFootprint {
			return fs.SkipAll
		}
		return nil
	})
	return f, err == nil && f.entries <= maxFootprint
}

// stopForCheckpoint is pause for a files task, and notes whether that saved anything.
func (r *Run) stopForCheckpoint(ctx context.Context) error {
	before, whole := footprintOf(r.Dir())
	if _, err := r.pause(ctx); err != nil {
		return err
	}
	if whole {
		after, whole := footprintOf(r.Dir())
		r.stoppedInVain.Store(whole && after == before)
	}
	return nil
}

// StoppedInVain reports whether the latest [Run.Save] stopped a files task that
// wrote no file in answer, and so lost what it had done since it last did.
func (r *Run) StoppedInVain() bool { return r.stoppedInVain.Load() }
