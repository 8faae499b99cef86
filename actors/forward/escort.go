package forward

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/scheduler"
)

// errand is what is to be done about a forwarded task. When it changes, the work begins anew.
type errand struct {
	task scheduler.TaskID
	scheduler.Handover
	cancelling bool
}

func (f *Forwarder) errands() map[errand]bool {
	all := map[errand]bool{}
	if !f.Cluster.Leading() {
		return all
	}
	f.Cluster.View(func(state *scheduler.State) {
		for t := range state.Away() {
			all[errand{t.ID, *t.Away, t.Cancelling}] = true
		}
	})
	return all
}

// submission returns a task as its peer is to be given it, or nil if it has been forgotten.
func (f *Forwarder) submission(id scheduler.TaskID) (task *api.Submission) {
	f.Cluster.View(func(state *scheduler.State) {
		if t := state.Task(id); t != nil {
			spec, array := t.Abroad(f.Self)
			task = &api.Submission{Spec: *spec, Array: array}
		}
	})
	return task
}

// escort takes a task's next step with its peer, and tells the core what came of it.
func (f *Forwarder) escort(ctx context.Context, e errand) {
	for told := false; ctx.Err() == nil; _ = pause.For(ctx, retryEvery) {
		said := &scheduler.PeerSaid{Task: e.task, Peer: e.Cluster}
		var err error
		switch peer := f.Peers[e.Cluster]; {
		case peer == nil:
			said.End = failure("%s is no longer among the peers of the configuration, so its outcome there is unknown", e.Peer)
		case e.Remote == 0:
			task := f.submission(e.task)
			if task == nil {
				return
			}
			err = f.handOver(ctx, peer, task, said)
		default:
			said.End, err = await(ctx, peer, e)
		}
		if err == nil {
			err = f.Cluster.Do(ctx, said)
		}
		if err == nil {
			return
		}
		if !told && ctx.Err() == nil {
			told = true
			f.Logger.Warn("still trying to reach a forwarded task", "task", e.task, "peer", e.Peer, "error", err)
		}
	}
}

// handOver fills in the task's id at the peer, or why that will not have it. Only
// the answer to a submission can say that no earlier attempt has arrived.
func (f *Forwarder) handOver(ctx context.Context, peer *Peer, task *api.Submission, said *scheduler.PeerSaid) error {
	var uploadErr error
	if digest := task.Spec.Inputs; digest != "" {
		uploadErr = peer.UploadPacked(ctx, digest, func(w io.Writer) error { return f.Inputs(ctx, digest, w) })
	}
	id, err := peer.Submit(ctx, *task)
	switch api.StatusOf(err) {
	case http.StatusNotFound: // it lacks the inputs
		if uploadErr == nil || api.Passing(uploadErr) {
			return cmp.Or(uploadErr, err)
		}
		said.Refusal = uploadErr.Error()
		return nil
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		said.Refusal = err.Error()
		return nil
	}
	if said.Remote = id; task.Array != nil {
		said.Remote++
	}
	return err
}

func await(ctx context.Context, peer *Peer, e errand) (*scheduler.Finished, error) {
	var there api.Task
	var err error
	if e.cancelling {
		_, err = peer.Cancel(ctx, e.Remote)
	}
	if err == nil {
		there, err = peer.Wait(ctx, e.Remote)
	}
	if api.StatusOf(err) == http.StatusNotFound {
		return failure("%s has forgotten it, as its retention has passed, so its outcome there is unknown", e.Peer), nil
	}
	end := &scheduler.Finished{Outcome: scheduler.Outcome(there.State), Node: api.NodeAt(e.Peer, there.Node)}
	if there.Why != "" {
		end.Why = fmt.Sprintf("as task %d of %s, %s", e.Remote, e.Peer, there.Why)
	}
	if there.ExitCode != nil {
		end.Exit = &scheduler.Exit{Code: *there.ExitCode, Ran: there.Worked}
	}
	return end, err
}

func failure(format string, peer string) *scheduler.Finished {
	return &scheduler.Finished{Outcome: scheduler.Failed, Why: fmt.Sprintf(format, peer)}
}
