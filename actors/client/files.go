package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"

	"github.com/dustin/go-humanize"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/checkpoint/files"
	"github.com/drover-sched/drover/scheduler"
)

// Inputs are the files that a task's directory starts with.
type Inputs struct {
	// Digest names them in a spec.
	Digest string

	paths []string
	keep  files.Filter
}

// ReadInputs reads the files and directories that will arrive under their base
// names, less what matches a pattern of files.Exclude.
func ReadInputs(ctx context.Context, paths, exclude []string) (*Inputs, error) {
	keep, err := files.Exclude(exclude...)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	if _, err := files.Pack(ctx, &bounded{hash, api.MaxFilesBytes}, paths, keep); err != nil {
		return nil, fmt.Errorf("read the inputs: %w", err)
	}
	return &Inputs{hex.EncodeToString(hash.Sum(nil)), paths, keep}, nil
}

type bounded struct {
	io.Writer
	room int64
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.room -= int64(len(p)); b.room < 0 {
		return 0, fmt.Errorf("they are larger than the limit of %s; run the task in a shared directory with --cwd", humanize.IBytes(api.MaxFilesBytes))
	}
	return b.Writer.Write(p)
}

// Upload sends inputs, unless the cluster has them.
func (c *Client) Upload(ctx context.Context, inputs *Inputs) error {
	return c.UploadPacked(ctx, inputs.Digest, func(w io.Writer) error {
		_, err := files.Pack(ctx, w, inputs.paths, inputs.keep)
		return err
	})
}

// UploadPacked is Upload for inputs that write puts out as files.Pack would.
func (c *Client) UploadPacked(ctx context.Context, digest string, write func(io.Writer) error) error {
	path := "/inputs/" + digest
	return c.try(ctx, repeatable, func(server string) error {
		err := c.caller.Call(ctx, server, api.Request{Method: http.MethodGet, Path: path}, nil)
		if api.StatusOf(err) != http.StatusNotFound {
			return err
		}
		return c.caller.Call(ctx, server, api.Request{Method: http.MethodPut, Path: path, Stream: write}, nil)
	})
}

// Fetch copies the results of a task that has ended into dir, over any files of
// the same names. It reports whether there were any; if not, dir is not made.
func (c *Client) Fetch(ctx context.Context, id scheduler.TaskID, dir string) (found bool, err error) {
	err = c.stream(ctx, repeatable, func() string { return taskPath(id, "/results") }, func(answer *http.Response) error {
		if found = answer.StatusCode != http.StatusNoContent; !found {
			return nil
		}
		return api.UnpackResults(answer.Body, dir)
	})
	return found, err
}

// Log writes a task's log so far.
func (c *Client) Log(ctx context.Context, id scheduler.TaskID, w io.Writer) error {
	var written int64
	return c.stream(ctx, repeatable, func() string { return taskPath(id, "/log") }, func(answer *http.Response) error {
		if _, err := io.CopyN(io.Discard, answer.Body, written); err != nil {
			return err
		}
		n, err := io.Copy(w, answer.Body)
		written += n
		return err
	})
}

// FollowLog writes a task's log as it grows, and returns when the task has ended.
func (c *Client) FollowLog(ctx context.Context, id scheduler.TaskID, w io.Writer) error {
	var at api.LogPosition
	for ended := false; !ended; {
		err := c.stream(ctx, enduring, func() string { return taskPath(id, "/log/"+at.String()) }, func(answer *http.Response) (err error) {
			if ended = answer.StatusCode == http.StatusNoContent; ended {
				return nil
			}
			if at, err = api.ParseLogPosition(answer.Header.Get(api.PositionHeader)); err != nil {
				return err
			}
			n, err := io.Copy(w, answer.Body)
			at.Offset += n
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
