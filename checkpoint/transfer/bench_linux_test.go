package transfer_test

import (
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/drover-sched/drover/checkpoint/pages"
	"github.com/drover-sched/drover/emulator/worker"
)

// bareCopy times size bytes from memory to memory over two TLS streams.
func bareCopy(b *testing.B, from, to []byte) time.Duration {
	l, half, start := newLink(b, nil), len(from)/2, time.Now()
	var ends sync.WaitGroup
	for i := range 2 {
		out, in := must(l.dial(b.Context())), <-l.conns
		defer out.Close()
		defer in.Close()
		ends.Go(func() { must(out.Write(from[i*half:][:half])) })
		ends.Go(func() { must(io.ReadFull(in, to[i*half:][:half])) })
	}
	ends.Wait()
	return time.Since(start)
}

func median(d []time.Duration) float64 {
	slices.Sort(d)
	return d[len(d)/2].Seconds() * 1000
}

// BenchmarkMove moves a worker process that steps flat out, and copies as many
// bytes barely after each move. Run it with -benchtime 9x.
func BenchmarkMove(b *testing.B) {
	for _, c := range []struct {
		name       string
		state, hot int64
		tracker    pages.Kind
	}{
		{"256KiB", 256 << 10, 64 << 10, pages.Auto},
		{"64MiB", 64 << 20, 1 << 20, pages.Auto},
		{"1GiB", 1 << 30, 1 << 20, pages.Auto},
		{"1GiB-16MiB-hot", 1 << 30, 16 << 20, pages.Auto},
		{"1GiB-hash", 1 << 30, 1 << 20, pages.Hash},
	} {
		b.Run(c.name, func(b *testing.B) {
			task := startTask(b, worker.Config{State: c.state, Hot: c.hot, Moves: 1 << 30}, c.tracker)
			from, to := slices.Repeat([]byte{1}, int(c.state)), slices.Repeat([]byte{2}, int(c.state))
			times := map[string][]time.Duration{}
			for b.Loop() {
				m := task.move(newLink(b, nil), nil)
				m.mustSucceed(b)
				must(task.Pause(b.Context())) // the bare copy has the machine to itself
				bare := bareCopy(b, from, to)
				must(task.Resume(b.Context()))
				for name, d := range map[string]time.Duration{
					"downtime": m.sent.Downtime, "total": m.sent.Total(), "bare": bare,
					"transfer": m.sent.Transfer, "resume": m.sent.Resume,
				} {
					times[name] = append(times[name], d)
				}
			}
			for name, d := range times {
				b.ReportMetric(median(d), name+"-ms")
			}
			b.ReportMetric(median(times["bare"])/median(times["downtime"]), "bare/downtime")
			b.ReportMetric(median(times["total"])/median(times["bare"]), "total/bare")
			b.ReportMetric(0, "ns/op")
		})
	}
}
