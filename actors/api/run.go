package api

import (
	"crypto/subtle"
	"net/http"
	"time"

	"github.com/drover-sched/drover/actors/archive"
	"github.com/drover-sched/drover/scheduler"
)

// followerLag is how long a server that does not lead waits to hear of a run.
const followerLag = 2 * time.Second

// LogLength answers a chunk of a log with the offset at which to continue.
type LogLength struct {
	Bytes int64 `json:"length_bytes"`
}

// A runRoute serves a node that has shown its right to act for a run.
type runRoute func(w http.ResponseWriter, r *http.Request, run scheduler.RunID, spec *scheduler.Spec) error

// heldRun returns a run that the state still holds, or nil.
func heldRun(state *scheduler.State, id scheduler.RunID) *scheduler.Run {
	t := state.Task(id.Task)
	switch {
	case t == nil:
		return nil
	case t.Run != nil && t.Run.ID == id:
		return t.Run
	case t.LastEpoch < 2: // only a move leaves a task a run that does not own it
		return nil
	}
	for _, pool := range state.Pools() {
		for n := range pool.Busy() {
			if run := n.Run(id); run != nil {
				return run
			}
		}
	}
	return nil
}

func (s *service) withTicket(serve runRoute) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		task, epoch, err := pair("a run", r.PathValue("run"))
		if err != nil {
			return err
		}
		id := scheduler.RunID{Task: scheduler.TaskID(task), Epoch: scheduler.Epoch(epoch)}
		if subtle.ConstantTimeCompare([]byte(r.Header.Get(TicketHeader)), []byte(s.Key.Ticket(id.String()))) != 1 {
			return refuse(http.StatusForbidden, "that is not the ticket of run %s", id)
		}
		spec, err := s.specOf(id)
		if err != nil {
			return err
		}
		return serve(w, r, id, spec)
	}
}

// specOf returns the spec of a run that the state holds. Only the leader can say
// that a run has ended: a follower may not have heard of it yet.
func (s *service) specOf(id scheduler.RunID) (spec *scheduler.Spec, err error) {
	for lag := time.After(followerLag); ; {
		changed, leading := s.Cluster.Changed(), s.Cluster.Leading()
		s.Cluster.View(func(state *scheduler.State) {
			if run := heldRun(state, id); run != nil {
				spec = run.Task.Spec
			}
		})
		if spec != nil {
			return spec, nil
		}
		if leading {
			return nil, refuse(http.StatusGone, "run %s has ended", id)
		}
		select {
		case <-changed:
		case <-lag:
			return nil, ErrNotLeader
		}
	}
}

func (s *service) runInputs(w http.ResponseWriter, r *http.Request, _ scheduler.RunID, spec *scheduler.Spec) error {
	item, err := s.inputs(r.Context(), spec.Inputs)
	if err != nil {
		return err
	}
	return s.serve(w, r, item)
}

func (s *service) appendLog(w http.ResponseWriter, r *http.Request, run scheduler.RunID, _ *scheduler.Spec) error {
	offset, err := number("an offset", r.PathValue("offset"))
	if err != nil {
		return err
	}
	chunk, err := body(w, r, MaxLogChunkBytes)
	if err != nil {
		return err
	}
	length, err := s.Archive.Append(archive.Log(run), int64(offset), chunk)
	return reply(w, LogLength{length}, err)
}

func (s *service) putResults(w http.ResponseWriter, r *http.Request, run scheduler.RunID, _ *scheduler.Spec) error {
	return noContent(w, s.store(w, r, archive.Results(run)))
}
