// Package pause is a sleep that a context can cut short.
package pause

import (
	"context"
	"time"
)

// For sleeps, and returns the context's error if that has ended.
func For(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
