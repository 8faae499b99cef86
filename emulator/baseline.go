package emulator

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/emulator/fleet/link"
)

const (
	bareStreams = 2
	bareCopies  = 5
)

// Baseline sets moves beside a bare copy of their state, which says what this
// host can do at this moment. The ratios are of medians.
type Baseline struct {
	Copy             float64 `json:"copy_ms"`
	CopyOverDowntime float64 `json:"copy_over_downtime"`
	TotalOverCopy    float64 `json:"total_over_copy"`
}

func compare(moves Timings, bareCopy time.Duration) *Baseline {
	b := &Baseline{Copy: milliseconds(bareCopy)}
	b.TotalOverCopy = moves.Total.P50 / b.Copy
	if moves.Downtime.P50 > 0 {
		b.CopyOverDowntime = b.Copy / moves.Downtime.P50
	}
	return b
}

// bareCopy returns the median time that it takes to connect and to copy so many
// bytes over two TLS streams, into memory that has been written before.
func bareCopy(ctx context.Context, size int64, shape link.Shape) (time.Duration, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer debug.FreeOSMemory() // for the next worker

	listen, dial := "127.0.0.1:0", ""
	if shape != (link.Shape{}) {
		port, err := shape.Open(ctx, "127.0.0.1", "127.0.0.2", 1)
		if err != nil {
			return 0, err
		}
		listen, dial = fmt.Sprint("127.0.0.2:", port), fmt.Sprint("127.0.0.1:", port)
	}
	key := credential.New().Derive(credential.Node)
	listener, err := tls.Listen("tcp", listen, key.ListenTLS(credential.Node))
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	if dial == "" {
		dial = listener.Addr().String()
	}

	dialer := &tls.Dialer{Config: key.DialTLS(credential.Node)}
	part := int(size+bareStreams-1) / bareStreams
	from, to := slices.Repeat([]byte{1}, bareStreams*part), slices.Repeat([]byte{2}, bareStreams*part)
	var times []time.Duration
	for range bareCopies {
		began := time.Now()
		if err := copyOnce(ctx, listener, dialer, dial, from, to); err != nil {
			return 0, err
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	return times[bareCopies/2], nil
}

func copyOnce(ctx context.Context, listener net.Listener, dialer *tls.Dialer, address string, from, to []byte) error {
	streams, ctx := errgroup.WithContext(ctx)
	end := func(connect func() (net.Conn, error), use func(net.Conn) (int, error)) {
		streams.Go(func() error {
			conn, err := connect()
			if err != nil {
				listener.Close()
				return err
			}
			context.AfterFunc(ctx, func() { conn.Close() }) // ctx ends with Wait at the latest
			_, err = use(conn)
			return err
		})
	}
	for part := range slices.Chunk(from, len(from)/bareStreams) {
		end(func() (net.Conn, error) { return dialer.DialContext(ctx, "tcp", address) }, func(conn net.Conn) (int, error) { return conn.Write(part) })
	}
	for part := range slices.Chunk(to, len(to)/bareStreams) {
		end(listener.Accept, func(conn net.Conn) (int, error) { return io.ReadFull(conn, part) })
	}
	return streams.Wait()
}
