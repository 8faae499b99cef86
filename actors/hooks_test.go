package actors

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/drover-sched/drover/agent"
)

func TestShutdownWaitsForTheLeaseToEnd(t *testing.T) {
	for _, leased := range []bool{true, false} {
		off := filepath.Join(t.TempDir(), "off")
		h := &host{life: t.Context(), AgentOptions: AgentOptions{
			Hooks:  Hooks{Shutdown: "touch " + off, ShutdownAfter: time.Millisecond},
			Logger: slog.New(slog.DiscardHandler),
		}}
		if leased {
			life, end := context.WithTimeout(t.Context(), 200*time.Millisecond)
			defer end()
			h.life = life
			h.leaseEnds.Store(int64(agent.Now().Add(time.Hour)))
		}
		h.awaitAbandonment()
		if _, err := os.Stat(off); (err != nil) != leased {
			t.Errorf("with a lease: %v; shut down: %v", leased, err == nil)
		}
	}
}
