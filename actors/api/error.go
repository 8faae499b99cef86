package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"syscall"

	"github.com/dustin/go-humanize"

	"github.com/drover-sched/drover/actors/archive"
	"github.com/drover-sched/drover/scheduler"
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
