package actors

import (
	"context"
	"errors"
	"slices"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/journal"
	"github.com/drover-sched/drover/scheduler"
)

// This file makes a server the api.Cluster behind its HTTP API.
var _ api.Cluster = (*server)(nil)

func (s *server) Do(ctx context.Context, event scheduler.Event) error {
	return s.ask(ctx, request{event: event})
}

func (s *server) ask(ctx context.Context, r request) error {
	answer := make(chan error, 1)
	r.answer = answer
	s.scheduler.send(r)
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *server) View(read func(*scheduler.State)) { s.ledger.view(read) }

func (s *server) Changed() <-chan struct{} { return s.ledger.nextChange() }

func (s *server) History(from uint64) ([]scheduler.Record, uint64) { return s.ledger.historyFrom(from) }

func (s *server) Leading() bool { return s.leading.Load() != nil }

// Servers lists this server as it is now, and the others as the journal has them.
func (s *server) Servers() []api.Server {
	others := slices.DeleteFunc(slices.Clone(s.ledger.read().Servers), func(other api.Server) bool { return other.ID == s.address.ID })
	return append([]api.Server{s.address}, others...)
}

func (s *server) AddServer(ctx context.Context, other api.Server) error {
	err := s.journal.AddServer(ctx, journal.Server{ID: other.ID, Address: other.Journal})
	return s.noteServer(ctx, other, err)
}

func (s *server) RemoveServer(ctx context.Context, id string) error {
	return s.noteServer(ctx, api.Server{ID: id}, s.journal.RemoveServer(ctx, id))
}

// noteServer puts into the ledger a change of the journal's servers, unless that has failed.
func (s *server) noteServer(ctx context.Context, other api.Server, failure error) error {
	if errors.Is(failure, journal.ErrDeposed) {
		return api.ErrNotLeader
	}
	if failure != nil {
		return failure
	}
	return s.ask(ctx, request{server: &other})
}

func (s *server) Load(node scheduler.NodeID) (float64, bool) {
	if load, known := s.loads.Load(node); known {
		return load.(float64), true
	}
	return 0, false
}
