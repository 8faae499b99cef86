package actors

import (
	"fmt"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/wire"
	"github.com/drover-sched/drover/scheduler"
)

// The names under which the two kinds of actor can be reached from outside.
const (
	schedulerName = "scheduler"
	nodeName      = "node"
)

// reportMessage goes from a node to the scheduler.
type reportMessage struct {
	scheduler.Report
	ReplyTo string `json:"reply_to"`
	// LoadAverage is for display. It goes here and not by gossip, which would tell every node.
	LoadAverage *float64 `json:"load_average,omitempty"`
}

// ordersMessage goes from the scheduler to a node.
type ordersMessage struct {
	scheduler.Orders
	From string `json:"from"`
	// Nodes is the size of the cluster, which sets the pace of gossip.
	Nodes int `json:"nodes"`
	// Servers are those of which a majority must get a log or a result.
	Servers []api.Server `json:"servers"`
}

// refusalMessage answers a report that the scheduler does not accept.
type refusalMessage struct {
	Boot scheduler.Boot `json:"boot"`
	Why  string         `json:"why"`
}

var (
	toServers = wire.Types{"report": reportMessage{}}
	toNodes   = wire.Types{"orders": ordersMessage{}, "refusal": refusalMessage{}}
)

// gossipBoot is a boot id as gossip carries it.
func gossipBoot(boot scheduler.Boot) string { return fmt.Sprintf("%s/%d", boot.Disk, boot.Life) }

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
