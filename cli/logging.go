package cli

import (
	"io"
	"log/slog"

	"github.com/spf13/cobra"
)

// logging is the flags of a process that logs.
type logging struct {
	level slog.Level
	json  bool
}

func newLogging(cmd *cobra.Command) *logging {
	l := &logging{}
	cmd.Flags().TextVar(&l.level, "log-level", slog.LevelInfo, "log from this `LEVEL` up: debug, info, warn or error")
	cmd.Flags().BoolVar(&l.json, "log-json", false, "log as JSON lines")
	return l
}

func (l *logging) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: l.level}
	if l.json {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
