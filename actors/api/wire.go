package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"

	"github.com/drover-sched/drover/actors/archive"
	"github.com/drover-sched/drover/scheduler"
)

// Limits on the body of one request.
const (
	MaxSubmissionBytes = 64 << 20
	// MaxFilesBytes bounds a task's inputs, and its results.
	MaxFilesBytes    = 64 << 30
	MaxLogChunkBytes = 1 << 20
	maxRequestBytes  = 64 << 10
)

// Headers of the API.
const (
	// TicketHeader carries the ticket of the run that a node acts for.
	TicketHeader = "Drover-Ticket"
	// PositionHeader says where in a task's log a body begins.
	PositionHeader = "Drover-Position"
	// NextHeader is the position in the history that follows a body.
	NextHeader = "Drover-Next"
)

// Error is a server's refusal, and the body of every answer that is not a success.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

// StatusOf returns the HTTP status with which a server refused, or 0 if err is
// not a server's answer.
func StatusOf(err error) int {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status
	}
	return 0
}

func refuse(status int, format string, args ...any) *Error {
	return &Error{status, fmt.Sprintf(format, args...)}
}

func badRequest(err error) error { return &Error{http.StatusBadRequest, err.Error()} }

// refused gives the core's answer to a request its status. It keeps nil.
func refused(err error, status int) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, scheduler.ErrNotFound):
		status = http.StatusNotFound
	}
	return &Error{status, err.Error()}
}

func asRefusal(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refuse(http.StatusRequestEntityTooLarge, "the request is larger than the limit of %s; send less at a time", humanize.IBytes(uint64(large.Limit)))
	}
	switch {
	case errors.Is(err, ErrNotLeader):
		return refuse(http.StatusServiceUnavailable, "%v", ErrNotLeader)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return refuse(http.StatusInsufficientStorage, "the server's disk is full; free space in its directory or shorten its retention")
	case errors.Is(err, archive.ErrDigest):
		return refuse(http.StatusBadRequest, "%v; if they changed while they were sent, submit again", err)
	}
	return refuse(http.StatusInternalServerError, "the server failed: %v", err)
}

func (s *service) fail(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() != nil && errors.Is(err, context.Canceled) {
		panic(http.ErrAbortHandler) // the caller has gone, or this server is stopping
	}
	refusal := asRefusal(err)
	if refusal.Status == http.StatusInternalServerError || refusal.Status == http.StatusInsufficientStorage {
		s.Logger.Error("request failed", "method", r.Method, "path", r.URL.Path, "error", err)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refusal.Status)
	_ = json.NewEncoder(w).Encode(refusal) // nobody is left to tell
}

// reply answers with value, unless there is an error to answer with.
func reply(w http.ResponseWriter, value any, err error) error {
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	abortIf(json.NewEncoder(w).Encode(value))
	return nil
}

// abortIf breaks off an answer that has begun, so that it is not taken for whole.
func abortIf(err error) {
	if err != nil {
		panic(http.ErrAbortHandler)
	}
}

// body returns a request's body, which fails past limit, or at once if its length says so.
func body(w http.ResponseWriter, r *http.Request, limit int64) (io.Reader, error) {
	if r.ContentLength > limit {
		return nil, &http.MaxBytesError{Limit: limit}
	}
	return http.MaxBytesReader(w, r.Body, limit), nil
}

func decode(w http.ResponseWriter, r *http.Request, limit int64, into any) error {
	content, err := body(w, r, limit)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(content)
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(into); err != nil && !errors.As(err, new(*http.MaxBytesError)) {
		return refuse(http.StatusBadRequest, "the request is not the JSON that this route takes: %.200v", err)
	}
	return err
}

// number parses a part of a path or query. What it accepts fits an int64.
func number(what, text string) (uint64, error) {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, refuse(http.StatusBadRequest, "%.40q is not %s; give a whole number", text, what)
	}
	return n, nil
}

// pair parses two numbers with a dot between them.
func pair(what, text string) (first, second uint64, err error) {
	before, after, _ := strings.Cut(text, ".")
	first, err1 := number(what, before)
	second, err2 := number(what, after)
	if err1 != nil || err2 != nil {
		return 0, 0, refuse(http.StatusBadRequest, "%.40q is not %s; give two whole numbers, like 7.1", text, what)
	}
	return first, second, nil
}

func taskID(r *http.Request) (scheduler.TaskID, error) {
	id, err := number("a task's id", r.PathValue("id"))
	return scheduler.TaskID(id), err
}

func noSuchTask(id scheduler.TaskID) error {
	return refuse(http.StatusNotFound, "task %d not found; `drover status` lists the tasks", id)
}

// oneTask finds a task for a route that does not take an array.
func oneTask(state *scheduler.State, id scheduler.TaskID) (*scheduler.Task, error) {
	if array := state.Array(id); array != nil {
		return nil, refuse(http.StatusBadRequest, "%d is an array; name one of its tasks, %d to %d", id, id+1, array.Tasks[len(array.Tasks)-1].ID)
	}
	if task := state.Task(id); task != nil {
		return task, nil
	}
	return nil, noSuchTask(id)
}
