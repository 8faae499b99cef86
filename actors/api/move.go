package api

import (
	"errors"
	"net/http"
	"slices"

	"github.com/drover-sched/drover/scheduler"
)

// MoveRequest names where a task is to go.
type MoveRequest struct {
	To scheduler.NodeID `json:"to"`
}

// MoveOutcome is what has become of a move.
type MoveOutcome string

// The outcomes of a move.
const (
	MoveOpen      MoveOutcome = "open"
	MoveCommitted MoveOutcome = "committed"
	MoveWithdrawn MoveOutcome = "withdrawn"
)

// Move is one attempt to move a task. Its RunID is that of the destination.
type Move struct {
	scheduler.RunID
	From      scheduler.NodeID `json:"from"`
	To        scheduler.NodeID `json:"to"`
	Why       string           `json:"why"`
	GrantedAt scheduler.Time   `json:"granted_at_ns"`
	Outcome   MoveOutcome      `json:"outcome"`
	// Failure says why it was withdrawn.
	Failure string `json:"failure,omitempty"`
	// Figures is nil until the source has told them, which one that died never does.
	Figures *scheduler.MoveFigures `json:"figures,omitempty"`
}

// recordsOf returns a task's records. It reads the history back only as far as the submission.
func (s *service) recordsOf(id scheduler.TaskID) (own []scheduler.Record) {
	records, _ := s.Cluster.History(0)
	for _, record := range slices.Backward(records) {
		if submitted, ok := record.Change.(*scheduler.Submitted); ok && submitted.Task <= id {
			break
		}
		if record.Task() == id {
			own = append(own, record)
		}
	}
	slices.Reverse(own)
	return own
}

// movesOf gathers a task's moves from the history.
func (s *service) movesOf(id scheduler.TaskID) []Move {
	moves := []Move{}
	left := map[scheduler.Epoch]int{} // by the epoch of its source, the move that took the task away
	var owner scheduler.Epoch
	for _, record := range s.recordsOf(id) {
		last := len(moves) - 1 // a task has one open grant at a time
		switch c := record.Change.(type) {
		case *scheduler.Assigned:
			owner = c.Epoch
		case *scheduler.MoveGranted:
			moves = append(moves, Move{RunID: c.RunID, From: c.From, To: c.To.Lead(), Why: c.Why, GrantedAt: record.At, Outcome: MoveOpen})
		case *scheduler.MoveCommitted:
			moves[last].Outcome, left[owner] = MoveCommitted, last
			owner = c.Epoch
		case *scheduler.MoveWithdrawn:
			moves[last].Outcome, moves[last].Failure = MoveWithdrawn, c.Why
		case *scheduler.Released:
			moves[left[c.Epoch]].Figures = c.Figures
		}
	}
	return moves
}

// move answers when the task runs again and its source is free, or the grant is withdrawn.
func (s *service) move(w http.ResponseWriter, r *http.Request) error {
	id, err := taskID(r)
	if err != nil {
		return err
	}
	var request MoveRequest
	if err := decode(w, r, maxRequestBytes, &request); err != nil {
		return err
	}
	event := &scheduler.MoveTask{Task: id, To: request.To}
	if err := s.Cluster.Do(r.Context(), event); err != nil {
		return err
	}
	if event.Err != nil {
		return refused(event.Err, http.StatusConflict)
	}
	granted := func() Move {
		moves := s.movesOf(id)
		if i := slices.IndexFunc(moves, func(m Move) bool { return m.Epoch == event.Epoch }); i >= 0 {
			return moves[i]
		}
		return Move{} // the task has been forgotten since
	}
	move := granted()
	err = s.await(r.Context(), nil, func() (bool, error) {
		return view(s.Cluster, func(state *scheduler.State) (bool, error) { return !underWay(state, move), nil })
	})
	if errors.Is(err, ErrNotLeader) { // which would invite a retry
		return refuse(http.StatusInternalServerError, "the server ceased to lead while task %d moved; `drover why %d` tells how that ended", id, id)
	}
	return reply(w, granted(), err)
}

func underWay(state *scheduler.State, move Move) bool {
	if to := state.Node(move.To); to != nil {
		if run := to.Run(move.RunID); run != nil && run.Stage < scheduler.Running {
			return true
		}
	}
	from := state.Node(move.From)
	return from != nil && slices.ContainsFunc(from.Runs, func(run *scheduler.Run) bool {
		return run.ID.Task == move.Task && run.ID.Epoch < move.Epoch && run.Stage == scheduler.Leaving
	})
}
