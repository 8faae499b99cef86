package actors

import (
	"encoding/json"
	"io"
	"log/slog"
	"net"

	"github.com/drover-sched/drover/scheduler"
)

// Passage is a run's passing through a phase of a move or checkpoint.
type Passage struct {
	Phase scheduler.Phase  `json:"phase"`
	Run   scheduler.RunID  `json:"run"`
	Node  scheduler.NodeID `json:"node"`
	// Keeper is set in the phases of a checkpoint.
	Keeper scheduler.NodeID `json:"keeper,omitempty"`
}

// Each step of the transfer is announced by the end that decides when it begins.
var (
	sourcePhases = map[scheduler.MovePhase]scheduler.Phase{
		scheduler.PhasePrepare: scheduler.AtGrant, scheduler.PhasePrecopy: scheduler.AtPrecopy,
		scheduler.PhasePause: scheduler.AtPause, scheduler.PhaseTransfer: scheduler.AtTransfer,
	}
	destinationPhases = map[scheduler.MovePhase]scheduler.Phase{
		scheduler.PhasePrepare: scheduler.AtPrepare, scheduler.PhaseResume: scheduler.AtResume,
	}
)

func (h *host) pass(phase scheduler.Phase, order scheduler.Order) {
	if h.OnPhase == nil {
		return
	}
	passage := Passage{Phase: phase, Run: order.RunID, Node: h.Name}
	if !phase.OfMove() {
		passage.Keeper = order.Keeper.Node
	}
	h.OnPhase(passage)
}

func (h *host) onPhase(order scheduler.Order, phases map[scheduler.MovePhase]scheduler.Phase) func(scheduler.MovePhase) {
	return func(step scheduler.MovePhase) {
		if phase, ok := phases[step]; ok {
			h.pass(phase, order)
		}
	}
}

// AnnouncePhases returns an OnPhase that writes each passage to a new connection
// to a Unix socket, and goes on when the other end hangs up.
func AnnouncePhases(socket string, logger *slog.Logger) func(Passage) {
	return func(passage Passage) {
		conn, err := net.Dial("unix", socket)
		if err == nil {
			defer conn.Close()
			if err = json.NewEncoder(conn).Encode(passage); err == nil {
				_, err = io.Copy(io.Discard, conn)
			}
		}
		if err != nil {
			logger.Warn("a phase could not be announced", "phase", passage.Phase, "error", err)
		}
	}
}
