package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/scheduler"
)

func init() { commands = append(commands, newFetch) }

// parallelFetches hides the round trips of an array of small results.
const parallelFetches = 8

func newFetch() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fetch ID DIR",
		Short: "Copy the results of a task or an array",
		Long: `Copy the directory of a task that has ended, or only its outputs if it named any.
The tasks of an array go into DIR/INDEX. Files of the same names are replaced.`,
		Example: "  drover fetch 7 results",
		GroupID: groupTasks,
		Args:    cobra.ExactArgs(2),
	}
	out := newOutput(cmd)
	newConnection(cmd).runOnTask(func(ctx context.Context, c *client.Client, id scheduler.TaskID) error {
		task, err := c.Status(ctx, id)
		if err != nil {
			return err
		}
		dir := cmd.Flags().Arg(1)
		copied, err := fetchResults(ctx, c, task, dir)
		if err != nil {
			return err
		}
		err = out.print(copied, func(w io.Writer) {
			if len(copied) == 0 {
				fmt.Fprintln(w, "no task has left a file")
			} else {
				fmt.Fprintf(w, "copied the results of %s into %s\n", english.Plural(len(copied), "task", ""), dir)
			}
		})
		if err == nil && task.EndedAt == 0 {
			return fmt.Errorf("array %d has not ended (%s); `drover wait %d --fetch DIR` brings the rest", id, task.Tally(), id)
		}
		return err
	})
	return cmd
}

// fetchedTask says where a task's results were put.
type fetchedTask struct {
	ID  scheduler.TaskID `json:"id"`
	Dir string           `json:"dir"`
}

// fetchResults copies the results of a task, or of those tasks of an array that
// have ended, and lists the ones that had any.
func fetchResults(ctx context.Context, c *client.Client, task api.Task, dir string) ([]fetchedTask, error) {
	members := task.Members()
	copied := make([]fetchedTask, len(members))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFetches)
	for i, t := range members {
		into := dir
		if task.Tasks != nil {
			if into = filepath.Join(dir, strconv.Itoa(t.Member.Index)); t.EndedAt == 0 {
				continue
			}
		}
		group.Go(func() error {
			found, err := c.Fetch(ctx, t.ID, into)
			if found {
				copied[i] = fetchedTask{t.ID, into}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(copied, func(f fetchedTask) bool { return f.ID == 0 }), os.MkdirAll(dir, 0o777)
}
