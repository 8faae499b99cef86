package courier

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"sync"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/checkpoint/files"
	"github.com/drover-sched/drover/scheduler"
)

// Results delivers the task's declared outputs from dir or, if it has none, all
// of dir. It passes over an output that is missing, and a shared directory.
func (c *Courier) Results(ctx context.Context, order scheduler.Order, dir string) error {
	if order.Spec.Cwd == "" && !isEmpty(dir) {
		if err := c.deliverResults(ctx, order, dir); err != nil {
			return fmt.Errorf("deliver the results: %w", err)
		}
	}
	return nil
}

func isEmpty(dir string) bool {
	f, err := os.Open(dir)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer f.Close()
	_, err = f.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

func (c *Courier) deliverResults(ctx context.Context, order scheduler.Order, dir string) (err error) {
	var keep files.Filter
	if len(order.Spec.Outputs) > 0 {
		if keep, err = files.Only(order.Spec.Outputs...); err != nil {
			return err
		}
	}
	var delivered sync.Map
	deliver := func(ctx context.Context, server string) error {
		if _, done := delivered.Load(server); done {
			return nil
		}
		put := request(order, http.MethodPut, "results")
		put.Stream = func(w io.Writer) error { return api.PackResults(ctx, w, dir, keep) }
		err := c.caller.Call(ctx, server, put, nil)
		if err == nil {
			delivered.Store(server, true)
		}
		return err
	}
	return persist(ctx, func() error { return api.Spread(ctx, c.servers(), deliver) })
}
