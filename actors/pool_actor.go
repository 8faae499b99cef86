package actors

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/drover-sched/drover/actors/provider"
	"github.com/drover-sched/drover/scheduler"
)

const (
	// listEvery bounds how long a VM that the journal does not know can run.
	listEvery = 30 * time.Second
	// relistAfter is how soon a failed list or destroy is first tried again.
	relistAfter = time.Second
	// providerCalls is how many creates, and how many destroys, run side by side.
	providerCalls = 8
)

// poolProvider is a pool's provider and how to ask it for a VM.
type poolProvider struct {
	provider.Provider
	request func(scheduler.NodeID) provider.VM
}

// The messages of a pool actor.
type (
	// leasedVMs is the desired state: the pool's VMs as the journal has them.
	leasedVMs map[scheduler.NodeID]leasedVM
	leasedVM  struct {
		state   scheduler.NodeState
		suspect bool
	}
	listDue struct{}
	listed  struct {
		names []scheduler.NodeID
		err   error
	}
	created struct {
		name scheduler.NodeID
		err  error
	}
	destroyed struct {
		name      scheduler.NodeID
		neverMade bool
		err       error
	}
)

// vmCalls is what a pool actor has done about one VM.
type vmCalls struct {
	asked   bool // it was created, by this actor or an earlier one
	refused bool // the provider's answer was an error
	seen    bool // a list has shown it
	doomed  bool // it is to be destroyed, whatever the journal says
	gone    bool
	// stop ends the call that is under way, and is nil if there is none.
	stop context.CancelFunc
}

// poolActor makes a provider's VMs agree with the journal. Since the intent to
// lease is journalled first, a VM that the journal lacks is one to destroy.
type poolActor struct {
	poolProvider
	scheduler mailbox
	logger    *slog.Logger

	self     mailbox
	life     context.Context
	end      context.CancelFunc
	timer    *time.Timer
	failures int

	wanted   leasedVMs // nil until the scheduler has spoken
	calls    map[scheduler.NodeID]*vmCalls
	listing  bool
	creating chan struct{}
	ending   chan struct{}
}

func (a *poolActor) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *actor.Started:
		a.self, a.calls = mailboxOf(ctx), map[scheduler.NodeID]*vmCalls{}
		a.life, a.end = context.WithCancel(context.Background())
		a.creating, a.ending = make(chan struct{}, providerCalls), make(chan struct{}, providerCalls)
		a.timer = time.AfterFunc(listEvery, func() { a.self.send(listDue{}) })
	case *actor.Stopping:
		a.end()
		a.timer.Stop()
	case leasedVMs:
		a.want(msg)
	case listDue:
		a.list()
	case listed:
		a.compare(msg)
	case created:
		a.created(msg)
	case destroyed:
		a.destroyed(msg)
	}
}

func (a *poolActor) of(name scheduler.NodeID) *vmCalls {
	if a.calls[name] == nil {
		a.calls[name] = &vmCalls{}
	}
	return a.calls[name]
}

func (vm leasedVM) silent() bool { return vm.suspect || vm.state == scheduler.Down }

func (a *poolActor) want(vms leasedVMs) {
	// The provider's word that a silent VM is gone saves waiting out its lease.
	ask := a.wanted == nil
	for name, vm := range vms {
		ask = ask || (vm.silent() && !a.wanted[name].silent())
	}
	a.wanted = vms
	if ask {
		a.list()
	}
	for name, calls := range a.calls {
		if _, known := vms[name]; !known && calls.gone {
			delete(a.calls, name)
		}
	}
	for name := range vms {
		a.reconcile(name)
	}
}

// reconcile starts the call that a VM needs, if any.
func (a *poolActor) reconcile(name scheduler.NodeID) {
	calls, state := a.of(name), a.wanted[name].state
	dismissed := state == scheduler.Releasing && !calls.doomed
	calls.doomed = calls.doomed || dismissed
	switch {
	case calls.stop != nil && dismissed:
		calls.stop() // a create that hangs
	case calls.stop != nil || calls.gone:
	case dismissed:
		a.destroy(name)
	case state == scheduler.Booting && !calls.asked:
		// An earlier leader may have asked already, and a create is safe to repeat.
		calls.asked = true
		a.call(calls, a.creating, func(ctx context.Context) any { return created{name, a.Create(ctx, a.request(name))} })
	}
}

// call runs a provider call beside the mailbox, once it has a turn.
func (a *poolActor) call(calls *vmCalls, turns chan struct{}, do func(context.Context) any) {
	ctx, stop := context.WithCancel(a.life)
	calls.stop = stop
	go func() {
		defer stop()
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
		case <-ctx.Done():
		}
		a.self.send(do(ctx))
	}()
}

func (a *poolActor) created(msg created) {
	calls := a.of(msg.name)
	calls.stop, calls.refused = nil, msg.err != nil
	switch {
	case calls.doomed:
		a.destroy(msg.name)
	case msg.err != nil:
		a.logger.Warn("a VM could not be made", "vm", msg.name, "error", msg.err)
		a.scheduler.send(request{event: &scheduler.VMFailed{Node: msg.name, Why: msg.err.Error()}})
	}
}

func (a *poolActor) destroy(name scheduler.NodeID) {
	calls := a.of(name)
	doubtful := calls.refused && !calls.seen
	a.call(calls, a.ending, func(ctx context.Context) any {
		neverMade := false
		if doubtful {
			names, err := a.List(ctx)
			neverMade = err == nil && !slices.Contains(names, name)
		}
		return destroyed{name, neverMade, a.Destroy(ctx, name)}
	})
}

func (a *poolActor) destroyed(msg destroyed) {
	calls := a.of(msg.name)
	calls.stop = nil
	if msg.err != nil {
		a.retry("a VM could not be destroyed and may still be billed", "vm", msg.name, "error", msg.err)
		return
	}
	a.failures, calls.gone = 0, true
	if _, known := a.wanted[msg.name]; known {
		a.scheduler.send(request{event: &scheduler.VMGone{Node: msg.name, NeverMade: msg.neverMade}})
	} else {
		delete(a.calls, msg.name)
	}
}

// retry logs a failure and brings the next list forward, less so each time.
func (a *poolActor) retry(what string, details ...any) {
	a.logger.Error(what, details...)
	a.timer.Reset(min(relistAfter<<min(a.failures, 5), listEvery))
	a.failures++
}

func (a *poolActor) list() {
	if a.listing || a.wanted == nil {
		return
	}
	a.listing = true
	go func() {
		names, err := a.List(a.life)
		a.self.send(listed{names, err})
	}()
}

// compare dooms the VMs that only one of journal and provider has. A VM that a
// list lacks is destroyed all the same before it counts as gone, and only if it
// is silent too: a wrong list must not lead to two copies of a task.
func (a *poolActor) compare(msg listed) {
	a.listing = false
	a.timer.Reset(listEvery)
	if msg.err != nil {
		a.retry("the provider could not list its VMs", "error", msg.err)
	} else {
		exists := map[scheduler.NodeID]bool{}
		for _, name := range msg.names {
			calls := a.of(name)
			exists[name], calls.asked, calls.seen = true, true, true
			if _, known := a.wanted[name]; !known && !calls.doomed {
				a.logger.Warn("destroying a VM that the journal does not know", "vm", name)
				calls.doomed = true
			}
		}
		for name, vm := range a.wanted {
			calls := a.of(name)
			vanished := !exists[name] && (vm.silent() || (vm.state == scheduler.Booting && calls.seen))
			calls.doomed = calls.doomed || vanished
			a.reconcile(name)
		}
	}
	for name, calls := range a.calls {
		if calls.doomed && calls.stop == nil && !calls.gone {
			a.destroy(name)
		}
	}
}
