package dashboard

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/scheduler"
)

const (
	pollEvery = 400 * time.Millisecond
	// outageAfter is how long the server may be silent before the page says so.
	outageAfter = 5 * time.Second
)

// mirror keeps a replica up to date with a cluster.
type mirror struct {
	options account.Options
	polling sync.Mutex // one reader of the history at a time
	next    uint64

	mu      sync.Mutex
	replica *replica
	heard   time.Time
	failure error // of the latest poll
}

// replica is what a history has led to.
type replica struct {
	state   *scheduler.State
	account *account.Account
	tasks   []*scheduler.Task // by id
	// reasons says why each move was granted, or else withdrawn.
	reasons  map[scheduler.RunID]string
	failures []check.Fault
	latest   scheduler.Time
}

func newMirror(options account.Options) *mirror {
	return &mirror{options: options, replica: newReplica(options)}
}

func newReplica(options account.Options) *replica {
	return &replica{state: scheduler.NewState(), account: account.New(options), reasons: map[scheduler.RunID]string{}}
}

func (m *mirror) follow(ctx context.Context, c *client.Client) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			_ = m.catchUp(ctx, c) // the page tells of it
		}
	}
}

// catchUp takes in the records that are new.
func (m *mirror) catchUp(ctx context.Context, c *client.Client) error {
	m.polling.Lock()
	defer m.polling.Unlock()
	records, next, err := c.History(ctx, m.next)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failure = err; err != nil {
		return err
	}
	if m.next == 0 {
		m.replica = newReplica(m.options)
	}
	if m.failure = m.replica.apply(records); m.failure != nil {
		// The server forgot tasks while we could not reach it. What it retains replays from the start.
		m.next, m.replica = 0, newReplica(m.options)
		return m.failure
	}
	m.next, m.heard = next, time.Now()
	return nil
}

func (r *replica) apply(records []scheduler.Record) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the cluster's history has a gap (%v); use the same release of drover as the server", cause)
		}
	}()
	forgets := false
	for _, record := range records {
		r.state.Apply(record)
		r.account.Add(record)
		r.latest = max(r.latest, record.At)
		switch c := record.Change.(type) {
		case *scheduler.Submitted:
			r.tasks = append(r.tasks, r.state.Named(c.Task)...)
		case *scheduler.Forgotten:
			forgets = true
		case *scheduler.MoveGranted:
			r.reasons[c.RunID] = c.Why
		case *scheduler.MoveWithdrawn:
			r.reasons[c.RunID] = c.Why
		case *scheduler.NodeLost:
			r.failures = append(r.failures, check.Fault{At: record.At, Kind: "node lost", Node: c.Node, Detail: c.Why})
		case *scheduler.LeaderElected:
			if c.Term > 1 {
				r.failures = append(r.failures, check.Fault{At: record.At, Kind: "new leader"})
			}
		}
	}
	if forgets {
		r.tasks = slices.DeleteFunc(r.tasks, func(t *scheduler.Task) bool { return r.state.Task(t.ID) == nil })
	}
	return nil
}

// moment is the replica at one time. It must not be kept.
type moment struct {
	*replica
	now scheduler.Time
	// outage says why it may be out of date, or is empty.
	outage string
}

func (m *mirror) read(use func(moment)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	at := moment{replica: m.replica, now: scheduler.At(time.Now())}
	if silent := time.Since(m.heard); silent > outageAfter {
		at.now, at.outage = scheduler.At(m.heard), fmt.Sprintf("The server has not answered for %s", silent.Round(time.Second))
		if m.failure != nil {
			at.outage += ": " + m.failure.Error()
		}
	}
	at.now = max(at.now, at.latest)
	use(at)
}

// seconds converts a length of the cluster's time to the workload's.
func (at moment) seconds(d time.Duration) float64 { return d.Seconds() * at.account.Options().Speedup }
