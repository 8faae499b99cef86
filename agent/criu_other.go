//go:build !linux

package agent

import (
	"context"
	"errors"
)

func checkCRIU(context.Context) error { return errors.ErrUnsupported }
