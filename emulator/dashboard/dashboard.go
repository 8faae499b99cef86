// Package dashboard serves a live page of a cluster to a browser on this host.
//
// It follows the cluster's history, as any user may, and answers the page from
// its own copy of the state. So open pages cost the server nothing but the logs
// that they show and the actions that they ask for.
package dashboard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/check"
)

// farewell is how long Close waits for a page that is busy drawing to ask for the last state.
const farewell = 10 * time.Second

// Source is the cluster that a dashboard shows.
type Source struct {
	Client *client.Client
	// Title heads the page.
	Title string
	// Accounting is left zero for a live cluster.
	Accounting account.Options
	// Faults, if set, returns the faults that have been injected so far. Without
	// it the chart marks what the history says: lost nodes and new leaders.
	Faults func() []check.Fault
}

// Dashboard is a page that is being served.
type Dashboard struct {
	// URL holds the token. Whoever has it may do what the page can.
	URL string

	source Source
	mirror *mirror
	chart  chart
	server *http.Server
	stop   context.CancelFunc
	tasks  sync.WaitGroup

	watcher  atomic.Pointer[http.Request] // the latest poll of a page, unless that page has left
	closing  chan struct{}
	lastSeen chan struct{} // a page has been told of the end
}

// ErrNotLoopback is the cause when an address would open the page to other hosts.
var ErrNotLoopback = errors.New("the dashboard listens only on loopback, as in 127.0.0.1:8080; reach it from another host with ssh -L")

// Listen opens a loopback address for Serve.
func Listen(address string) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil || !isLoopback(host) {
		return nil, fmt.Errorf("cannot listen at %q: %w", address, ErrNotLoopback)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another port, or 0 for any", err)
	}
	return listener, nil
}

// Serve reads the history so far, and then serves the page until Close. It takes the listener over.
func Serve(ctx context.Context, listener net.Listener, source Source) (*Dashboard, error) {
	d := &Dashboard{source: source, mirror: newMirror(source.Accounting), closing: make(chan struct{}), lastSeen: make(chan struct{}, 1)}
	if err := d.mirror.catchUp(ctx, source.Client); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	token := rand.Text()
	d.URL = (&url.URL{Scheme: "http", Host: listener.Addr().String(), Path: "/" + token + "/"}).String()
	d.server = &http.Server{Handler: guard(token, d.routes()), ReadHeaderTimeout: 10 * time.Second}
	ctx, d.stop = context.WithCancel(ctx)
	d.tasks.Go(func() { d.mirror.follow(ctx, source.Client) })
	d.tasks.Go(func() { _ = d.server.Serve(listener) }) // it ends with Close
	return d, nil
}

// Close leaves an open page with the last state, and stops serving.
func (d *Dashboard) Close() {
	d.stop()
	if d.watcher.Load() != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = d.mirror.catchUp(ctx, d.source.Client) // the cluster may have gone first
		d.chart.expire()
		close(d.closing)
		select {
		case <-d.lastSeen:
		case <-time.After(farewell):
		}
	}
	_ = d.server.Close()
	d.tasks.Wait()
}
