package actors

import (
	"fmt"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/drover-sched/drover/actors/wire"
)

// mailbox lets goroutines and timers send to an actor.
type mailbox struct {
	root *actor.RootContext
	pid  *actor.PID
}

func mailboxOf(ctx actor.Context) mailbox { return mailbox{ctx.ActorSystem().Root, ctx.Self()} }

func (m mailbox) send(message any) { m.root.Send(m.pid, message) }

func (m mailbox) stop() { _ = m.root.StopFuture(m.pid).Wait() }

// crash is the supervision of an actor that panics. Its state cannot be trusted
// and a new process recovers from the journal or the guards, so the process ends.
type crash struct{}

func (crash) HandleFailure(_ *actor.ActorSystem, _ actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, message any) {
	go panic(fmt.Sprintf("actor %s failed on %T: %v", child.Id, message, reason))
}

// spawn starts a top-level actor.
func spawn(system *wire.System, a actor.Actor) mailbox {
	root := system.Actors.Root.Copy().WithGuardian(crash{})
	return mailbox{system.Actors.Root, root.Spawn(propsOf(a))}
}

func propsOf(a actor.Actor) *actor.Props {
	return actor.PropsFromProducer(func() actor.Actor { return a }, actor.WithSupervisor(crash{}))
}
