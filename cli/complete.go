package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/scheduler"
)

// completionTimeout keeps a server that is down from hanging the user's shell.
const completionTimeout = 2 * time.Second

type choices func(ctx context.Context, c *client.Client) ([]cobra.Completion, error)

func (conn *connection) complete(list choices) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) (all []cobra.Completion, _ cobra.ShellCompDirective) {
		err := conn.use(func(_ context.Context, c *client.Client) (err error) {
			ctx, cancel := context.WithTimeout(context.Background(), completionTimeout)
			defer cancel()
			c.OnOutage = nil
			all, err = list(ctx, c)
			return err
		})
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return all, cobra.ShellCompDirectiveNoFileComp
	}
}

func (conn *connection) completeFirst(list choices) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, begun string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return conn.complete(list)(cmd, args, begun)
	}
}

func taskChoices(ctx context.Context, c *client.Client) (all []cobra.Completion, err error) {
	tasks, err := c.Tasks(ctx, client.Brief)
	for _, t := range tasks {
		all = append(all, cobra.CompletionWithDesc(fmt.Sprint(t.ID), t.State+" "+taskTitle(t)))
		ofArray := fmt.Sprint("of array ", t.ID)
		for i := range t.Size() {
			all = append(all, cobra.CompletionWithDesc(fmt.Sprint(t.ID+1+scheduler.TaskID(i)), ofArray))
		}
	}
	return all, err
}

func nodeChoices(ctx context.Context, c *client.Client) (all []cobra.Completion, err error) {
	nodes, err := c.Nodes(ctx)
	for _, n := range nodes {
		all = append(all, cobra.CompletionWithDesc(printable(n.Name), n.State))
	}
	return all, err
}
