package actors

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

func TestHistoryOfRentedVMsStaysBoundedAndKeepsTheirCost(t *testing.T) {
	l, now := newLedger(), scheduler.Time(0)
	commit := func(changes ...scheduler.Change) {
		t.Helper()
		var e entry
		for _, change := range changes {
			now = now.Add(time.Hour)
			e.Records = append(e.Records, scheduler.Record{At: now, Change: change})
		}
		if err := l.Apply(l.Index+1, got(json.Marshal(e))); err != nil {
			t.Fatal(err)
		}
	}
	spec := &scheduler.Spec{Command: []string{"true"}, Mode: scheduler.Live}
	spec.SetDefaults()
	host := scheduler.Host{Capacity: scheduler.Resources{Cores: 1}, Speed: 1}
	commit(
		&scheduler.PoolDefined{PoolSpec: scheduler.PoolSpec{ID: scheduler.Private}},
		&scheduler.PoolDefined{PoolSpec: scheduler.PoolSpec{ID: "cloud", Rented: true, Price: &scheduler.Price{PerHour: 2, PerEgressGB: 1}, VMs: &scheduler.VMSpec{Host: host}}},
		&scheduler.NodeJoined{Node: "home", Pool: scheduler.Private, Host: host},
	)
	var length int
	for i := 1; i <= 20; i++ {
		vm, task := scheduler.NodeID(fmt.Sprint("cloud-", i)), scheduler.TaskID(i)
		rented, moved := scheduler.RunID{Task: task, Epoch: 1}, scheduler.RunID{Task: task, Epoch: 2}
		commit(
			&scheduler.Submitted{Task: task, Spec: spec},
			&scheduler.VMRequested{Node: vm, Pool: "cloud", Serial: i},
			&scheduler.NodeJoined{Node: vm, Pool: "cloud", Host: host},
			&scheduler.Assigned{RunID: rented, Place: scheduler.Placement{{Node: vm, Resources: host.Capacity}}},
			&scheduler.Started{RunID: rented},
			&scheduler.MoveGranted{RunID: moved, From: vm, To: scheduler.Placement{{Node: "home", Resources: host.Capacity}}},
			&scheduler.MoveCommitted{RunID: moved},
			&scheduler.Released{RunID: rented, Node: vm, Figures: &scheduler.MoveFigures{SentBytes: 1 << 30}},
			&scheduler.VMDismissed{Node: vm},
			&scheduler.VMReleased{Node: vm},
			&scheduler.Finished{RunID: moved, Outcome: scheduler.Succeeded, Node: "home"},
		)
		if i > 1 {
			commit(&scheduler.Forgotten{Task: task - 1, Last: task - 1})
		}
		if i == 2 {
			length = len(l.History)
		}
	}
	if len(l.History) != length {
		t.Errorf("the history grew from %d to %d records", length, len(l.History))
	}

	for _, last := range []scheduler.Change{&scheduler.LeaderElected{Term: 2}, &scheduler.Forgotten{Task: 20, Last: 20}} {
		commit(last)
		var snapshot bytes.Buffer
		restarted := newLedger()
		if err := errors.Join(l.Snapshot()(&snapshot), restarted.Restore(&snapshot)); err != nil {
			t.Fatal(err)
		}
		if before, after := l.state.Pool("cloud").Spent(now), restarted.state.Pool("cloud").Spent(now); math.Abs(before-after) > 1e-9 {
			t.Errorf("the pool had spent %v, and after a restart %v", before, after)
		}
	}
	if carried, _ := l.History[3].Change.(*scheduler.Carried); carried == nil || carried.Serial != 20 {
		t.Errorf("the names of VMs could be used again: %+v", l.History[3].Change)
	}
}
