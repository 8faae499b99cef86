// Package client calls a cluster's API. It finds the leader among the servers of
// a key file, keeps its connection, and repeats a request only where that is safe.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/credential"
)

// patience is how long an ordinary call waits out an election or a restart.
const patience = 30 * time.Second

// ErrUncertain is the cause when a request that must not be made twice got no
// answer. It may have been carried out.
var ErrUncertain = errors.New("the request may have been carried out")

// Client is safe for concurrent use.
//
// A client that has never reached a server fails as soon as it has tried them
// all. After that it waits for them to come back: Wait and the Follow methods for
// as long as their context lasts, the others for 30 seconds.
type Client struct {
	// OnOutage, if set before the first call, hears once of each outage that a call waits out.
	OnOutage func(error)

	servers []string
	caller  *api.Caller
	leader  atomic.Int64 // the server to try first
	reached atomic.Bool
}

// New returns a client of the key's cluster. It connects at the first call.
func New(key *credential.Key) *Client {
	return &Client{servers: key.Servers, caller: api.NewCaller(key)}
}

// Close drops the connections.
func (c *Client) Close() { c.caller.Close() }

// persistence says how a call meets an outage.
type persistence int

const (
	// repeatable may be made any number of times.
	repeatable persistence = iota
	// once is repeated only if it is certain that nothing was done.
	once
	// enduring is repeatable, and never gives up on a server that was there.
	enduring
)

// try makes an attempt with one server after another until one settles the matter.
func (c *Client) try(ctx context.Context, how persistence, attempt func(server string) error) error {
	if len(c.servers) == 0 {
		return errors.New("the key file lists no server; copy it again from the directory of a server that has started")
	}
	var backoff api.Backoff
	var since time.Time
	for told := false; ; {
		err := c.round(how, attempt)
		if !api.Passing(err) || !c.reached.Load() {
			return err
		}
		if api.StatusOf(err) == http.StatusServiceUnavailable {
			err = errors.New("no server leads the cluster; more than half of them must be running and able to reach each other")
		}
		switch waited := time.Since(since); {
		case since.IsZero():
			since = time.Now()
		case waited > patience && how != enduring:
			return err
		case waited > time.Second && !told && c.OnOutage != nil:
			told = true
			c.OnOutage(err)
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}

// round tries each server once, beginning with the one that answered last.
func (c *Client) round(how persistence, attempt func(server string) error) (failure error) {
	first := int(c.leader.Load())
	for i := range c.servers {
		at := (first + i) % len(c.servers)
		err := attempt(c.servers[at])
		link, broken := errors.AsType[*api.LinkError](err)
		if !broken || link.Sent {
			c.reached.Store(true)
		}
		switch {
		case how == once && (broken && link.Sent || api.StatusOf(err) == http.StatusInternalServerError):
			return fmt.Errorf("%s; %w, so see `drover status` before you repeat it", err.Error(), ErrUncertain)
		case !api.Passing(err):
			c.leader.Store(int64(at))
			return err
		case failure == nil || !broken: // a server that answers says more than one that is down
			failure = err
		}
	}
	return failure
}

// call sends body, unless it is nil, as JSON, and decodes the answer.
func call[T any](ctx context.Context, c *Client, how persistence, method, path string, body any) (result T, err error) {
	request := api.Request{Method: method, Path: path}
	if body != nil {
		if request.Body, err = json.Marshal(body); err != nil {
			return result, err
		}
	}
	err = c.try(ctx, how, func(server string) error { return c.caller.Call(ctx, server, request, &result) })
	return result, err
}

// stream hands the answer to a GET to read. Each attempt asks for its path afresh.
func (c *Client) stream(ctx context.Context, how persistence, path func() string, read func(*http.Response) error) error {
	return c.try(ctx, how, func(server string) error {
		answer, err := c.caller.Open(ctx, server, api.Request{Method: http.MethodGet, Path: path()})
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		return read(answer)
	})
}
