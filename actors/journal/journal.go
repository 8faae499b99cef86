// Package journal is the servers' replicated, durable log of opaque entries:
// hashicorp/raft on bbolt, with the same code for one server as for five.
//
// Every server applies the committed entries, in order, to its Machine. The
// leader alone appends, through the Term that it gets from Leadership.
//
// The journal's directory holds journal.db, the newest snapshot under
// snapshots/, and a lock file. Open checks all of it before anything is applied.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/drover-sched/drover/actors/credential"
)

const (
	// electionTimeout is how long servers bear each other's silence. It is ten
	// heartbeats, so that a busy CPU is not taken for a lost server.
	electionTimeout = time.Second
	// batchEntries is how many entries may share one write.
	batchEntries = 512
)

// ErrClosed is the outcome of whatever was under way when Close was called.
var ErrClosed = errors.New("the journal is closed")

// Config says where a server keeps its journal and how the others reach it.
type Config struct {
	// Dir is a directory for the journal alone. Open makes it.
	Dir string
	// ID names this server among the servers. It is the same at every start.
	ID string
	// Listener is a plain TCP listener. The journal adds TLS, and closes it, also
	// when Open fails.
	Listener net.Listener
	// Advertise is the HOST:PORT at which other servers reach Listener; by
	// default, its own address.
	Advertise string
	// Key is a server key.
	Key *credential.Key
	// Bootstrap makes an empty journal a cluster of this one server. Without it,
	// an empty journal waits for the leader's AddServer. It has no effect on a
	// journal with entries.
	Bootstrap bool
	Logger    *slog.Logger
}

// Machine is the state that the entries build. Its methods are called one at a
// time. An error from Apply or Restore stops the journal.
type Machine interface {
	// Apply takes one committed entry, which it must not alter. Indexes rise, with gaps.
	Apply(index uint64, entry []byte) error
	// Snapshot captures the state as it is now. The function that it returns
	// writes that capture later, while Apply goes on.
	Snapshot() func(io.Writer) error
	// Restore replaces the state with a snapshot.
	Restore(io.Reader) error
}

// Journal is one server's part of the log. It is safe for concurrent use.
type Journal struct {
	id        raft.ServerID
	logger    *slog.Logger
	disk      *disk
	transport *raft.NetworkTransport
	raft      *raft.Raft

	// life ends, with the reason, when the journal is closed or fails.
	life context.Context
	stop context.CancelCauseFunc

	term       atomic.Pointer[Term] // the newest, which may have ended
	leadership chan *Term
	close      func() error
}

// Open checks the journal in config.Dir, restores the newest snapshot into
// machine, and starts. Later entries are applied once a leader is known.
func Open(config Config, machine Machine) (*Journal, error) {
	j := &Journal{
		id:         raft.ServerID(config.ID),
		logger:     cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		leadership: make(chan *Term, 1),
	}
	j.life, j.stop = context.WithCancelCause(context.Background())
	if err := j.start(config, machine); err != nil {
		j.stop(err)
		_ = config.Listener.Close()
		return nil, j.Err() // the machine's own words, if it failed first
	}
	stopped := make(chan error, 1)
	go func() { stopped <- j.run() }()
	j.close = sync.OnceValue(func() error {
		j.stop(ErrClosed)
		return <-stopped
	})
	return j, nil
}

func (j *Journal) start(config Config, machine Machine) (err error) {
	if config.ID == "" || config.Key.Role != credential.Server {
		return errors.New("a journal needs a server's id and a server key")
	}
	chatter := slog.NewLogLogger(j.logger.Handler(), slog.LevelDebug).Writer()
	if j.disk, err = openDisk(config.Dir, owner{config.Key.Cluster, config.ID}, chatter); err != nil {
		return err
	}
	j.transport = raft.NewNetworkTransport(newStreams(j.life, config), idleConnections, callTimeout, chatter)
	defer func() {
		if err != nil {
			_, _ = j.transport.Close(), j.disk.close()
		}
	}()
	if config.Bootstrap {
		if err := j.disk.bootstrap(raft.Server{ID: j.id, Address: j.transport.LocalAddr()}); err != nil {
			return err
		}
	}
	logs, err := raft.NewLogCache(batchEntries, j.disk.store)
	if err != nil {
		return err
	}
	if j.raft, err = raft.NewRaft(raftConfig(j.id, chatter), &applier{j, machine}, logs, j.disk.store, j.disk.snapshots, j.transport); err != nil {
		return fmt.Errorf("start the journal in %s: %w", config.Dir, err)
	}
	j.disk.store.haltOnFailure(j.fail)
	if j.alone() {
		j.electNow()
	}
	return nil
}

// run lasts as long as the journal, and then releases all that it holds.
func (j *Journal) run() error {
	defer close(j.leadership)
	var elections sync.WaitGroup
	elections.Go(j.followElections)
	<-j.life.Done()
	err := j.raft.Shutdown().Error()
	elections.Wait()
	return errors.Join(err, j.disk.close())
}

func raftConfig(id raft.ServerID, chatter io.Writer) *raft.Config {
	config := raft.DefaultConfig()
	config.LocalID = id
	config.LogOutput, config.LogLevel = chatter, "INFO"
	config.HeartbeatTimeout = electionTimeout + 1 // see electNow
	config.ElectionTimeout = config.HeartbeatTimeout
	config.LeaderLeaseTimeout = electionTimeout
	config.BatchApplyCh, config.MaxAppendEntries = true, batchEntries
	config.SnapshotInterval = 20 * time.Second // how often the length of the log is looked at
	config.TrailingLogs = 2 * batchEntries
	config.ShutdownOnRemove = false
	config.NoLegacyTelemetry = true
	return config
}

// electNow spares a lone server the wait for a leader that cannot exist. raft
// looks at its election timer at once when the timeout is lowered, by however little.
func (j *Journal) electNow() {
	config := j.raft.ReloadableConfig()
	config.HeartbeatTimeout = electionTimeout
	if err := j.raft.ReloadConfig(config); err != nil {
		panic(fmt.Sprintf("journal: invalid timing: %v", err))
	}
}

// fail stops the journal for good.
func (j *Journal) fail(err error) {
	if j.life.Err() == nil {
		j.logger.Error("the journal has stopped", "error", err)
	}
	j.stop(err)
}

// Leadership yields a Term when this server has become leader and has applied
// every earlier entry, and nil when it has been deposed. A slow reader gets the
// latest news only, so a new Term also means that the one before has ended. The
// channel is closed when the journal has stopped; Err then says why.
func (j *Journal) Leadership() <-chan *Term { return j.leadership }

// Err returns nil while the journal runs, then ErrClosed or the failure of the
// disk or the machine that stopped it.
func (j *Journal) Err() error { return context.Cause(j.life) }

// Close stops the journal and frees its directory. The machine is not called afterwards.
func (j *Journal) Close() error { return j.close() }
