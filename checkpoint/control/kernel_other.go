//go:build !linux

package control

import (
	"errors"
	"os"
)

func newSealedFile(int64) (*os.File, error) { return nil, errors.New("live moves need Linux") }

func trackWrites([]byte) *os.File { return nil }
