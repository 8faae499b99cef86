package api

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/drover-sched/drover/actors/archive"
	"github.com/drover-sched/drover/scheduler"
)

func inputsIn(r *http.Request) (archive.Item, error) {
	item, err := archive.Inputs(r.PathValue("digest"))
	if err != nil {
		return "", refuse(http.StatusBadRequest, "%.70q is not a digest; give a SHA-256 in lower-case hexadecimal", r.PathValue("digest"))
	}
	return item, nil
}

// inputs returns the inputs with a digest, once this server has them.
func (s *service) inputs(ctx context.Context, digest string) (archive.Item, error) {
	if item, err := archive.Inputs(digest); err == nil {
		if found, err := s.obtain(ctx, item); found || err != nil {
			return item, err
		}
	}
	return "", refuse(http.StatusNotFound, "no server has inputs with the digest %.64q; upload them and submit again", digest)
}

// CopyInputs writes the inputs with a digest.
func (s *service) CopyInputs(ctx context.Context, digest string, w io.Writer) error {
	item, err := s.inputs(ctx, digest)
	if err != nil {
		return err
	}
	return s.copyItem(w, item)
}

func (s *service) copyItem(w io.Writer, item archive.Item) error {
	file, err := s.Archive.Get(item)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

// hasInputs spares a user the upload of what the cluster has already.
func (s *service) hasInputs(w http.ResponseWriter, r *http.Request) error {
	item, err := inputsIn(r)
	if err != nil {
		return err
	}
	if !s.Archive.Touch(item) {
		return refuse(http.StatusNotFound, "the server does not have these inputs")
	}
	return noContent(w, s.replicate(r.Context(), item))
}

func (s *service) putInputs(w http.ResponseWriter, r *http.Request) error {
	item, err := inputsIn(r)
	if err != nil {
		return err
	}
	if err := s.store(w, r, item); err != nil {
		return err
	}
	return noContent(w, s.replicate(r.Context(), item))
}

// results answers with what the run that ended a task left, or 204 if that was nothing.
func (s *service) results(w http.ResponseWriter, r *http.Request) error {
	id, err := taskID(r)
	if err != nil {
		return err
	}
	run, err := view(s.Cluster, func(state *scheduler.State) (run scheduler.RunID, err error) {
		switch t, err := oneTask(state, id); {
		case err != nil:
			return run, err
		case t.Spec.Cwd != "":
			return run, refuse(http.StatusConflict, "task %d runs in the shared directory %s, and nothing is copied; look there", id, t.Spec.Cwd)
		case t.End == nil:
			return run, refuse(http.StatusConflict, "task %d is %s, and has results only when it has ended; `drover wait %d` waits for that", id, t.Status(), id)
		default:
			return t.End.RunID, nil
		}
	})
	if err != nil {
		return err
	}
	item := archive.Results(run)
	if found, err := s.obtain(r.Context(), item); !found {
		return noContent(w, err)
	}
	return s.serve(w, r, item)
}

func (s *service) store(w http.ResponseWriter, r *http.Request, item archive.Item) error {
	content, err := body(w, r, MaxFilesBytes)
	if err != nil {
		return err
	}
	return s.Archive.Put(item, content)
}

func (s *service) serve(w http.ResponseWriter, r *http.Request, item archive.Item) error {
	file, err := s.Archive.Get(item)
	if errors.Is(err, fs.ErrNotExist) {
		return refuse(http.StatusNotFound, "the server does not have %s", item)
	} else if err != nil {
		return err
	}
	defer file.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(bulkAnswer{w}, r, "", time.Time{}, file)
	return nil
}

func noContent(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
