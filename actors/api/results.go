package api

import (
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/s2"

	"github.com/drover-sched/drover/checkpoint/files"
)

// Results travel and rest as one pass of package files inside an S2 stream,
// which gives them checksums and costs next to no time.

// PackResults writes the part of dir that keep accepts.
func PackResults(ctx context.Context, w io.Writer, dir string, keep files.Filter) error {
	packed := s2.NewWriter(w, s2.WriterConcurrency(1), s2.WriterBlockSize(64<<10))
	if _, err := files.NewFilteredSender(dir, keep).Pass(ctx, packed); err != nil {
		return err
	}
	return packed.Close()
}

// UnpackResults writes what PackResults packed into dir, which it makes if need be.
func UnpackResults(r io.Reader, dir string) error { return UnpackInputs(s2.NewReader(r), dir) }

// UnpackInputs writes what files.Pack packed into dir, which it makes if need be.
func UnpackInputs(r io.Reader, dir string) error {
	receiver, err := files.NewReceiver(dir)
	if err != nil {
		return err
	}
	return errors.Join(receiver.Pass(r), receiver.Close())
}
