package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/scheduler"
)

func taskPath(id scheduler.TaskID, rest string) string { return fmt.Sprintf("/tasks/%d%s", id, rest) }

// Submit adds a task or an array, and returns its id. It never adds it twice: if
// the answer is lost, the error matches ErrUncertain.
func (c *Client) Submit(ctx context.Context, submission api.Submission) (scheduler.TaskID, error) {
	receipt, err := call[api.Receipt](ctx, c, once, http.MethodPost, "/tasks", submission)
	return receipt.ID, err
}

// An Option narrows an answer about tasks.
type Option func(query url.Values)

// Brief leaves an array only the first task in each state. In a list, the array
// stands for its tasks.
func Brief(query url.Values) { query.Set("brief", "") }

// InStates leaves a list only what is in these states, if any are named.
func InStates(states ...string) Option { return func(query url.Values) { query["state"] = states } }

func queryOf(options []Option) string {
	query := url.Values{}
	for _, option := range options {
		option(query)
	}
	return strings.TrimSuffix("?"+query.Encode(), "?")
}

// Status returns a task, or an array with its tasks.
func (c *Client) Status(ctx context.Context, id scheduler.TaskID, options ...Option) (api.Task, error) {
	return call[api.Task](ctx, c, repeatable, http.MethodGet, taskPath(id, queryOf(options)), nil)
}

// Tasks returns every task by id, those of arrays one by one.
func (c *Client) Tasks(ctx context.Context, options ...Option) ([]api.Task, error) {
	return call[[]api.Task](ctx, c, repeatable, http.MethodGet, "/tasks"+queryOf(options), nil)
}

// Why explains a task or an array.
func (c *Client) Why(ctx context.Context, id scheduler.TaskID) (api.Explanation, error) {
	return call[api.Explanation](ctx, c, repeatable, http.MethodGet, taskPath(id, "/why"), nil)
}

// Wait returns a task or an array once it has ended.
func (c *Client) Wait(ctx context.Context, id scheduler.TaskID, options ...Option) (api.Task, error) {
	return call[api.Task](ctx, c, enduring, http.MethodGet, taskPath(id, "/wait"+queryOf(options)), nil)
}

// Cancel tells a task, or every task of an array, to stop, and does not wait for that.
func (c *Client) Cancel(ctx context.Context, id scheduler.TaskID, options ...Option) (api.Task, error) {
	return call[api.Task](ctx, c, repeatable, http.MethodPost, taskPath(id, "/cancel"+queryOf(options)), nil)
}

// Move returns when the move has ended. One that was granted and failed is no
// error: see its Outcome.
func (c *Client) Move(ctx context.Context, id scheduler.TaskID, to scheduler.NodeID) (api.Move, error) {
	return call[api.Move](ctx, c, once, http.MethodPost, taskPath(id, "/move"), api.MoveRequest{To: to})
}
