package courier

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/scheduler"
)

// followInterval is how often a log is looked at. A task that ends sooner has its
// log delivered in one request, by Flush.
const followInterval = 200 * time.Millisecond

// Log delivers one run's log file as it grows. It is safe for concurrent use.
type Log struct {
	courier *Courier
	order   scheduler.Order
	path    string
	stop    context.CancelFunc
	stopped chan struct{}

	mu        sync.Mutex
	delivered map[string]int64 // how much each server has
}

// Follow begins to deliver the file at logPath, which need not exist yet.
func (c *Courier) Follow(order scheduler.Order, logPath string) *Log {
	ctx, stop := context.WithCancel(context.Background())
	l := &Log{courier: c, order: order, path: logPath, stop: stop, stopped: make(chan struct{}), delivered: map[string]int64{}}
	go l.follow(ctx)
	return l
}

// follow goes on after a refusal too, since a run whose lease ended may be reclaimed.
func (l *Log) follow(ctx context.Context) {
	defer close(l.stopped)
	for rest := followInterval; pause.For(ctx, rest) == nil; {
		if rest = followInterval; l.deliver(ctx) != nil {
			rest = time.Second
		}
	}
}

// Flush returns once the servers have everything that was written before the call.
func (l *Log) Flush(ctx context.Context) error {
	if err := persist(ctx, func() error { return l.deliver(ctx) }); err != nil {
		return fmt.Errorf("deliver the log: %w", err)
	}
	return nil
}

// Close stops following, and does not flush.
func (l *Log) Close() {
	l.stop()
	<-l.stopped
}

func (l *Log) deliver(ctx context.Context) error {
	info, err := os.Stat(l.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	} else if err != nil {
		return err
	}
	servers := l.courier.servers()
	if len(servers) > 0 && !slices.ContainsFunc(servers, func(server string) bool { return l.has(server) < info.Size() }) {
		return nil
	}
	file, err := os.Open(l.path)
	if err != nil {
		return err
	}
	defer file.Close()
	return api.Spread(ctx, servers, func(ctx context.Context, server string) error { return l.send(ctx, server, file, info.Size()) })
}

// send brings one server up to size. Its answers say where to continue, so an
// agent that has restarted repeats one chunk at most.
func (l *Log) send(ctx context.Context, server string, file *os.File, size int64) error {
	for offset := l.has(server); offset < size; {
		put := request(l.order, http.MethodPut, fmt.Sprint("log/", offset))
		put.Body = make([]byte, min(size-offset, api.MaxLogChunkBytes))
		if _, err := file.ReadAt(put.Body, offset); err != nil {
			return err
		}
		var length api.LogLength
		if err := l.courier.caller.Call(ctx, server, put, &length); err != nil {
			return err
		}
		offset = length.Bytes
		l.mu.Lock()
		l.delivered[server] = offset
		l.mu.Unlock()
	}
	return nil
}

func (l *Log) has(server string) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.delivered[server]
}
