//go:build !linux

package fleet

import (
	"context"
	"errors"
)

var errNotLinux = errors.New("agents need Linux; run this there, or use `drover simulate`")

func openProcesses(context.Context, Needs) (backend, error) { return nil, errNotLinux }

// Init is the first process of a machine, on Linux.
func Init(context.Context, []string) error { return errNotLinux }
