package sim

import (
	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/scheduler"
)

const (
	batchSize = 2048
	batches   = 4
)

// ledger feeds an account on another core, since nothing in a simulation waits for it.
type ledger struct {
	account     *account.Account
	batch       []scheduler.Record
	full, empty chan []scheduler.Record
}

func newLedger(a *account.Account) *ledger {
	l := &ledger{
		account: a, batch: make([]scheduler.Record, 0, batchSize),
		full: make(chan []scheduler.Record, batches), empty: make(chan []scheduler.Record, batches),
	}
	for range batches - 1 {
		l.empty <- make([]scheduler.Record, 0, batchSize)
	}
	go func() {
		defer close(l.empty)
		for batch := range l.full {
			a.AddAll(batch)
			l.empty <- batch[:0]
		}
	}()
	return l
}

func (l *ledger) add(record scheduler.Record) {
	if l.batch = append(l.batch, record); len(l.batch) == batchSize {
		l.full <- l.batch
		l.batch = <-l.empty
	}
}

// close returns the account once it has every record. It may be called again.
func (l *ledger) close() *account.Account {
	if l.batch != nil {
		l.full <- l.batch
		l.batch = nil
		close(l.full)
	}
	for range l.empty { // until the feeder has ended
	}
	return l.account
}
