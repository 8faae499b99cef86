package actors

import (
	"cmp"
	"context"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/drover-sched/drover/agent"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/node"
)

// serverSilence is how long an agent that wants to leave waits for a server.
const serverSilence = 10 * time.Second

// The messages of the node actor, beside orders and refusals.
type (
	poll struct{}
	// notice says that the node is about to go.
	notice struct{ why string }
	// leave is a notice from the agent's own end. Gone is closed when it may exit.
	leave struct{ gone chan struct{} }
	// jobDone carries the run that the job made, if it made one.
	jobDone struct {
		node.Done
		made *tenant
		// diskFull says that it made none for want of room.
		diskFull bool
	}
	runEnded struct {
		id  scheduler.RunID
		end agent.End
	}
)

// nodeActor owns a node's state machine. It passes on what the scheduler and the
// host say, and starts the jobs that follow.
type nodeActor struct {
	*host
	machine *node.Machine
	self    mailbox
	timer   *time.Timer

	tenants map[scheduler.RunID]*tenant
	aborts  map[scheduler.RunID]context.CancelFunc
	keeper  *keeper
	gauge   gauge
	// diskFull keeps new tasks away, from a start that failed until there is room.
	diskFull bool

	leader   string // the server that answered the last report, if one did
	answered time.Time
	joined   bool
	refusal  string
	departed chan struct{}
}

func (a *nodeActor) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *actor.Started:
		a.begin(ctx)
	case *actor.Stopping:
		a.timer.Stop()
		return
	case ordersMessage:
		a.obey(msg)
	case refusalMessage:
		if msg.Boot == a.agent.Boot() && msg.Why != a.refusal {
			a.refusal = msg.Why
			a.Logger.Error("the scheduler refuses this node", "why", msg.Why)
		}
	case jobDone:
		a.finish(msg)
	case measured:
		a.gauge.busy = false
		a.machine.Measured(msg.Measures)
	case runEnded:
		a.ended(msg)
	case notice:
		a.machine.Notice(msg.why)
	case leave:
		a.machine.Notice("its agent was told to stop")
		a.departed = msg.gone
	case poll:
	default:
		return
	}
	a.act(ctx)
}

func (a *nodeActor) begin(ctx actor.Context) {
	a.self = mailboxOf(ctx)
	a.timer = time.AfterFunc(time.Hour, func() { a.self.send(poll{}) })
	a.tenants, a.aborts = map[scheduler.RunID]*tenant{}, map[scheduler.RunID]context.CancelFunc{}
	a.keeper = newKeeper(a.host)
	go a.keeper.run()
	var adopted []scheduler.RunID
	for _, run := range a.agent.Adopted() {
		adopted = append(adopted, run.ID())
	}
	a.machine = node.New(a.description, adopted)
	for _, run := range a.agent.Adopted() {
		a.lodge(&tenant{run: run})
	}
}

// lodge takes in a run, and watches for its end.
func (a *nodeActor) lodge(t *tenant) {
	a.tenants[t.run.ID()] = t
	if end, ended := t.run.End(); ended {
		a.ended(runEnded{t.run.ID(), end})
		return
	}
	go func() {
		if end, err := t.run.Wait(a.life); err == nil {
			a.self.send(runEnded{t.run.ID(), end})
		}
	}()
}

func (a *nodeActor) ended(msg runEnded) {
	if msg.end.Kind == agent.Exited {
		a.machine.Ended(msg.id, &msg.end.Exit, "")
	} else { // an exit after a stop that we asked for is not the task's outcome
		a.machine.Ended(msg.id, nil, cmp.Or(msg.end.Why, "it was stopped"))
	}
}

func (a *nodeActor) obey(msg ordersMessage) {
	if !a.machine.Obey(msg.Orders) {
		return
	}
	a.leader, a.answered = msg.From, time.Now()
	a.roster.Store(&msg.Servers)
	for _, order := range msg.Runs {
		for _, stored := range order.Restore {
			a.keeperAddresses.Store(stored.Keeper.Node, stored.Keeper.Address)
		}
		if t := a.tenants[order.RunID]; t != nil {
			t.follow(a.courier, order)
			if err := t.run.SetRoster(order.Roster); err != nil {
				a.Logger.Warn("cannot tell a task where its peers are", "run", order.RunID, "error", err)
			}
		}
	}
	for id, t := range a.tenants {
		if t.run.Frozen() {
			a.machine.Frozen(id)
		}
	}
	if a.diskFull && !a.agent.DiskFull() {
		a.diskFull = false
		a.machine.Troubled("")
	}
	a.leaseLength.Store(int64(msg.Lease))
	a.keeper.want(msg.Keep)
	a.measure(msg.Measure)
	if !a.joined {
		a.joined = true
		a.admitted <- msg
	}
}

func (a *nodeActor) finish(msg jobDone) {
	a.aborts[msg.Run]()
	delete(a.aborts, msg.Run)
	a.machine.Done(agent.Now(), msg.Done)
	if msg.diskFull {
		a.diskFull = true
		a.machine.Troubled("there is no space left in " + a.Dir)
	}
	if msg.made != nil {
		a.lodge(msg.made)
	} else if t := a.tenants[msg.Run]; t != nil {
		if t.discarded {
			delete(a.tenants, msg.Run)
		} else if end, ended := t.run.End(); ended {
			a.ended(runEnded{msg.Run, end}) // before the machine picks the next job
		}
	}
}

// act carries out what the machine has decided.
func (a *nodeActor) act(ctx actor.Context) {
	now := agent.Now()
	effects := a.machine.Poll(now)
	if lease := effects.Lease; lease != nil {
		a.agent.Renew(lease.Deadline, lease.Length)
		a.leaseEnds.Store(int64(lease.Deadline))
	}
	for _, id := range effects.Abort {
		a.aborts[id]()
	}
	for _, job := range effects.Jobs {
		a.launch(ctx, job)
	}
	if effects.Report != nil {
		a.report(*effects.Report)
	}
	a.timer.Reset(effects.Wake.Sub(now))
	if a.departed != nil && (a.machine.Evacuated() || time.Since(a.answered) > serverSilence) {
		close(a.departed)
		a.departed = nil
	}
}

func (a *nodeActor) launch(ctx actor.Context, job node.Job) {
	life, abort := context.WithCancel(a.life)
	a.aborts[job.Run] = abort
	t := a.tenants[job.Run]
	if job.Op == node.Send {
		ctx.Spawn(propsOf(&moveActor{host: a.host, life: life, run: t.run, order: job.Order}))
		return
	}
	go func() { a.self.send(a.do(life, job, t)) }()
}

// report goes to the leader, or to every server if the last one got no answer.
func (a *nodeActor) report(report scheduler.Report) {
	servers := []string{a.leader}
	if a.leader == "" {
		servers = addresses(a.servers(), actorsAddress)
	}
	a.leader = ""
	for _, server := range servers {
		// The machine repeats a report that is not answered.
		_ = a.wire.Send(server, schedulerName, reportMessage{report, a.wire.Address(), a.runnable.Load()})
	}
}
