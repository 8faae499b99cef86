//go:build linux

package main

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/internal/units"
)

// freshMemory shows what this host takes to hand out the memory that a move fills
// and a bare copy has already. A virtual machine may give memory that has been
// free for some seconds back to its hypervisor, and then it takes much longer.
func (r *rig) freshMemory(bytes int64) line {
	allocate := func() (time.Duration, error) {
		memory, err := unix.Mmap(-1, 0, int(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		if err != nil {
			return 0, err
		}
		_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // where the kernel has them
		began := time.Now()
		err = unix.Madvise(memory, unix.MADV_POPULATE_WRITE)
		return time.Since(began), errors.Join(err, unix.Munmap(memory))
	}
	const rest = 5 * time.Second
	rested := r.repeat(1, func() (time.Duration, error) {
		if err := r.sleep(rest); err != nil {
			return 0, err
		}
		return allocate()
	})
	return line{fmt.Sprintf("This host allocates %s that has been free for %v", units.Size(bytes), rest), rested, "just freed", r.repeat(3, allocate), noted}
}
