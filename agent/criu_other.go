//go:build !linux

package agent

import (
	"context"
	"errors"
)

// An agent needs Linux, and Open says so. This file only lets the rest build.

func checkCRIU(context.Context) error { return errors.ErrUnsupported }

func dumpable(_ string, argv []string) []string { return argv }

type treePrecopy struct{}

func dumpTree(int, string, *treePrecopy) error { return errors.ErrUnsupported }

func (*Run) precopyTree(context.Context) {}

func (*Run) dropPrecopy() {}

func (*Run) restoreTree(context.Context) error { return errors.ErrUnsupported }
