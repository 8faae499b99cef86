package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"sync/atomic"
	"time"

	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/internal/pause"
)

// connectTimeout bounds a dial, a handshake, and the wait for the answer to a ping.
const connectTimeout = 5 * time.Second

// ErrNoServers says that no server's address is known yet.
var ErrNoServers = &Error{http.StatusServiceUnavailable, "no server is known"}

// Request is one call of a route.
type Request struct {
	Method string
	// Path follows the version.
	Path   string
	Header http.Header
	// The body is Body, or what Stream writes, which may be asked for again.
	Body   []byte
	Stream func(w io.Writer) error
}

// LinkError says that no whole answer came from a server.
type LinkError struct {
	Server string
	// Sent says that the server may have got the request.
	Sent bool
	Err  error
}

func (e *LinkError) Error() string {
	cause := e.Err
	if call, ok := errors.AsType[*os.SyscallError](cause); ok {
		cause = call.Err
	}
	switch {
	case e.Sent:
		return fmt.Sprintf("the connection to the server at %s broke (%v)", e.Server, cause)
	case errors.As(e.Err, new(net.Error)):
		return fmt.Sprintf("no server answers at %s (%v); start `drover server` there, or check that the key file is the current one", e.Server, cause)
	}
	return fmt.Sprintf("cannot use the server at %s: %v", e.Server, cause)
}

func (e *LinkError) Unwrap() error { return e.Err }

// Passing reports whether a later attempt, or another server, may cure an error.
func Passing(err error) bool {
	return errors.As(err, new(*LinkError)) || StatusOf(err) == http.StatusServiceUnavailable
}

// A Caller makes requests of a cluster's servers, over one kept connection to
// each. It never repeats one. It is safe for concurrent use.
type Caller struct {
	transport *http.Transport
}

// NewCaller returns a Caller that shows the key, and trusts its cluster's servers only.
func NewCaller(key *credential.Key) *Caller {
	return &Caller{&http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     key.DialTLS(credential.Server),
		TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2:   true,
		DisableCompression:  true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 2 * connectTimeout, PingTimeout: 2 * connectTimeout, MaxReadFrameSize: bulkBytes},
	}}
}

// Close drops the connections that are not in use.
func (c *Caller) Close() { c.transport.CloseIdleConnections() }

// Call makes a request and, unless result is nil, decodes the answer into it.
func (c *Caller) Call(ctx context.Context, server string, request Request, result any) error {
	answer, err := c.Open(ctx, server, request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if result == nil {
		return nil
	}
	return json.NewDecoder(answer.Body).Decode(result)
}

// Open makes a request and returns an answer of success, whose body must be closed.
// The error is an [*Error], a [*LinkError], or else that of Stream or of ctx. Reads
// of the body fail with a [*LinkError] too.
func (c *Caller) Open(ctx context.Context, server string, request Request) (*http.Response, error) {
	var sent atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { sent.Store(true) }}
	var content io.Reader = bytes.NewReader(request.Body)
	endStream := func() error { return nil }
	if request.Stream != nil {
		content, endStream = pipe(request.Stream)
	}
	var answer *http.Response
	r, err := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, trace), request.Method, "https://"+server+Version+request.Path, content)
	if err == nil {
		maps.Copy(r.Header, request.Header)
		answer, err = c.transport.RoundTrip(r)
	}
	switch streamErr := endStream(); {
	case err == nil:
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case streamErr != nil:
		return nil, streamErr
	default:
		return nil, &LinkError{server, sent.Load(), err}
	}
	if answer.StatusCode < http.StatusMultipleChoices {
		answer.Body = answerBody{answer.Body, ctx, server}
		return answer, nil
	}
	defer answer.Body.Close()
	refusal := &Error{answer.StatusCode, fmt.Sprintf("the server at %s answered %s", server, answer.Status)}
	_ = json.NewDecoder(io.LimitReader(answer.Body, maxRequestBytes)).Decode(refusal) // the status stands in for a missing message
	return nil, refusal
}

// pipe runs write beside its reader. end stops it, and returns its error unless
// that only says that nobody was reading.
func pipe(write func(io.Writer) error) (content io.Reader, end func() error) {
	r, w := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := inBulk(w, write)
		w.CloseWithError(err)
		done <- err
	}()
	return r, func() error {
		r.Close()
		if err := <-done; !errors.Is(err, io.ErrClosedPipe) {
			return err
		}
		return nil
	}
}

type answerBody struct {
	io.ReadCloser
	ctx    context.Context
	server string
}

func (b answerBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && b.ctx.Err() == nil {
		err = &LinkError{b.server, true, err}
	}
	return n, err
}

// Backoff spaces out attempts: 10 ms at first, and at most a second. The zero value is ready.
type Backoff struct {
	pause time.Duration
}

// Wait sleeps until the next attempt is due, or ctx ends.
func (b *Backoff) Wait(ctx context.Context) error {
	b.pause = min(max(2*b.pause, 10*time.Millisecond), time.Second)
	return pause.For(ctx, b.pause)
}
