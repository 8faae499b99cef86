package wire

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// debugHandler turns every record into a debug record: protoactor logs an error
// for each lost connection.
type debugHandler struct{ next slog.Handler }

func (h debugHandler) Enabled(ctx context.Context, _ slog.Level) bool {
	return h.next.Enabled(ctx, slog.LevelDebug)
}

func (h debugHandler) Handle(ctx context.Context, record slog.Record) error {
	record.Level = slog.LevelDebug
	return h.next.Handle(ctx, record)
}

func (h debugHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return debugHandler{h.next.WithAttrs(attrs)}
}

func (h debugHandler) WithGroup(name string) slog.Handler {
	return debugHandler{h.next.WithGroup(name)}
}

// throttledLog warns at most once a second, so that a peer cannot fill the log.
// The rest goes out at debug level.
type throttledLog struct {
	logger *slog.Logger

	mu   sync.Mutex
	last time.Time
}

func (t *throttledLog) warn(message string, args ...any) {
	level := slog.LevelDebug
	t.mu.Lock()
	if time.Since(t.last) >= time.Second {
		level, t.last = slog.LevelWarn, time.Now()
	}
	t.mu.Unlock()
	t.logger.Log(context.Background(), level, message, args...)
}
