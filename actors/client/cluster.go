package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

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

// Servers returns the cluster's servers. A key of any role may ask.
func (c *Client) Servers(ctx context.Context) ([]api.Server, error) {
	return call[[]api.Server](ctx, c, repeatable, http.MethodGet, "/servers", nil)
}

// AddServer has the leader admit a server, and returns them all. It takes a server key.
func (c *Client) AddServer(ctx context.Context, server api.Server) ([]api.Server, error) {
	return call[[]api.Server](ctx, c, repeatable, http.MethodPost, "/servers", server)
}

// Metrics returns the leader's metrics in Prometheus's text format.
func (c *Client) Metrics(ctx context.Context) (text []byte, err error) {
	err = c.stream(ctx, repeatable, func() string { return "/metrics" }, func(answer *http.Response) (err error) {
		text, err = io.ReadAll(answer.Body)
		return err
	})
	return text, err
}

// History returns the retained records from a position on (0 is the start), and
// the position that follows.
func (c *Client) History(ctx context.Context, from uint64) ([]scheduler.Record, uint64, error) {
	return c.history(ctx, repeatable, fmt.Sprintf("/history?from=%d", from))
}

// FollowHistory hands to each, in batches, the records from a position on as they
// are committed. It returns when each fails or ctx ends.
func (c *Client) FollowHistory(ctx context.Context, from uint64, each func([]scheduler.Record) error) error {
	for {
		records, next, err := c.history(ctx, enduring, fmt.Sprintf("/history?follow&from=%d", from))
		if err != nil {
			return err
		}
		if err := each(records); err != nil {
			return err
		}
		from = next
	}
}

func (c *Client) history(ctx context.Context, how persistence, path string) (records []scheduler.Record, next uint64, err error) {
	err = c.stream(ctx, how, func() string { return path }, func(answer *http.Response) (err error) {
		records = nil
		if next, err = strconv.ParseUint(answer.Header.Get(api.NextHeader), 10, 64); err != nil {
			return err
		}
		for lines := json.NewDecoder(answer.Body); ; {
			var record scheduler.Record
			if err := lines.Decode(&record); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			records = append(records, record)
		}
	})
	return records, next, err
}
