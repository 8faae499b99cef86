package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// A forwarded task's status, log and results stay with the peer that runs it, and
// are fetched from there when they are asked for here.

// peerPatience is how long a status waits for a peer's details.
const peerPatience = 2 * time.Second

// PeerGetter hands a peer cluster's answer to a GET to read.
type PeerGetter func(ctx context.Context, peer scheduler.ClusterID, path string, read func(*http.Response) error) error

// NodeAt names a peer's node, or the peer if there is none yet.
func NodeAt(peer string, node scheduler.NodeID) scheduler.NodeID {
	return scheduler.NodeID(strings.TrimSuffix(peer+"/"+string(node), "/"))
}

// room tells a neighbour of the free cores here and beyond.
func (s *service) room(w http.ResponseWriter, r *http.Request) error {
	event := &scheduler.Advertise{To: scheduler.ClusterID(r.URL.Query().Get("for"))}
	if err := s.Cluster.Do(r.Context(), event); err != nil {
		return err
	}
	return reply(w, event.Rooms, nil)
}

// handoverOf returns where a peer has a task, or nil.
func (s *service) handoverOf(id scheduler.TaskID) (handover *scheduler.Handover) {
	s.Cluster.View(func(state *scheduler.State) {
		if t := state.Task(id); t != nil && t.Away != nil && t.Away.Remote != 0 {
			handover = new(*t.Away)
		}
	})
	return handover
}

// errForwarded ends a route that finds, while it waits, that its task has gone to a peer.
var errForwarded = errors.New("the task has been forwarded")

// orAbroad serves a route about a task here, or passes on its peer's answer.
func (s *service) orAbroad(serve route) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		id, err := taskID(r)
		if err != nil {
			return err
		}
		if s.handoverOf(id) == nil {
			if err := serve(w, r); !errors.Is(err, errForwarded) {
				return err
			}
		}
		away := s.handoverOf(id)
		_, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), Version+"/tasks/"), "/")
		err = s.GetAbroad(r.Context(), away.Cluster, fmt.Sprintf("/tasks/%d/%s", away.Remote, rest), func(answer *http.Response) error {
			for _, header := range []string{"Content-Type", PositionHeader} {
				w.Header()[header] = answer.Header.Values(header)
			}
			w.WriteHeader(answer.StatusCode)
			_, err := io.Copy(w, answer.Body)
			abortIf(err)
			return nil
		})
		if err != nil && r.Context().Err() == nil {
			return refuse(http.StatusBadGateway, "task %d is task %d of the cluster %s: %v", id, away.Remote, away.Peer, err)
		}
		return err
	}
}

// askAbroad decodes what a task's peer says of it, and returns nil if there is no
// such peer or it is slow to answer.
func (s *service) askAbroad(ctx context.Context, id scheduler.TaskID, rest string, into any) *scheduler.Handover {
	away := s.handoverOf(id)
	if away == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	decode := func(answer *http.Response) error { return json.NewDecoder(answer.Body).Decode(into) }
	if s.GetAbroad(ctx, away.Cluster, fmt.Sprintf("/tasks/%d%s", away.Remote, rest), decode) != nil {
		return nil
	}
	return away
}

// completeStatus adds what only a task's peer knows. An outcome counts once it is recorded here.
func (s *service) completeStatus(ctx context.Context, task *Task) {
	var there Task
	away := s.askAbroad(ctx, task.ID, "", &there)
	if away == nil {
		return
	}
	task.Node, task.Moves, task.Parks, task.Failures = NodeAt(away.Peer, there.Node), there.Moves, there.Parks, there.Failures
	task.Waited, task.Worked = max(task.Waited-there.Worked, 0), there.Worked
	if task.EndedAt == 0 && there.EndedAt == 0 {
		task.State = there.State
	}
}

func (s *service) completeWhy(ctx context.Context, why *Explanation) {
	var there Explanation
	if away := s.askAbroad(ctx, why.ID, "/why", &there); away != nil {
		if why.Moves = there.Moves; why.State == "forwarded" {
			why.Why += fmt.Sprintf("; there it is %s: %s", there.State, there.Why)
		}
	}
}
