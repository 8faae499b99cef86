//go:build !linux

package guard

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// Guards need Linux, and [CheckProc] says so. This file only lets the rest build.

// Now returns 0.
func Now() time.Duration { return 0 }

// BootID returns nothing.
func BootID() string { return "" }

func unread(uintptr) int64 { return 0 }

func becomeGuard() error { return errors.ErrUnsupported }

func startInCgroup(*syscall.SysProcAttr, *os.File) {}

type alarm struct{ rings chan struct{} }

func newAlarm() (*alarm, error) { return nil, errors.ErrUnsupported }

func (*alarm) set(time.Duration) error { return errors.ErrUnsupported }
