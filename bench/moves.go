//go:build linux

package main

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/drover-sched/drover/internal/units"
)

const (
	mib  = 1 << 20
	gib  = 1 << 30
	gbit = 1e9 / 8
)

// A workload is a worker and the link that it crosses. Zero fields are left to measure.
type workload struct {
	state, hot, touch int64
	link              float64 // bytes per second
}

func (w workload) String() string {
	return fmt.Sprintf("%s, %s hot", units.Size(w.state), units.Size(w.hot))
}

// onWire returns how long the link takes for so many bytes.
func (w workload) onWire(bytes int64) reading {
	return took(time.Duration(float64(bytes) / w.link * float64(time.Second)))
}

// large is the state of most rows.
func (r *rig) large() int64 { return pick[int64](r, gib, 64*mib) }

// moves is what drover measure found.
type moves struct {
	downtime, p99, total, bareCopy, mostSent reading
}

// measure makes so many moves through a real server and two agents. It fails
// unless the worker's result is that of an unmoved run.
func (r *rig) measure(w workload, count int, flags ...any) moves {
	args := []any{"measure", "--json", "--out", r.path("moves"), "--state", w.state, "--hot", w.hot, "--moves", pick(r, count, 2)}
	if w.link > 0 {
		args = append(args, "--link", units.Rate(w.link))
	}
	if w.touch > 0 {
		args = append(args, "--touch", w.touch)
	}
	args = append(args, flags...)
	return once(r, fmt.Sprintln(args...), func() moves {
		defer os.RemoveAll(r.path("moves"))
		type percentiles struct{ P50, P99 float64 }
		var result struct {
			Downtime percentiles `json:"downtime_ms"`
			Total    percentiles `json:"total_ms"`
			Points   [1]struct {
				Baseline struct {
					Copy float64 `json:"copy_ms"`
				}
			}
		}
		_, err := timed(r.command(r.drover, args...), &result)
		sent, unread := largestOf(r.path("moves", "moves.csv"), "sent_bytes")
		ms := func(x float64) reading { return took(time.Duration(x * float64(time.Millisecond))).unless(err) }
		return moves{
			ms(result.Downtime.P50), ms(result.Downtime.P99), ms(result.Total.P50), ms(result.Points[0].Baseline.Copy),
			size(sent).unless(cmp.Or(err, unread)),
		}
	})
}

// largestOf returns the largest number in a column of a CSV file.
func largestOf(path, column string) (largest int64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	records, err := csv.NewReader(f).ReadAll()
	if err != nil || len(records) < 2 || !slices.Contains(records[0], column) {
		return 0, cmp.Or(err, fmt.Errorf("%s has no %s", path, column))
	}
	for _, record := range records[1:] {
		n, err := strconv.ParseInt(record[slices.Index(records[0], column)], 10, 64)
		if err != nil {
			return 0, err
		}
		largest = max(largest, n)
	}
	return largest, nil
}

// headline is the workload that the first rows share.
func (r *rig) headline() (workload, moves) {
	w := workload{state: r.large(), hot: mib}
	return w, r.measure(w, 30, "--tracker", "kernel", "--baseline")
}

// besideCRIU sets a downtime beside CRIU's shortest for the same workload.
func (r *rig) besideCRIU(work string, w workload, downtime reading, t target) line {
	name, theirs := best(rival{lazyName, r.criuLazy(w).downtime}, rival{tarName, r.criuTar(w).downtime})
	return line{work, downtime, name, theirs, t}
}

func liveDowntime(r *rig) ([]line, error) {
	w, m := r.headline()
	small, huge := workload{state: w.state / 16, hot: mib}, workload{state: w.state * 4, hot: mib}
	// With 100 moves the 99th percentile is no longer the worst of them.
	many := r.measure(small, 100, "--tracker", "kernel")
	return []line{
		r.besideCRIU("Live downtime, "+w.String(), w, m.downtime, shorter(50)),
		{"Live downtime, " + huge.String(), r.measure(huge, 5, "--tracker", "kernel").downtime, "at " + units.Size(small.state).String(), many.downtime, atMost(2)},
		{"Live downtime, p99, " + w.String(), m.p99, "its median", m.downtime, atMost(5)},
		{"Live downtime, p99, " + small.String(), many.p99, "its median", many.downtime, atMost(5)},
	}, nil
}

func liveLargeHotSet(r *rig) ([]line, error) {
	w := workload{state: r.large(), hot: 16 * mib}
	return []line{r.besideCRIU("Live downtime, "+w.String(), w, r.measure(w, 9, "--tracker", "kernel").downtime, shorter(10))}, nil
}

func liveHashTracker(r *rig) ([]line, error) {
	w := workload{state: r.large(), hot: mib}
	return []line{r.besideCRIU("Live downtime, hash tracker, "+w.String(), w, r.measure(w, 9, "--tracker", "hash").downtime, shorter(2))}, nil
}

const bareName = "bare two-stream TLS copy"

func liveTotal(r *rig) ([]line, error) {
	w, m := r.headline()
	name, theirs := best(rival{lazyName, r.criuLazy(w).total}, rival{tarName, r.criuTar(w).total})
	return []line{
		{"Live total, " + w.String(), m.total, name, theirs, shorter(2)},
		{"Live total, " + w.String(), m.total, bareName, m.bareCopy, atMost(1.7)},
		r.freshMemory(w.state),
	}, nil
}

// liveOtherInputs holds the headline's targets against a less regular worker.
func liveOtherInputs(r *rig) ([]line, error) {
	w := workload{state: r.large(), hot: mib}
	m := r.measure(w, 9, "--tracker", "kernel", "--baseline", "--writes", "scattered", "--content", "compressible")
	what := w.String() + ", scattered, compressible"
	return []line{
		r.besideCRIU("Live downtime, "+what, w, m.downtime, shorter(50)),
		{"Live total, " + what, m.total, bareName, m.bareCopy, atMost(1.7)},
	}, nil
}

func liveOverLink(r *rig) ([]line, error) {
	whole := workload{state: pick[int64](r, 256*mib, 64*mib), hot: 16 * mib, link: gbit}
	sparse := whole
	sparse.touch = 64
	m, what := r.measure(whole, 5), "1 Gbit/s, "+whole.String()
	return []line{
		{"Live total, " + what, m.total, "the state on the wire", whole.onWire(whole.state), atMost(1.25)},
		{"Live downtime, " + what, m.downtime, "the hot set on the wire", whole.onWire(whole.hot), atMost(1.15)},
		{"Live downtime, " + what + ", 64 bytes of each page", r.measure(sparse, 5).downtime, lazyName, r.criuLazy(sparse).downtime, shorter(2)},
	}, nil
}

func liveOutrun(r *rig) ([]line, error) {
	state := pick[int64](r, 128*mib, 16*mib)
	w := workload{state: state, hot: state, link: gbit}
	return []line{{"Most bytes sent by a worker that outruns 1 Gbit/s, " + w.String(), r.measure(w, 3).mostSent, "its state", size(state), atMost(3)}}, nil
}

func criuDowntime(r *rig) ([]line, error) {
	w := workload{state: r.large(), hot: mib}
	ours := reading{err: r.criuWorks()}
	if ours.err == nil {
		ours = r.measure(w, 5, "--mode", "criu").downtime
	}
	work := "`criu` downtime, " + w.String()
	return []line{
		{work, ours, tarName, r.criuTar(w).downtime, shorter(2)},
		{work, ours, inPlaceName, r.criuInPlace(w).downtime, noted},
	}, nil
}
