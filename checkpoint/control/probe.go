package control

import (
	"os"

	"golang.org/x/sys/unix"
)

// KernelTracks reports whether the kernel would note the writes of a worker that
// ran as this process does. A yes costs the process one descriptor for good.
func KernelTracks() bool {
	page, err := unix.Mmap(-1, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANON)
	if err != nil {
		return false
	}
	defer unix.Munmap(page) //nolint:errcheck // It was mapped just now.
	pagemap := trackWrites(page)
	return pagemap != nil && pagemap.Close() == nil
}
