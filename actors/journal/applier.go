package journal

import (
	"fmt"
	"io"

	"github.com/hashicorp/raft"
)

// applier is the Machine as raft sees it. Once the journal has stopped it skips
// entries, so it must take no snapshot either.
type applier struct {
	journal *Journal
	machine Machine
}

// Apply implements raft.FSM.
func (a *applier) Apply(log *raft.Log) any {
	if a.journal.Err() != nil {
		return nil
	}
	if err := a.apply(log); err != nil {
		a.journal.fail(fmt.Errorf("apply entry %d of %s: %w", log.Index, a.journal.disk.store.path, err))
	}
	return nil
}

func (a *applier) apply(log *raft.Log) error {
	stamp, err := decodeStamp(log.Extensions)
	if err != nil || stamp.term != log.Term {
		return err
	}
	if stamp.kind == forMachine {
		if err := a.machine.Apply(log.Index, log.Data); err != nil {
			return err
		}
	}
	if term := a.journal.term.Load(); term != nil && term.number == log.Term {
		term.applied()
	}
	return nil
}

// Snapshot implements raft.FSM.
func (a *applier) Snapshot() (raft.FSMSnapshot, error) {
	if err := a.journal.Err(); err != nil {
		return nil, err
	}
	return capture{a.journal, a.machine.Snapshot()}, nil
}

// Restore implements raft.FSM.
func (a *applier) Restore(snapshot io.ReadCloser) error {
	err := a.machine.Restore(snapshot)
	if err != nil {
		a.journal.fail(fmt.Errorf("restore the snapshot in %s: %w", a.journal.disk.snapshotDir(), err))
	}
	return err
}

// capture is a snapshot that is not yet written.
type capture struct {
	journal *Journal
	write   func(io.Writer) error
}

// Persist implements raft.FSMSnapshot. raft closes or cancels the sink.
func (c capture) Persist(sink raft.SnapshotSink) error {
	err := c.write(sink)
	if err != nil {
		c.journal.logger.Warn("cannot write a snapshot; the journal grows until one succeeds", "error", err)
	}
	return err
}

// Release implements raft.FSMSnapshot.
func (capture) Release() {}
