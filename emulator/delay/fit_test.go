package delay_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/scheduler"
)

const link = 1e8

// fitTo fits a run in which a task of each size starts in 2 s and moves once. A move
// takes 1 s plus twice its time on the wire, times the next of the factors.
func fitTo(t *testing.T, speedup float64, sizes []int64, factors ...float64) *delay.Model {
	t.Helper()
	run, now := account.New(account.Options{Speedup: speedup}), scheduler.Time(0)
	after := func(seconds float64, change scheduler.Change) {
		now = now.Add(time.Duration(seconds * 1e9))
		run.Add(scheduler.Record{At: now, Change: change})
	}
	var task scheduler.TaskID
	for _, size := range sizes {
		for _, factor := range factors {
			task++
			first, second := scheduler.RunID{Task: task, Epoch: 1}, scheduler.RunID{Task: task, Epoch: 2}
			copying := 2 * float64(size) / link
			after(0, &scheduler.Submitted{Task: task, Spec: &scheduler.Spec{StateBytes: size}})
			after(0, &scheduler.Assigned{RunID: first, Place: scheduler.Placement{{Node: "a"}}})
			after(2, &scheduler.Started{RunID: first})
			after(0, &scheduler.MoveGranted{RunID: second, From: "a", To: scheduler.Placement{{Node: "b"}}})
			after((1+copying)*factor, &scheduler.MoveCommitted{RunID: second})
			after(0, &scheduler.Started{RunID: second})
			after(0.5, &scheduler.Released{RunID: first, Figures: &scheduler.MoveFigures{
				StateBytes: size, SentBytes: size, LinkRate: link, Precopy: time.Duration(copying * 1e9), Downtime: 10 * time.Millisecond,
			}})
		}
	}
	model, err := delay.Fit(run)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) < 1e-3) {
		t.Errorf("%s = %g, want %g", what, got, want)
	}
}

func TestFitFindsTheLine(t *testing.T) {
	for name, sizes := range map[string][]int64{"several sizes": {1e7, 1e8, 1e9}, "one size": {1e8}} {
		m := fitTo(t, 1, sizes, 1)
		near(t, name+": base", m.Base, 1)
		near(t, name+": slope", m.PerWire, 2)
		near(t, name+": error", m.ErrorP90, 0)
		near(t, name+": start", m.MeanStart, 2)
	}
}

func TestFitShowsItsError(t *testing.T) {
	m := fitTo(t, 1, []int64{1e7, 1e9}, 0.8, 1, 1, 1, 1.25)
	if m.ErrorP50 > 0.05 || m.ErrorP90 < 0.18 || m.ErrorP90 > 0.25 || !strings.Contains(strings.Join(m.Lines(), "\n"), "% at p90") {
		t.Errorf("got %+v", m.Description)
	}
}

func TestMovesFollowStateLinkAndDirtyRate(t *testing.T) {
	m := fitTo(t, 1, []int64{1e8, 1e9}, 1)
	for what, c := range map[string]struct {
		load          delay.Load
		seconds, sent float64
	}{
		"as measured":     {delay.Load{StateBytes: 1e9}, 21, 1e9},
		"a larger state":  {delay.Load{StateBytes: 1e10}, 201, 1e10},
		"a slower link":   {delay.Load{StateBytes: 1e9, LinkRate: link / 10}, 201, 1e9},
		"outrunning it":   {delay.Load{StateBytes: 1e9, DirtyRate: 2 * link}, 41, 2e9},
		"a small hot set": {delay.Load{StateBytes: 1e9, DirtyRate: 2 * link, HotBytes: 1e8}, 25, 1.2e9},
	} {
		held, sent := m.Expect(c.load)
		near(t, what+": time", held.Seconds(), c.seconds+0.5)
		near(t, what+": bytes", float64(sent), c.sent)
		if move := m.Sampler(1).Move(c.load, true); move.Pause < 0 || move.Pause >= move.Run || move.Commit > move.Run {
			t.Errorf("%s: got %+v", what, move)
		}
	}
}

func TestDelaysAreInTheTracesTime(t *testing.T) {
	s := fitTo(t, 60, []int64{1e8}, 1).Sampler(1)
	near(t, "move", s.Move(delay.Load{}, true).Run.Seconds(), 180)
	near(t, "start", s.Life(0).Start.Seconds(), 120)
}

func TestEachMeasuredSizeIsDealtOnceBeforeAnyAgain(t *testing.T) {
	m := fitTo(t, 1, []int64{1e6, 1e7, 1e8, 1e9}, 1)
	s, twin := m.Sampler(7), m.Sampler(7)
	for range 5 {
		var sum int64
		for range 4 {
			size := s.StateBytes()
			// Moves draw from another stream, so that policies meet the same tasks.
			if twin.Move(delay.Load{}, true); twin.StateBytes() != size {
				t.Fatal("the same seed dealt another size")
			}
			sum += size
		}
		near(t, "a round's sizes", float64(sum), 1111e6)
	}
}

func TestFixedDelayHoldsTheSourceOnlyIfAsked(t *testing.T) {
	s := delay.Fixed(time.Minute).Sampler(1)
	if study, leased := s.Move(delay.Load{}, false), s.Move(delay.Load{}, true); study.Run != time.Minute || study.Commit != 0 || leased.Commit != time.Minute {
		t.Errorf("got %+v and %+v", study, leased)
	}
}

func TestEmptyRunFitsNothing(t *testing.T) {
	if _, err := delay.Fit(account.New(account.Options{})); err == nil {
		t.Error("a model was fitted to nothing")
	}
}
