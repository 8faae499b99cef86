package actors

import (
	"context"
	"errors"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/internal/pause"
)

func (h *host) servers() []api.Server { return *h.roster.Load() }

func (h *host) askServers(ctx context.Context) error {
	key := h.Key
	if known := h.roster.Load(); known != nil {
		key = key.WithServers(addresses(*known, apiAddress))
	}
	c := client.New(key)
	defer c.Close()
	servers, err := c.Servers(ctx)
	if err == nil {
		h.roster.Store(&servers)
	}
	return err
}

// findServers waits for a server, since hosts come up in any order.
func (h *host) findServers(ctx context.Context) error {
	for rest := 50 * time.Millisecond; ctx.Err() == nil; rest = min(2*rest, time.Second) {
		err := h.askServers(ctx)
		if err == nil || errors.Is(err, credential.ErrStranger) {
			return err
		}
		if rest == 50*time.Millisecond {
			h.Logger.Warn("waiting for a server", "error", err)
		}
		_ = pause.For(ctx, rest)
	}
	return nil
}
