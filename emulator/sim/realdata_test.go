//go:build realdata

package sim_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler/cost"
)

func hybridFile(t testing.TB, name string) string {
	data := os.Getenv("DROVER_DATA")
	if data == "" {
		t.Fatal("set DROVER_DATA to the data folder")
	}
	return filepath.Join(data, "hybrid", name)
}

func hybrid(t testing.TB, pools ...config.Pool) scenario.Experiment {
	s := scenario.Default()
	s.Workload.Trace, s.Pools = hybridFile(t, "tasks.swf"), pools
	return resolve(t, s)
}

func TestCostFactorsFileIsTheBuiltInModel(t *testing.T) {
	model, err := scenario.LoadCosts(hybridFile(t, "cost-factors.csv"))
	if err != nil {
		t.Fatal(err)
	}
	usage := cost.Usage{PrivateNodes: 20, Span: cost.Month, MakespanHours: 700, PrivateHours: 9000, PublicHours: 2000}
	near(t, "cost", model.Bill(usage).Total(), cost.Study().Bill(usage).Total(), 1e-6)
}

func TestStudyIsReproduced(t *testing.T) {
	e := hybrid(t)
	for file, within := range map[string]struct{ cost, costShare, moves, hours, makespan float64 }{
		"reference.csv": {cost: 0.01, hours: 0.001},
		"published.csv": {costShare: 0.0006, moves: 15, hours: 10, makespan: 1},
	} {
		f, err := os.Open(hybridFile(t, file))
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		rows, err := csv.NewReader(f).ReadAll()
		if err != nil || len(rows) != 73 {
			t.Fatalf("%s has %d rows, error %v", file, len(rows), err)
		}
		for _, row := range rows[1:] {
			want := func(column int) float64 {
				value, err := strconv.ParseFloat(row[column], 64)
				if err != nil {
					t.Fatal(err)
				}
				return value
			}
			e.Policy = row[0]
			got := simulate(t, e.WithPrivate(int(want(1))), delay.Fixed(delay.Study))
			name := fmt.Sprintf("%s: %s on %s nodes: ", file, row[0], row[1])
			near(t, name+"completed", float64(got.Completed), 7850, 0)
			near(t, name+"cost", got.Cost, want(2), within.cost+within.costShare*want(2))
			if row[3] != "" {
				near(t, name+"moves", float64(got.Moves), want(3), within.moves)
			}
			near(t, name+"private hours", got.PrivateHours, want(4), within.hours)
			near(t, name+"public hours", got.PublicHours, want(5), within.hours)
			near(t, name+"makespan", got.Makespan, want(6), within.makespan)
		}
	}
}

func TestThriftyMatchesItsTable(t *testing.T) {
	const minute = units.Duration(time.Minute)
	study := hybrid(t)
	leased := hybrid(t, config.Pool{Name: "cloud", BootTime: minute, Price: &config.Price{
		PerHour: cost.Study().PerPublicHour, Step: units.Duration(time.Second), Minimum: minute,
	}})
	columns := []struct {
		e           scenario.Experiment
		delay, boot time.Duration
	}{{study, time.Second, 0}, {study, delay.Study, 0}, {leased, time.Second, time.Minute}, {leased, delay.Study, time.Minute}}

	type best struct {
		cost  float64
		nodes int
	}
	for _, row := range []struct {
		policy string
		hold   time.Duration
		want   [4]best
	}{
		{"fcfs", 0, [4]best{{29568, 25}, {29568, 25}, {29589, 25}, {29589, 25}}},
		{"fcfs-fr", 0, [4]best{{28348, 21}, {28612, 21}, {28432, 21}, {29055, 23}}},
		{"thrifty", 0, [4]best{{28348, 21}, {28584, 21}, {28435, 21}, {28954, 23}}},
		{"hold-only", 15 * time.Minute, [4]best{{28800, 23}, {28800, 23}, {28819, 23}, {28819, 23}}},
		{"thrifty", 15 * time.Minute, [4]best{{27891, 21}, {28166, 22}, {27938, 21}, {28361, 23}}},
		{"hold-only", 30 * time.Minute, [4]best{{28320, 22}, {28320, 22}, {28339, 22}, {28339, 22}}},
		{"thrifty-unparked", 30 * time.Minute, [4]best{{27725, 20}, {27854, 21}, {27780, 21}, {28058, 22}}},
		{"thrifty", 30 * time.Minute, [4]best{{27553, 21}, {27751, 21}, {27582, 21}, {27883, 22}}},
		{"hold-only", time.Hour, [4]best{{27765, 22}, {27765, 22}, {27774, 22}, {27774, 22}}},
		{"thrifty", time.Hour, [4]best{{27040, 19}, {27175, 20}, {27058, 20}, {27276, 20}}},
	} {
		for i, column := range columns {
			e, want := column.e.WithPrivate(row.want[i].nodes), row.want[i].cost
			e.Policy, e.Hold = row.policy, row.hold
			got, tasks := simulateTasks(t, e, delay.Fixed(column.delay))
			name := fmt.Sprintf("%s, hold %s, column %d", row.policy, row.hold, i+1)
			t.Logf("%s: %.1f (%+.1f)", name, got.Cost, got.Cost-want)
			near(t, name, got.Cost, want, want/1000)
			limit := (row.hold + column.delay + column.boot).Seconds()
			for _, task := range tasks {
				if late := task.Finish - task.Submit - task.Runtime; task.Queued > row.hold.Seconds() || late > limit {
					t.Fatalf("%s: task %d was queued for %g s and ended %g s late", name, task.ID, task.Queued, late)
				}
			}
		}
	}
}

func BenchmarkHybrid(b *testing.B) {
	e := hybrid(b).WithPrivate(20)
	for b.Loop() {
		simulate(b, e, delay.Fixed(delay.Study))
	}
}
