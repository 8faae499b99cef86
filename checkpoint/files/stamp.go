package files

import (
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A stamp is what stat says of a file's version.
type stamp struct {
	device, inode      uint64
	size, mtime, ctime int64
}

func stampOf(info fs.FileInfo) stamp {
	st := info.Sys().(*syscall.Stat_t)
	return stamp{uint64(st.Dev), st.Ino, st.Size, info.ModTime().UnixNano(), changeTime(st)} //nolint:unconvert // Dev is narrower on macOS.
}

// A survey tells which files cannot change without their stamp changing, so
// that later passes need not read them. Two kinds of write leave a stamp alone:
// one in the same clock tick as the write before, and one through a shared
// mapping to a page that is already dirty. Neither can happen to a file that was
// mapped nowhere at a moment well after its last change.
//
// The zero survey vouches for nothing.
type survey struct {
	at     time.Time
	device uint64
	mapped map[uint64]bool // by inode alone: an overlay reports another device
}

// A survey takes milliseconds, so a pass makes one only if it has more than this
// to read. The bar is lower for the first pass, which is never inside a pause.
const (
	firstSurveyBytes = 128 << 10
	laterSurveyBytes = 32 << 20
	openCostBytes    = 32 << 10 // as slow to read as a file is to open
)

// vouches reports whether whatever is read from f from now on stays true for as
// long as f has this stamp.
func (s survey) vouches(f *os.File, st stamp) bool {
	tick := 20 * time.Millisecond
	if st.ctime%int64(time.Second) == 0 {
		tick = 2 * time.Second // the file system keeps whole seconds
	}
	if st.device != s.device || s.mapped[st.inode] || !time.Unix(0, st.ctime).Add(tick).Before(s.at) {
		return false
	}
	// A write stamps the file when it begins and may still be copying. Seeking
	// for data takes the inode's lock, and so waits for it.
	_, _ = f.Seek(0, unix.SEEK_DATA)
	return true
}
