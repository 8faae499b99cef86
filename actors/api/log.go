package api

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/drover-sched/drover/actors/archive"
	"github.com/drover-sched/drover/scheduler"
)

// lateSource is how long a request for a whole log waits for the source of a move.
const lateSource = 5 * time.Second

// LogPosition is a place in a task's log: an offset in what one run wrote. The
// zero position is the start.
type LogPosition struct {
	Epoch  scheduler.Epoch
	Offset int64
}

func (p LogPosition) String() string { return fmt.Sprintf("%d.%d", p.Epoch, p.Offset) }

// ParseLogPosition reads what String writes.
func ParseLogPosition(text string) (LogPosition, error) {
	epoch, offset, err := pair("a position in a log", text)
	return LogPosition{scheduler.Epoch(epoch), int64(offset)}, err
}

// logPart is what one run adds to a task's log.
type logPart struct {
	run   scheduler.RunID
	limit int64 // no byte past it counts
	// open says that the state still holds the run, so that more may come.
	open bool
}

// taskLog is a task's log as far as its order is certain: up to the first part that may yet grow.
type taskLog struct {
	parts []logPart
	// final says that the log will not change any more.
	final bool
	// heldUp says that later parts wait for the source of a move to deliver its own.
	heldUp bool
}

func (s *service) logOf(id scheduler.TaskID) (taskLog, error) {
	return view(s.Cluster, func(state *scheduler.State) (log taskLog, err error) {
		t, err := oneTask(state, id)
		if err != nil {
			return log, err
		}
		if t.Away != nil && t.Away.Remote != 0 {
			return log, errForwarded
		}
		for _, p := range t.Log {
			part := logPart{run: scheduler.RunID{Task: id, Epoch: p.Epoch}, limit: math.MaxInt64}
			if p.Cut {
				part.limit = p.Bytes
			}
			part.open = heldRun(state, part.run) != nil
			if log.parts = append(log.parts, part); part.open {
				log.heldUp = len(log.parts) < len(t.Log)
				return log, nil
			}
		}
		log.final = t.End != nil
		return log, nil
	})
}

// available returns how many bytes of a part this server can give.
func (s *service) available(ctx context.Context, part logPart) (size int64, err error) {
	item := archive.Log(part.run)
	if !part.open && s.Archive.Size(item) < part.limit {
		err = s.completeLog(ctx, item)
	}
	return min(s.Archive.Size(item), part.limit), err
}

func (s *service) copyLog(w io.Writer, run scheduler.RunID, from, to int64) {
	if from == to {
		return
	}
	file, err := s.Archive.Get(archive.Log(run))
	abortIf(err)
	defer file.Close()
	_, err = copyInBulk(w, io.NewSectionReader(file, from, to-from))
	abortIf(err)
}

// log answers with the whole log so far.
func (s *service) log(w http.ResponseWriter, r *http.Request) error {
	id, err := taskID(r)
	if err != nil {
		return err
	}
	var log taskLog
	deadline := time.Now().Add(lateSource)
	err = s.await(r.Context(), nil, func() (done bool, err error) {
		log, err = s.logOf(id)
		return !log.heldUp || time.Now().After(deadline), err
	})
	if err != nil {
		return err
	}
	sizes := make([]int64, len(log.parts))
	for i, part := range log.parts {
		if sizes[i], err = s.available(r.Context(), part); err != nil {
			return err
		}
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	for i, part := range log.parts {
		s.copyLog(w, part.run, 0, sizes[i])
	}
	return nil
}

// followLog waits for the bytes that follow a position, and answers with those
// of one run, or with 204 at the end of the log of a task that has ended.
func (s *service) followLog(w http.ResponseWriter, r *http.Request) error {
	id, err := taskID(r)
	if err != nil {
		return err
	}
	from, err := ParseLogPosition(r.PathValue("position"))
	if err != nil {
		return err
	}
	exhausted := map[logPart]bool{} // so that peers are not asked again at every commit
	return s.await(r.Context(), s.Archive.Grown, func() (bool, error) {
		log, err := s.logOf(id)
		if err != nil {
			return false, err
		}
		for _, part := range log.parts {
			start := LogPosition{Epoch: part.run.Epoch}
			if start.Epoch < from.Epoch || exhausted[part] {
				continue
			} else if start.Epoch == from.Epoch {
				start = from
			}
			end, err := s.available(r.Context(), part)
			if err != nil {
				return false, err
			}
			if end > start.Offset {
				w.Header().Set("Content-Type", "application/octet-stream")
				w.Header().Set(PositionHeader, start.String())
				s.copyLog(w, part.run, start.Offset, end)
				return true, nil
			}
			exhausted[part] = !part.open
		}
		if log.final {
			w.WriteHeader(http.StatusNoContent)
		}
		return log.final, nil
	})
}
