// Package courier carries a node's files: it fetches a task's inputs, and delivers
// its log and results to a majority of the servers. Its calls outlast outages,
// for as long as their context does.
package courier

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/archive"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/scheduler"
)

// The causes of the errors that a caller may want to tell apart.
var (
	// ErrRefused says that the scheduler does not hold the run: it has ended, or its lease has.
	ErrRefused = errors.New("the server refused the run")
	// ErrServerFull says that the servers have no room now. A later call may succeed.
	ErrServerFull = errors.New("no room on the server")
)

// Courier is safe for concurrent use.
type Courier struct {
	caller  *api.Caller
	servers func() []string

	cacheDir string
	opening  sync.Mutex
	cache    *archive.Archive // nil until it is first needed

	// downloading maps an item to a channel that is closed when its download has ended.
	downloading sync.Map
}

// New returns a courier for a node key. servers gives the API address of every
// server. cacheDir is the courier's own, and is made when it is first needed.
func New(key *credential.Key, servers func() []string, cacheDir string) *Courier {
	return &Courier{caller: api.NewCaller(key), servers: servers, cacheDir: cacheDir}
}

// Close drops the connections.
func (c *Courier) Close() { c.caller.Close() }

func request(order scheduler.Order, method, rest string) api.Request {
	return api.Request{
		Method: method, Path: fmt.Sprintf("/runs/%s/%s", order.RunID, rest),
		Header: http.Header{api.TicketHeader: {string(order.Ticket)}},
	}
}

// persist repeats an attempt for as long as its error may pass.
func persist(ctx context.Context, attempt func() error) error {
	for backoff := (api.Backoff{}); ; {
		err := attempt()
		switch status := api.StatusOf(err); {
		case status == http.StatusGone || status == http.StatusForbidden:
			return fmt.Errorf("%w: %w", ErrRefused, err)
		case status == http.StatusInsufficientStorage:
			return fmt.Errorf("%w: %w", ErrServerFull, err)
		case status != http.StatusInternalServerError && !api.Passing(err):
			return err
		}
		if ended := backoff.Wait(ctx); ended != nil {
			return fmt.Errorf("%w: %w", ended, err)
		}
	}
}
