package client

import (
	"context"
	"net/http"
	"net/url"
	"sync"

	"github.com/drover-sched/drover/actors/api"
)

// ServerStates asks each of the cluster's servers how it stands.
func (c *Client) ServerStates(ctx context.Context) ([]api.ServerState, error) {
	servers, err := c.Servers(ctx)
	if err != nil {
		return nil, err
	}
	states := make([]api.ServerState, len(servers))
	var calls sync.WaitGroup
	for i, server := range servers {
		calls.Go(func() {
			if c.caller.Call(ctx, server.API, api.Request{Method: http.MethodGet, Path: "/server"}, &states[i]) != nil {
				states[i] = api.ServerState{Server: server, State: api.Unreachable}
			}
		})
	}
	calls.Wait()
	return states, ctx.Err()
}

// RemoveServer has the leader stop counting a server. It takes a server key.
func (c *Client) RemoveServer(ctx context.Context, id string) error {
	_, err := call[[]api.Server](ctx, c, repeatable, http.MethodDelete, "/servers/"+url.PathEscape(id), nil)
	return err
}

// Servers returns the cluster's servers. A key of any role may ask.
func (c *Client) Servers(ctx context.Context) ([]api.Server, error) {
	return call[[]api.Server](ctx, c, repeatable, http.MethodGet, "/servers", nil)
}

// AddServer has the leader admit a server, and returns them all. It takes a server key.
func (c *Client) AddServer(ctx context.Context, server api.Server) ([]api.Server, error) {
	return call[[]api.Server](ctx, c, repeatable, http.MethodPost, "/servers", server)
}
