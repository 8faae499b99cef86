package courier

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/archive"
	"github.com/drover-sched/drover/scheduler"
)

// cacheBytes bounds the cache, but for the inputs that were used last.
const cacheBytes = 8 << 30

// Inputs writes the task's inputs, if it has any, into dir.
func (c *Courier) Inputs(ctx context.Context, order scheduler.Order, dir string) error {
	if order.Spec.Inputs == "" {
		return nil
	}
	packed, err := c.cached(ctx, order)
	if err != nil {
		return fmt.Errorf("fetch the inputs: %w", err)
	}
	defer packed.Close()
	return api.UnpackInputs(packed, dir)
}

// cached opens the inputs in the cache. Of the tasks that need the same ones at
// the same time, one downloads them.
func (c *Courier) cached(ctx context.Context, order scheduler.Order) (*os.File, error) {
	item, err := archive.Inputs(order.Spec.Inputs)
	if err != nil {
		return nil, err
	}
	cache, err := c.openCache()
	if err != nil {
		return nil, err
	}
	release, err := c.claim(ctx, item)
	if err != nil {
		return nil, err
	}
	defer release()
	cache.Touch(item)
	if file, err := cache.Get(item); !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := persist(ctx, func() error { return c.download(ctx, order, cache, item) }); err != nil {
		return nil, err
	}
	defer cache.Trim(cacheBytes) //nolint:errcheck // A cache that is too large fails no task.
	return cache.Get(item)
}

// openCache tries again after a failure, such as a disk that was full.
func (c *Courier) openCache() (_ *archive.Archive, err error) {
	c.opening.Lock()
	defer c.opening.Unlock()
	if c.cache == nil {
		c.cache, err = archive.Open(c.cacheDir)
	}
	return c.cache, err
}

// claim waits until nobody else is downloading an item.
func (c *Courier) claim(ctx context.Context, item archive.Item) (release func(), err error) {
	mine := make(chan struct{})
	for {
		other, taken := c.downloading.LoadOrStore(item, mine)
		if !taken {
			return func() { c.downloading.Delete(item); close(mine) }, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// download asks one server after another.
func (c *Courier) download(ctx context.Context, order scheduler.Order, cache *archive.Archive, item archive.Item) error {
	err := error(api.ErrNoServers)
	for _, server := range c.servers() {
		var answer *http.Response
		if answer, err = c.caller.Open(ctx, server, request(order, http.MethodGet, "inputs")); err == nil {
			err = cache.Put(item, answer.Body)
			answer.Body.Close()
		}
		if !api.Passing(err) {
			break
		}
	}
	return err
}
