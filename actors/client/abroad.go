package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/drover-sched/drover/scheduler"
)

// Room returns the free cores that the cluster advertises to a neighbour.
func (c *Client) Room(ctx context.Context, neighbour scheduler.ClusterID) ([]scheduler.Room, error) {
	return call[[]scheduler.Room](ctx, c, repeatable, http.MethodGet, "/room?for="+url.QueryEscape(string(neighbour)), nil)
}

// Get hands the answer of any route that only reads to read.
func (c *Client) Get(ctx context.Context, path string, read func(*http.Response) error) error {
	return c.stream(ctx, repeatable, func() string { return path }, read)
}
