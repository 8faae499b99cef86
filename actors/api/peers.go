package api

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/drover-sched/drover/actors/archive"
)

// Whatever the cluster has acknowledged is on a majority of its servers. One that
// lacks something gets it from the others when it is asked for it. A server does
// not know which address is its own, and asks itself along with them.

// stragglerGrace is how much longer than the majority the other servers may take, at least.
const stragglerGrace = 20 * time.Millisecond

// Spread calls do for all servers at once, and succeeds if it does for a majority.
// The rest then get as long again, and are cancelled. No call outlives Spread. Of
// several errors it prefers one that a retry would not cure.
func Spread(ctx context.Context, servers []string, do func(ctx context.Context, server string) error) error {
	if len(servers) == 0 {
		return ErrNoServers
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	began := time.Now()
	results := make(chan error, len(servers))
	for _, server := range servers {
		go func() { results <- do(ctx, server) }()
	}
	var failure error
	missing := len(servers)/2 + 1
	for range servers {
		if err := <-results; err != nil {
			if failure == nil || Passing(failure) {
				failure = err
			}
		} else if missing--; missing == 0 {
			cutOff := time.AfterFunc(max(time.Since(began), stragglerGrace), cancel)
			defer cutOff.Stop()
		}
	}
	if missing > 0 {
		return failure
	}
	return nil
}

// peerAddresses returns every server's address, or none if this one is alone.
func (s *service) peerAddresses() (addresses []string) {
	if servers := s.Cluster.Servers(); len(servers) > 1 {
		for _, server := range servers {
			addresses = append(addresses, server.API)
		}
	}
	return addresses
}

func itemPath(item archive.Item) string { return "/archive/" + string(item) }

// sizeAt returns an item's length on a server, which is 0 if it lacks it.
func (s *service) sizeAt(ctx context.Context, server string, item archive.Item) (int64, error) {
	answer, err := s.peers.Open(ctx, server, Request{Method: http.MethodHead, Path: itemPath(item)})
	if StatusOf(err) == http.StatusNotFound {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return answer.ContentLength, answer.Body.Close()
}

// replicate returns once a majority of the servers has an item that this one has.
func (s *service) replicate(ctx context.Context, item archive.Item) error {
	peers := s.peerAddresses()
	if peers == nil {
		return nil
	}
	err := Spread(ctx, peers, func(ctx context.Context, server string) error {
		if size, err := s.sizeAt(ctx, server, item); err != nil || size > 0 {
			return err
		}
		content := func(w io.Writer) error { return s.copyItem(w, item) }
		return s.peers.Call(ctx, server, Request{Method: http.MethodPut, Path: itemPath(item), Stream: content}, nil)
	})
	return outOfTouch(err)
}

// borrow hands to keep what a peer has of an item beyond this server's own length.
// Any majority has a member that holds all of it.
func (s *service) borrow(ctx context.Context, item archive.Item, keep func(offset int64, rest io.Reader) error) error {
	peers := s.peerAddresses()
	if peers == nil {
		return nil
	}
	var mu sync.Mutex
	have := s.Archive.Size(item)
	longest, holder := have, ""
	err := Spread(ctx, peers, func(ctx context.Context, server string) error {
		size, err := s.sizeAt(ctx, server, item)
		mu.Lock()
		defer mu.Unlock()
		if size > longest {
			longest, holder = size, server
		}
		return err
	})
	if holder != "" {
		var answer *http.Response
		rest := http.Header{"Range": {fmt.Sprintf("bytes=%d-", have)}}
		if answer, err = s.peers.Open(ctx, holder, Request{Method: http.MethodGet, Path: itemPath(item), Header: rest}); err == nil {
			defer answer.Body.Close()
			err = keep(have, answer.Body)
		}
	}
	return outOfTouch(err)
}

// outOfTouch has the caller try again, here or elsewhere, if peers did not answer.
func outOfTouch(err error) error {
	if Passing(err) {
		return ErrNotLeader
	}
	return err
}

// obtain reports whether this server has inputs or results, or could get them.
func (s *service) obtain(ctx context.Context, item archive.Item) (bool, error) {
	if s.Archive.Touch(item) {
		return true, nil
	}
	err := s.borrow(ctx, item, func(_ int64, whole io.Reader) error { return s.Archive.Put(item, whole) })
	return s.Archive.Touch(item), err
}

// completeLog gets whatever this server missed of the log of a run that has ended.
func (s *service) completeLog(ctx context.Context, log archive.Item) error {
	return s.borrow(ctx, log, func(offset int64, rest io.Reader) error {
		_, err := s.Archive.Append(log, offset, rest)
		return err
	})
}

func (s *service) lend(w http.ResponseWriter, r *http.Request) error {
	item, err := archive.ParseItem(r.PathValue("item"))
	if err != nil {
		return badRequest(err)
	}
	return s.serve(w, r, item)
}

func (s *service) keep(w http.ResponseWriter, r *http.Request) error {
	item, err := archive.ParseItem(r.PathValue("item"))
	if err != nil {
		return badRequest(err)
	}
	return noContent(w, s.store(w, r, item))
}
