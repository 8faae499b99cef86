package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/internal/jobfile"
)

func init() { commands = append(commands, newSubmit) }

func newSubmit() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit [flags] (-- COMMAND [ARG]... | JOB.yaml)",
		Short: "Submit a task or an array, and print its id",
		Long: `Submit a task or an array, and print its id. Flags override a job file.

A task runs in a directory of its own that starts with its inputs, and with the
program if the command begins with ./NAME. It gets the agent's environment and
what --env names. In an array it sees DROVER_INDEX, and its line as DROVER_ITEM.`,
		Example: `  drover submit --input data.csv --output model.bin --cores 4 -- ./train data.csv
  drover submit --array 1-100 --max-failures 5 -- sh -c 'echo seed $DROVER_INDEX'
  drover submit --each-line commands.txt
  drover submit --checkpoint files --resume './solve --continue' -- ./solve
  drover submit job.yaml`,
		GroupID:               groupTasks,
		DisableFlagsInUseLine: true,
	}
	flags := addJobFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "check the job and print it as JSON, without a cluster")
	out, conn := newOutput(cmd), newConnection(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		job, err := jobOf(cmd, flags, args)
		if err != nil {
			return badInput(err)
		}
		submission, inputs, err := job.Prepare(cmd.Context())
		if err != nil {
			return badInput(err)
		}
		if *dryRun {
			out.json = true
			return out.print(submission, nil)
		}
		return conn.use(func(ctx context.Context, c *client.Client) error {
			if inputs != nil {
				if err := c.Upload(ctx, inputs); err != nil {
					return err
				}
			}
			return submitAndPrint(ctx, c, submission, out)
		})
	}
	return cmd
}

// jobOf joins the job file, the flags and the command after the dashes.
func jobOf(cmd *cobra.Command, flags *jobfile.Job, args []string) (job *jobfile.Job, err error) {
	var command []string
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args, command = args[:dash], args[dash:]
	}
	switch {
	case len(args) == 0:
		job = flags
	case len(args) > 1 || !isYAML(args[0]):
		return nil, errors.New("put -- before a command, as in `drover submit -- ./program ARG`, or name one job file that ends in .yaml")
	default:
		if job, err = jobfile.Load(args[0]); err != nil {
			return nil, err
		}
		job.Override(flags, cmd.Flags().Changed)
	}
	if len(command) > 0 {
		job.Command = command
	}
	return job, nil
}

func submitAndPrint(ctx context.Context, c *client.Client, submission api.Submission, out *output) error {
	id, err := c.Submit(ctx, submission)
	if err != nil {
		return err
	}
	return out.print(api.Receipt{ID: id}, func(w io.Writer) { fmt.Fprintln(w, id) })
}
