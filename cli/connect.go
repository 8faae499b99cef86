package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/scheduler"
)

// connection is a command's way to the cluster that --key or DROVER_KEY names.
type connection struct {
	cmd     *cobra.Command
	keyFile string
}

func newConnection(cmd *cobra.Command) *connection {
	conn := &connection{cmd: cmd}
	cmd.Flags().StringVar(&conn.keyFile, "key", "", "the cluster's user.key `FILE` (default $DROVER_KEY)")
	return conn
}

func (conn *connection) key() (*credential.Key, error) {
	path := keyPath(conn.keyFile)
	if path == "" {
		return nil, badInput(errors.New("no key; pass --key or set DROVER_KEY to the user.key in the server's directory"))
	}
	key, err := credential.Load(path, credential.User, credential.Server)
	return key, badInput(err)
}

// use calls do with a client, and gives the server's refusals their exit status.
func (conn *connection) use(do func(ctx context.Context, c *client.Client) error) error {
	key, err := conn.key()
	if err != nil {
		return err
	}
	c := client.New(key)
	defer c.Close()
	c.OnOutage = func(err error) { conn.cmd.PrintErrf("drover: still trying: %v\n", err) }

	err = do(conn.cmd.Context(), c)
	status := api.StatusOf(err)
	if status != 0 {
		err = errors.New(printable(err.Error())) // it may quote what another user wrote
	}
	if slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, status) {
		return badInput(err)
	}
	return err
}

// clusterAction is the body of a command that needs a cluster.
type clusterAction func(ctx context.Context, c *client.Client, args []string) error

// run makes action the command's body.
func (conn *connection) run(action clusterAction) {
	conn.cmd.RunE = func(_ *cobra.Command, args []string) error {
		return conn.use(func(ctx context.Context, c *client.Client) error { return action(ctx, c, args) })
	}
}

// runOnTask is run for a command whose first argument is an id.
func (conn *connection) runOnTask(action func(ctx context.Context, c *client.Client, id scheduler.TaskID) error) {
	conn.cmd.ValidArgsFunction = conn.completeFirst(taskChoices)
	conn.run(func(ctx context.Context, c *client.Client, args []string) error {
		ids, err := parseTaskIDs(args[:1])
		if err != nil {
			return err
		}
		return action(ctx, c, ids[0])
	})
}

// runOnTasks is run for a command whose arguments are all ids.
func (conn *connection) runOnTasks(action func(ctx context.Context, c *client.Client, ids []scheduler.TaskID) error) {
	conn.cmd.ValidArgsFunction = conn.complete(taskChoices)
	conn.run(func(ctx context.Context, c *client.Client, args []string) error {
		ids, err := parseTaskIDs(args)
		if err != nil {
			return err
		}
		return action(ctx, c, ids)
	})
}

func parseTaskIDs(args []string) ([]scheduler.TaskID, error) {
	var ids []scheduler.TaskID
	for _, arg := range args {
		id, err := strconv.ParseUint(arg, 10, 63)
		if err != nil {
			return nil, badInput(fmt.Errorf("%.40q is not a task's id; `drover status` lists them", arg))
		}
		ids = append(ids, scheduler.TaskID(id))
	}
	return ids, nil
}
