package api

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// Limits on the body of one request.
const (
	MaxSubmissionBytes = 64 << 20
	// MaxFilesBytes bounds a task's inputs, and its results.
	MaxFilesBytes    = 64 << 30
	MaxLogChunkBytes = 8 << 20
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
