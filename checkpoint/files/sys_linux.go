package files

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func changeTime(st *syscall.Stat_t) int64 { return st.Ctim.Nano() }

func punchHole(f *os.File, offset, size int64) error {
	return unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, size)
}

// takeSurvey finds the files that any process of this user has mapped.
func takeSurvey(dir string) survey {
	info, err := os.Stat(dir)
	if err != nil || !stampsEveryWrite(dir) {
		return survey{}
	}
	s := survey{at: time.Now(), device: stampOf(info).device, mapped: map[uint64]bool{}}
	processes, _ := os.ReadDir("/proc")
	if len(processes) == 0 {
		return survey{}
	}
	for _, process := range processes {
		if _, err := strconv.Atoi(process.Name()); err != nil {
			continue
		}
		// This fails for a process that has ended or is another user's.
		mappings, _ := os.ReadFile("/proc/" + process.Name() + "/maps")
		for line := range bytes.Lines(mappings) {
			// Each line is: addresses, "rw-s" if shared, offset, device, inode.
			if _, rest, _ := bytes.Cut(line, []byte(" ")); len(rest) > 3 && rest[3] == 's' {
				inode, _ := strconv.ParseUint(string(bytes.Fields(rest)[3]), 10, 64)
				s.mapped[inode] = true
			}
		}
	}
	return s
}

// stampsEveryWrite reports whether dir's file system stamps files by this
// host's clock, also on the first write through a new mapping. Network file
// systems do not do the first, nor tmpfs the second.
func stampsEveryWrite(dir string) bool {
	var st unix.Statfs_t
	if unix.Statfs(dir, &st) != nil {
		return false
	}
	switch st.Type {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return true
	}
	return false
}
