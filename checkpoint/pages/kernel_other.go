//go:build !linux

package pages

import (
	"errors"

	"github.com/drover-sched/drover/checkpoint/control"
)

func takeWritten(control.Memory, []pageRegion, func(pageRegion)) error { return errors.ErrUnsupported }

func collapse([]byte) {}
