package actors

import (
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/drover-sched/drover/actors/journal"
	"github.com/drover-sched/drover/scheduler"
)

func (a *schedulerActor) write(b *batch, records []scheduler.Record) {
	var waits []*journal.Pending
	if len(records) > 0 || b.server != nil {
		data, err := json.Marshal(entry{records, b.server})
		if err != nil {
			panic(err) // the core took in a value that cannot be stored
		}
		waits = append(waits, b.term.Append(data))
	}
	// A deposed leader that renewed a lease could outlast the wait of the next one.
	waits = append(waits, b.term.Confirm())
	for _, record := range records {
		b.vms = b.vms || concernsVMs(record.Change)
		if released, ok := record.Change.(*scheduler.VMReleased); ok {
			a.loads.Delete(released.Node)
			b.released = append(b.released, released.Node)
		}
		logRecord(a.Logger, record)
	}

	before, done := a.inOrder, make(chan struct{})
	a.inOrder = done
	go func() {
		defer close(done)
		<-before
		var err error
		for _, wait := range waits {
			err = errors.Join(err, wait.Wait())
		}
		a.self.send(committed{b, err})
	}()
}

func (a *schedulerActor) answer(ctx actor.Context, c committed) {
	if c.err != nil && c.term == a.term {
		a.resign(ctx) // the working state has run ahead of the journal for good
	}
	var outcome error
	if c.term == a.term {
		a.sendOrders(c.batch)
		if c.vms {
			a.tellPools(ctx)
		}
	} else {
		outcome = errUnknownOutcome
	}
	for _, answer := range c.answers {
		answer <- outcome
	}
}

// sendOrders answers the batch's reports, and tells every node whose orders have changed.
func (a *schedulerActor) sendOrders(b *batch) {
	var owed []scheduler.NodeID
	for _, r := range b.reports {
		if r.Err != nil {
			_ = a.wire.Send(r.replyTo, nodeName, refusalMessage{r.Boot, r.Err.Error()})
			continue
		}
		if last := a.contacts[r.Node]; last.boot != r.Boot || last.asked <= r.Asked {
			a.contacts[r.Node] = contact{r.replyTo, r.Boot, r.Asked}
		}
		owed = append(owed, r.Node)
	}
	for _, id := range b.released {
		delete(a.contacts, id)
	}
	if b.extension > 0 {
		for id := range a.contacts {
			owed = append(owed, id)
		}
	}
	all := a.ledger.orders(owed, a.ticket)
	for _, id := range owed {
		if orders, ok := all[id]; ok && orders.Boot == a.contacts[id].boot {
			orders.Renewal = &scheduler.Renewal{Asked: a.contacts[id].asked, Lease: max(orders.Lease, b.extension)}
			all[id] = orders
		}
	}
	for id, orders := range all {
		if contact, ok := a.contacts[id]; ok {
			orders.Measure = a.core.Measure()
			// Orders that are lost go out again with the next renewal.
			_ = a.wire.Send(contact.address, nodeName, ordersMessage{orders, a.wire.Address(), a.core.State().NodeCount(), a.Servers()})
		}
	}
}

// logRecord logs what an operator wants to know of: nodes, VMs and setbacks. The
// ordinary life of a task is in the history.
func logRecord(logger *slog.Logger, record scheduler.Record) {
	switch record.Change.(type) {
	case *scheduler.Submitted, *scheduler.Assigned, *scheduler.Started, *scheduler.Finished, *scheduler.Forgotten,
		*scheduler.MoveGranted, *scheduler.Released, *scheduler.KeeperChosen, *scheduler.CheckpointStored, *scheduler.PoolDefined:
		return
	}
	change, _ := json.Marshal(record.Change)
	logger.Info(record.Kind(), "change", json.RawMessage(change))
}
