// Package cli is drover's command line: flags in, calls out, tables printed. It is
// a package so that another module can make a drover with policies of its own.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors"
	_ "github.com/drover-sched/drover/emulator/worker/entry" // drover worker
)

// Main carries out the process's command line, and exits.
func Main() {
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // or nohup would have no effect
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

// run carries out one command line and returns its exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	// cobra has accepted the command line by the time that it calls this.
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		parsed = err == nil
		return err
	}

	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case !parsed:
		fmt.Fprintf(stderr, "drover: %v; see `%s --help`\n", err, cmd.CommandPath())
		return 2
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, "drover: interrupted")
		return 1
	}
	fmt.Fprintf(stderr, "drover: %v\n", err)
	if errors.As(err, new(inputError)) {
		return 2
	}
	return 1
}

// inputError is the user's to fix, and gives exit status 2.
type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// badInput marks an error as caused by bad usage or input. It keeps nil.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return inputError{err}
}

func blameConfig(err error) error {
	if errors.As(err, new(actors.ConfigError)) {
		return badInput(err)
	}
	return err
}
