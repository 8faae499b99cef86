//go:build !linux

package pages

import (
	"errors"
	"os"

	"github.com/drover-sched/drover/checkpoint/control"
)

func takeWritten(control.Memory, int64, int64, func(start, end uint64)) error {
	return errors.ErrUnsupported
}

func collapse([]byte, *os.File, int64) {}
