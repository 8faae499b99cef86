package journal

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/hashicorp/raft"
)

// ErrDeposed is the outcome of whatever a Term had not finished when it ended.
// Such an entry may still turn out to be committed; if so, it is applied before
// the next Term begins on any server.
var ErrDeposed = errors.New("this server is no longer the leader")

// Term is one leadership of this server. The entries appended through it are
// applied in order and without holes, and never once a later Term has begun.
type Term struct {
	journal *Journal
	number  uint64
	wake    chan struct{}

	mu      sync.Mutex
	ended   error
	unsent  []raft.Log
	waiting []*Pending // one for each entry not yet applied, oldest first
}

// Pending is an Append or Confirm that is under way.
type Pending struct {
	done chan struct{}
	err  error
}

func newPending() *Pending { return &Pending{done: make(chan struct{})} }

func (p *Pending) resolve(err error) *Pending {
	p.err = err
	close(p.done)
	return p
}

// Done is closed when the outcome is known.
func (p *Pending) Done() <-chan struct{} { return p.done }

// Wait returns the outcome: nil, ErrDeposed, or the reason why the journal stopped.
func (p *Pending) Wait() error {
	<-p.done
	return p.err
}

// Append adds an entry after those of earlier calls, and never blocks. It
// succeeds once the entry is synced on a quorum and applied on this server. The
// caller must not alter entry afterwards.
func (t *Term) Append(entry []byte) *Pending { return t.enqueue(forMachine, entry) }

// Confirm succeeds if this server still led a quorum at some moment after the
// call. It never blocks. On a lone server it costs nothing, and does not wait
// for earlier appends.
func (t *Term) Confirm() *Pending {
	if !t.journal.alone() {
		// raft's VerifyLeader would count an answer that was already on its way.
		return t.enqueue(marker, nil)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended != nil {
		return newPending().resolve(t.ended)
	}
	return newPending().resolve(t.journal.Err())
}

func (t *Term) enqueue(kind entryKind, entry []byte) *Pending {
	pending := newPending()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended != nil {
		return pending.resolve(t.ended)
	}
	t.unsent = append(t.unsent, raft.Log{Data: entry, Extensions: stamp{kind, t.number}.encode()})
	t.waiting = append(t.waiting, pending)
	select {
	case t.wake <- struct{}{}:
	default:
	}
	return pending
}

// flush hands the queue to raft. Its futures are of no use: some never resolve
// at shutdown. An entry is either applied, or its term ends.
func (t *Term) flush() {
	t.mu.Lock()
	unsent := t.unsent
	t.unsent = nil
	t.mu.Unlock()
	for _, log := range unsent {
		// While it shuts down, raft may refuse one entry and still take the next.
		if t.journal.life.Err() != nil {
			return
		}
		t.journal.raft.ApplyLog(log, 0)
	}
}

// applied resolves the oldest waiting entry.
func (t *Term) applied() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended == nil {
		t.waiting[0].resolve(nil)
		t.waiting = t.waiting[1:]
	}
}

func (t *Term) end(reason error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, pending := range t.waiting {
		pending.resolve(reason)
	}
	t.ended, t.waiting, t.unsent = reason, nil, nil
}

// followElections serves each of this server's terms until the journal stops.
func (j *Journal) followElections() {
	var served uint64
	for j.life.Err() == nil {
		if number := j.leading(); number > served {
			served = number
			j.serve(&Term{journal: j, number: number, wake: make(chan struct{}, 1)})
			continue
		}
		select {
		case <-j.raft.LeaderCh():
		case <-j.life.Done():
		}
	}
}

// leading returns the number of the raft term that this server leads, or 0.
func (j *Journal) leading() uint64 {
	number := j.raft.CurrentTerm()
	if j.raft.State() != raft.Leader || j.raft.CurrentTerm() != number {
		return 0
	}
	return number
}

// serve feeds raft with a term's entries until the term is over.
func (j *Journal) serve(t *Term) {
	j.term.Store(t)
	j.updateOwnAddress()
	caughtUp := t.enqueue(marker, nil).Done()
	for j.life.Err() == nil && j.leading() == t.number {
		select {
		case <-t.wake:
			t.flush()
		case <-caughtUp:
			caughtUp = nil
			j.announce(t)
		case <-j.raft.LeaderCh():
		case <-j.life.Done():
		}
	}
	if err := context.Cause(j.life); err != nil {
		t.end(err)
	} else {
		t.end(ErrDeposed)
	}
	if caughtUp == nil {
		j.announce(nil)
	}
}

// announce replaces any news that has not been read.
func (j *Journal) announce(t *Term) {
	select {
	case <-j.leadership:
	default:
	}
	j.leadership <- t
}

// entryKind says what an entry is for.
type entryKind byte

const (
	forMachine entryKind = iota
	marker               // shows only that a quorum took it, after all earlier entries
)

// stamp travels with an entry and names the term that made it. raft queues an
// entry without regard to terms, so a server that is deposed and elected again
// can log it under the later one. Every server then skips it.
type stamp struct {
	kind entryKind
	term uint64
}

const stampBytes = 10

func (s stamp) encode() []byte {
	return binary.BigEndian.AppendUint64([]byte{formatVersion, byte(s.kind)}, s.term)
}

func decodeStamp(data []byte) (stamp, error) {
	if len(data) > 0 && data[0] > formatVersion {
		return stamp{}, newerFormatError(data[0])
	}
	if len(data) != stampBytes || entryKind(data[1]) > marker {
		return stamp{}, errors.New("malformed stamp")
	}
	return stamp{entryKind(data[1]), binary.BigEndian.Uint64(data[2:])}, nil
}
