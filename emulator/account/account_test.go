package account_test

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/cost"
)

// burst is a history in which one task runs at home for an hour. Another rents a
// VM, moves home then, and ends an hour later. A second VM is refused.
func burst(price *scheduler.Price) []scheduler.Record {
	run := func(task scheduler.TaskID, epoch scheduler.Epoch) scheduler.RunID {
		return scheduler.RunID{Task: task, Epoch: epoch}
	}
	at := func(minutes time.Duration, change scheduler.Change) scheduler.Record {
		return scheduler.Record{At: scheduler.Time(time.Hour + minutes*time.Minute), Change: change}
	}
	one := scheduler.Resources{Cores: 1}
	home, vm := scheduler.Placement{{Node: "home", Resources: one}}, scheduler.Placement{{Node: "cloud-1", Resources: one}}
	return []scheduler.Record{
		at(0, &scheduler.PoolDefined{PoolSpec: scheduler.PoolSpec{ID: "cloud", Rented: true, Price: price}}),
		at(0, &scheduler.NodeJoined{Node: "home", Pool: scheduler.Private}),
		at(0, &scheduler.Submitted{Task: 1, Spec: &scheduler.Spec{Name: "a"}}),
		at(0, &scheduler.Submitted{Task: 2, Spec: &scheduler.Spec{Name: "b"}}),
		at(0, &scheduler.Assigned{RunID: run(1, 1), Place: home}),
		at(0, &scheduler.Started{RunID: run(1, 1)}),
		at(0, &scheduler.VMRequested{Node: "cloud-0", Pool: "cloud"}),
		at(6, &scheduler.VMReleased{Node: "cloud-0", Unbilled: true}),
		at(6, &scheduler.VMRequested{Node: "cloud-1", Pool: "cloud"}),
		at(6, &scheduler.Assigned{RunID: run(2, 1), Place: vm}),
		at(10, &scheduler.NodeJoined{Node: "cloud-1", Pool: "cloud"}),
		at(10, &scheduler.Started{RunID: run(2, 1)}),
		at(60, &scheduler.Finished{RunID: run(1, 1), Outcome: scheduler.Failed}),
		at(60, &scheduler.MoveGranted{RunID: run(2, 2), From: "cloud-1", To: home}),
		at(61, &scheduler.MoveWithdrawn{RunID: run(2, 2)}),
		at(61, &scheduler.MoveGranted{RunID: run(2, 3), From: "cloud-1", To: home}),
		at(63, &scheduler.MoveCommitted{RunID: run(2, 3)}),
		at(63, &scheduler.Started{RunID: run(2, 3)}),
		at(66, &scheduler.Released{RunID: run(2, 1), Node: "cloud-1", Figures: &scheduler.MoveFigures{SentBytes: 2e9, Downtime: time.Second}}),
		at(70, &scheduler.VMReleased{Node: "cloud-1"}),
		at(126, &scheduler.Finished{RunID: run(2, 3), Outcome: scheduler.Succeeded}),
	}
}

var (
	stepped = &scheduler.Price{PerHour: 4, PerEgressGB: 0.25, Step: 30 * time.Minute}
	rent    = cost.Model{PerPublicHour: 3}
)

func wantFigures(t *testing.T, figures map[string][2]float64) {
	t.Helper()
	for what, pair := range figures {
		if !(math.Abs(pair[0]-pair[1]) < 1e-9) {
			t.Errorf("%s = %g, want %g", what, pair[0], pair[1])
		}
	}
}

func TestPricedPoolIsBilledByLease(t *testing.T) {
	a := account.Of(burst(stepped), account.Options{Costs: rent})
	s, leases, moves := a.Summary(), a.Leases(), a.Moves()
	if s.Accounting != account.ByLease || s.Completed != 1 || s.Failed != 1 || s.Moves != 1 || s.Withdrawn != 1 || len(leases) != 2 || len(moves) != 2 {
		t.Fatalf("got %+v", s)
	}
	wantFigures(t, map[string][2]float64{
		"makespan": {s.Makespan, 126 * 60}, "mean wait": {s.MeanWait, 300}, "longest in the queue": {s.MaxQueued, 360},
		"private hours": {s.PrivateHours, 2.1}, "public hours": {s.PublicHours, 1}, "billed hours": {s.BilledHours, 1.5},
		"cost":       {s.Cost, 6.5},
		"refused VM": {leases[0].Cost, 0}, "lease": {leases[1].Cost, 6}, "boot": {leases[1].Joined - leases[1].From, 240},
		"move": {moves[1].Total, 120e3}, "release": {moves[1].Release, 180e3},
		"downtime of measured moves": {account.PercentilesOf(moves, func(m account.Move) float64 { return m.Downtime }).P50, 1000},
	})
}

func TestPoolWithoutAPriceIsBilledByUse(t *testing.T) {
	if s := account.Of(burst(nil), account.Options{Costs: rent}).Summary(); s.Accounting != account.ByUse || s.BilledHours != 1 || s.Cost != 3 {
		t.Errorf("got %+v", s)
	}
}

func TestSpeedupScalesAllButTheTimingsOfMoves(t *testing.T) {
	a := account.Of(burst(stepped), account.Options{Costs: rent, Speedup: 10})
	wantFigures(t, map[string][2]float64{"makespan": {a.Summary().Makespan, 1260 * 60}, "cost": {a.Summary().Cost, 65}, "move": {a.Moves()[1].Total, 120e3}})
}

func TestReadingMidwayAndDroppingRowsChangeNothing(t *testing.T) {
	a := account.New(account.Options{SummaryOnly: true})
	for _, record := range burst(stepped) {
		a.Add(record)
		if s := a.Summary(); s.Tasks != s.Completed+s.Failed+s.Unfinished {
			t.Fatalf("after %s: %+v", record.Kind(), s)
		}
	}
	if got, want := a.Summary(), account.Of(burst(stepped), account.Options{}).Summary(); !reflect.DeepEqual(got, want) || len(a.Tasks()) != 0 {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestNearestRank(t *testing.T) {
	var values []float64
	for i := 200; i > 0; i-- {
		values = append(values, float64(i))
	}
	for count, want := range map[int]account.Percentiles{0: {}, 1: {P50: 200, P99: 200}, 2: {P50: 199, P99: 200}, 200: {P50: 100, P99: 198}} {
		if got := account.NearestRank(values[:count]); got != want {
			t.Errorf("of %d values: got %v, want %v", count, got, want)
		}
	}
}

// A history from outside may lack, repeat or reorder any record.
func FuzzRecordsInAnyOrder(f *testing.F) {
	f.Add([]byte{0, 1, 2, 3, 8, 9, 11, 15, 16, 16, 18, 18, 19, 19, 20, 20})
	f.Add([]byte{20, 18, 3, 15, 16, 20, 3, 8, 8, 9, 19, 18, 14})
	f.Fuzz(func(t *testing.T, picks []byte) {
		history, a := burst(stepped), account.New(account.Options{})
		for _, pick := range picks {
			a.Add(history[int(pick)%len(history)])
		}
		a.Runs()
		a.Leases()
		a.Nodes()
		if s := a.Summary(); !(s.Cost >= 0) || s.Unfinished < 0 || s.Tasks != len(a.Tasks()) {
			t.Fatalf("got %+v", s)
		}
	})
}
