package actors

import (
	"context"
	"errors"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/drover-sched/drover/agent"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/node"
)

// moveActor is the source's end of one move. Pause, transfer and resume travel on
// its own TLS streams straight to the destination, and never through a mailbox.
type moveActor struct {
	*host
	life  context.Context
	run   *agent.Run
	order scheduler.Order
}

type sent struct {
	figures scheduler.MoveFigures
	err     error
}

func (a *moveActor) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *actor.Started:
		self, to := mailboxOf(ctx), a.order.To
		go func() {
			figures, err := a.run.Send(a.life, a.gate.dialer(to.Peer, pass{forMove, to.Ticket}), a.onPhase(a.order, sourcePhases))
			self.send(sent{figures, err})
		}()
	case sent:
		done := node.Done{Run: a.order.RunID, Figures: &msg.figures}
		if msg.err != nil {
			done.Figures, done.Failure, done.LastFrame = nil, msg.err.Error(), errors.Is(msg.err, agent.ErrInDoubt)
			a.Logger.Warn("a move failed", "run", a.order.RunID, "to", a.order.To.Node, "error", msg.err)
		}
		ctx.Send(ctx.Parent(), jobDone{Done: done})
		ctx.Stop(ctx.Self())
	}
}
