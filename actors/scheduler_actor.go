package actors

import (
	"errors"
	"maps"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/gossip"
	"github.com/drover-sched/drover/actors/journal"
	"github.com/drover-sched/drover/scheduler"
)

const (
	// tickEvery bounds how late a lease is found to have ended.
	tickEvery = 100 * time.Millisecond
	// longestStall is how long the server may go without a step before silence
	// says more about itself than about its nodes.
	longestStall = time.Second
	forgetEvery  = 10 * time.Minute
)

// errUnknownOutcome answers a request that was under way when the server was deposed.
var errUnknownOutcome = errors.New("the server lost its leadership meanwhile; `drover status` shows whether the request took effect")

// The messages of the scheduler actor, beside reports and gossip.
type (
	// leadership begins a term, or ends one if term is nil.
	leadership struct{ term *journal.Term }
	// request has the core handle an event, or the journal note a server. Answer,
	// if set, hears when that is committed.
	request struct {
		event  scheduler.Event
		server *api.Server
		answer chan<- error
	}
	// step follows the messages that are in the mailbox, so that they share one write.
	step struct{}
	// committed says that a batch is in the journal, or never will be under this term.
	committed struct {
		*batch
		err error
	}
)

// batch is what one step takes in, and whom it owes an answer.
type batch struct {
	term      *journal.Term
	events    []scheduler.Event
	reports   []heard
	server    *api.Server
	answers   []chan<- error
	released  []scheduler.NodeID
	extension time.Duration // of every lease, by a server that stops
	vms       bool          // it changed what a pool actor should know
}

type heard struct {
	*scheduler.Heard
	replyTo string
}

// schedulerActor feeds the core, journals its changes, and sends the orders that
// follow from them. It owns the working state, which exists only while it leads.
type schedulerActor struct {
	*server
	self  mailbox
	timer *time.Timer
	// epoch anchors a clock that the wall clock's jumps do not move.
	epoch time.Time

	term     *journal.Term
	core     *scheduler.Core
	next     *batch
	inOrder  chan struct{} // closed once the latest batch has been reported committed
	stepped  time.Time
	forgot   time.Time
	contacts map[scheduler.NodeID]contact
	stopping bool // it has extended the leases, and must not shorten them again
	gossip   map[string]gossip.Member
	pools    map[scheduler.PoolID]*actor.PID
}

// contact is a node's latest request for a renewal.
type contact struct {
	address string
	boot    scheduler.Boot
	asked   scheduler.Time
}

func (a *schedulerActor) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *actor.Started:
		a.self, a.epoch, a.gossip = mailboxOf(ctx), time.Now(), map[string]gossip.Member{}
		a.timer = time.AfterFunc(tickEvery, func() { a.self.send(step{}) })
	case *actor.Stopping:
		a.timer.Stop()
		a.resign(ctx)
	case leadership:
		a.resign(ctx)
		if msg.term != nil {
			a.lead(ctx, msg.term)
		}
	case request:
		a.take(msg)
	case reportMessage:
		a.hear(msg)
	case gossip.Member:
		a.note(msg)
		a.passOn(msg)
	case step:
		a.step()
	case committed:
		a.answer(ctx, msg)
	}
}

func (a *schedulerActor) now() scheduler.Time { return scheduler.At(a.epoch).Add(time.Since(a.epoch)) }

// pending returns the batch of the next step, and sees to it that the step comes.
func (a *schedulerActor) pending() *batch {
	if a.next == nil {
		a.next = &batch{term: a.term}
		a.self.send(step{})
	}
	return a.next
}

func (a *schedulerActor) add(event scheduler.Event) {
	b := a.pending()
	b.events = append(b.events, event)
}

func (a *schedulerActor) take(r request) {
	if a.term == nil {
		if r.answer != nil {
			r.answer <- api.ErrNotLeader
		}
		return
	}
	if r.server != nil && a.next != nil && a.next.server != nil {
		a.step() // an entry notes one server
	}
	b := a.pending()
	if r.event != nil {
		a.add(r.event)
	}
	if extension, ok := r.event.(*scheduler.ExtendLeases); ok {
		a.stopping, b.extension = true, extension.For
	}
	if r.server != nil {
		b.server = r.server
	}
	if r.answer != nil {
		b.answers = append(b.answers, r.answer)
	}
}

func (a *schedulerActor) hear(msg reportMessage) {
	if a.term == nil || a.stopping {
		return // the node asks every server when one does not answer
	}
	if a.core.State().Pool(msg.Pool) == nil {
		if spec, ok := a.Config.UnlistedPool(msg.Pool); ok {
			a.add(&scheduler.DefinePool{PoolSpec: spec})
		}
	}
	if msg.LoadAverage != nil {
		a.loads.Store(msg.Node, *msg.LoadAverage)
	}
	event := &scheduler.Heard{Report: &msg.Report}
	a.add(event)
	a.next.reports = append(a.next.reports, heard{event, msg.ReplyTo})
}

// note keeps gossip for the start of a term. No VM's name is used twice, so every
// server drops the dead that the journal no longer has.
func (a *schedulerActor) note(member gossip.Member) {
	if a.gossip[member.Name] = member; member.Alive {
		return
	}
	a.ledger.view(func(state *scheduler.State) {
		maps.DeleteFunc(a.gossip, func(name string, m gossip.Member) bool { return !m.Alive && state.Node(scheduler.NodeID(name)) == nil })
	})
}

func (a *schedulerActor) passOn(member gossip.Member) {
	if a.term == nil {
		return
	}
	if n := a.core.State().Node(scheduler.NodeID(member.Name)); n != nil && gossipBoot(n.Boot) == member.Boot {
		a.add(&scheduler.Gossip{Node: n.ID, Boot: n.Boot, Dead: !member.Alive})
	}
}

// step runs the core and starts the write. Writes overlap, and are answered in order.
func (a *schedulerActor) step() {
	if a.term == nil {
		return
	}
	b := a.next
	if a.next = nil; b == nil {
		b = &batch{term: a.term}
	}
	if time.Since(a.stepped) > longestStall {
		b.events = append([]scheduler.Event{&scheduler.Lead{}}, b.events...)
	}
	now := a.now()
	if time.Since(a.forgot) > min(forgetEvery, a.Config.Retention.Std()) {
		b.events, a.forgot = append(b.events, &scheduler.Forget{Before: now.Add(-a.Config.Retention.Std())}), time.Now()
	}
	a.stepped = time.Now()
	records := a.core.Step(now, b.events...)

	pause := tickEvery
	if wake := a.core.Wake(); wake != 0 {
		pause = min(pause, wake.Sub(now))
	}
	a.timer.Reset(pause)
	if len(records) > 0 || len(b.answers) > 0 || len(b.reports) > 0 || b.server != nil {
		a.write(b, records)
	}
}
