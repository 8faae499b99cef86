package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/scheduler"
)

// Nodes returns every node, by pool.
func (c *Client) Nodes(ctx context.Context) ([]api.Node, error) {
	return call[[]api.Node](ctx, c, repeatable, http.MethodGet, "/nodes", nil)
}

// Pools returns every pool and what it has spent.
func (c *Client) Pools(ctx context.Context) ([]api.Pool, error) {
	return call[[]api.Pool](ctx, c, repeatable, http.MethodGet, "/pools", nil)
}

// Drain begins to empty a node or, with undo, lets it take tasks again.
func (c *Client) Drain(ctx context.Context, node scheduler.NodeID, undo bool) (api.Node, error) {
	method := http.MethodPost
	if undo {
		method = http.MethodDelete
	}
	return call[api.Node](ctx, c, repeatable, method, "/nodes/"+url.PathEscape(string(node))+"/drain", nil)
}

// Metrics returns the leader's metrics in Prometheus's text format.
func (c *Client) Metrics(ctx context.Context) (text []byte, err error) {
	err = c.Get(ctx, "/metrics", func(answer *http.Response) (err error) {
		text, err = io.ReadAll(answer.Body)
		return err
	})
	return text, err
}
