package api_test

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/scheduler"
)

func TestTaskRunsToItsEnd(t *testing.T) {
	l := newLab(t, 1)
	order := l.start(scheduler.Spec{Name: "fit", StopSignal: "sigusr1"})
	if spec := order.Spec; spec.StopSignal != "USR1" || spec.Needs.Cores != 1 || spec.Grace != time.Minute {
		t.Errorf("the node got %+v", spec)
	}
	task, err := l.user.Status(t.Context(), order.Task)
	if err != nil || task.State != "running" || task.Node != "a" || task.Name != "fit" || task.ExitCode != nil {
		t.Fatalf("status = %+v, %v", task, err)
	}
	waited := later(func() (api.Task, error) { return l.user.Wait(t.Context(), order.Task) })
	l.Exit("a", order.RunID, 3)
	if task, err = waited(); err != nil || task.State != "failed" || *task.ExitCode != 3 || task.Node != "a" {
		t.Fatalf("wait = %+v, %v", task, err)
	}
	_, err = l.user.Wait(t.Context(), 99)
	l.wantRefusal(err, http.StatusNotFound, "task 99 not found")
}

func TestArrayStandsForItsTasks(t *testing.T) {
	l := newLab(t, 1)
	sub := job(scheduler.Spec{Needs: scheduler.Resources{Cores: 2}})
	sub.Array = &scheduler.ArraySpec{Members: []scheduler.Member{{Index: 10}, {Index: 20}, {Index: 30}, {Index: 40}}}
	id := l.submit(sub)
	l.Exit("a", l.Order("a", id+1).RunID, 0)
	l.Exit("b", l.Order("b", id+2).RunID, 1)

	array, err := l.user.Cancel(t.Context(), id)
	if err != nil || array.State != "running" || array.Tally() != "1 failed, 2 stopping, 1 succeeded" {
		t.Fatalf("after cancel: %s (%s), %v", array.State, array.Tally(), err)
	}
	l.Exit("a", l.Order("a", id+3).RunID, 143)
	l.Exit("b", l.Order("b", id+4).RunID, 143)
	array, err = l.user.Wait(t.Context(), id)
	if err != nil || array.State != "failed" || array.Counts["cancelled"] != 2 || array.Tasks[1].Member.Index != 20 {
		t.Fatalf("wait = %+v, %v", array, err)
	}
	list, err := l.user.Tasks(t.Context(), client.Brief)
	if array.Tasks = array.Tasks[:3]; err != nil || !reflect.DeepEqual(list, []api.Task{array}) {
		t.Errorf("in brief = %+v, %v; want all but the second cancelled task of %+v", list, err, array)
	}
	if list, err = l.user.Tasks(t.Context(), client.InStates("failed", "succeeded")); err != nil || len(list) != 2 || list[1].ID != id+2 {
		t.Errorf("those that ran = %+v, %v", list, err)
	}
	why, err := l.user.Why(t.Context(), id)
	if err != nil || len(why.Tasks) != 3 || !strings.Contains(why.Tasks[1].Why, "status 1") {
		t.Errorf("why = %+v, %v", why, err)
	}
	l.wantRefusal(l.user.Log(t.Context(), id, nil), http.StatusBadRequest, "name one of its tasks, 2 to 5")
}

func TestBadSubmissionsAddNothing(t *testing.T) {
	l := newLab(t, 1)
	huge := job(scheduler.Spec{Needs: scheduler.Resources{Cores: 64}})
	for _, c := range []struct {
		sub    api.Submission
		status int
		words  string
	}{
		{api.Submission{}, 400, "no command"},
		{job(scheduler.Spec{StopSignal: "STOP"}), 400, "cannot be the stop signal"},
		{job(scheduler.Spec{Outputs: []string{"../x"}}), 400, "nothing inside the directory"},
		{job(scheduler.Spec{Outputs: []string{"/etc/passwd"}}), 400, "relative path"},
		{job(scheduler.Spec{Cwd: "here"}), 400, "whole path"},
		{job(scheduler.Spec{SuccessCodes: []int{256}}), 400, "0 and 255"},
		{job(scheduler.Spec{Mode: "magic"}), 400, "unknown checkpoint mode"},
		{job(scheduler.Spec{Inputs: "../../key"}), 404, "upload them"},
		{job(scheduler.Spec{After: []scheduler.TaskID{7}}), 404, "task 7 not found"},
		{job(scheduler.Spec{Name: strings.Repeat("x", api.MaxSubmissionBytes)}), 413, "limit of 64 MiB"},
		{huge, 422, "the largest node has 2 cores"},
	} {
		_, err := l.user.Submit(t.Context(), c.sub)
		l.wantRefusal(err, c.status, c.words)
	}
	huge.QueueAnyway = true
	if id := l.submit(huge); id != 1 {
		t.Errorf("the first task has the id %d", id)
	}
}

func TestLostAnswerNeverDoublesATask(t *testing.T) {
	l := newLab(t, 1)
	l.Servers[0].CrashAfterCommit.Store(true)
	if _, err := l.user.Submit(t.Context(), job(scheduler.Spec{})); !errors.Is(err, client.ErrUncertain) {
		t.Errorf("err = %v, want ErrUncertain", err)
	}
	if tasks, err := l.user.Tasks(t.Context()); err != nil || len(tasks) != 1 {
		t.Errorf("%d tasks, %v; want 1", len(tasks), err)
	}
}

func TestWaitFollowsTheLeader(t *testing.T) {
	l := newLab(t, 3)
	l.Lead(1)
	order := l.start(scheduler.Spec{})
	outage := make(chan error, 1)
	l.user.OnOutage = func(err error) { outage <- err }
	waited := later(func() (api.Task, error) { return l.user.Wait(t.Context(), order.Task) })
	l.Servers[1].Stop()
	if err := <-outage; !strings.Contains(err.Error(), "no server leads") {
		t.Errorf("outage = %v", err)
	}
	l.Lead(2)
	l.Exit("a", order.RunID, 0)
	if task, err := waited(); err != nil || !task.Succeeded() {
		t.Errorf("wait = %+v, %v", task, err)
	}
}

func TestMoveReturnsWhenItHasEnded(t *testing.T) {
	l := newLab(t, 1)
	source := l.start(scheduler.Spec{Mode: scheduler.Live})
	move := func() func() (api.Move, error) {
		return later(func() (api.Move, error) { return l.user.Move(t.Context(), source.Task, "b") })
	}

	moved := move()
	l.Report("b", scheduler.RunReport{RunID: l.Order("b", source.Task).RunID, State: scheduler.RunDead, Why: "its disk is full"})
	failed, err := moved()
	if err != nil || failed.Outcome != api.MoveWithdrawn || failed.Failure != "its disk is full" {
		t.Fatalf("move = %+v, %v", failed, err)
	}

	moved = move()
	figures := &scheduler.MoveFigures{SentBytes: 4096, Downtime: 2 * time.Millisecond}
	l.Tell("b", l.Order("b", source.Task).RunID, scheduler.RunRunning)
	l.Report("a", scheduler.RunReport{RunID: source.RunID, State: scheduler.RunReleased, Figures: figures})
	done, err := moved()
	if err != nil || done.Outcome != api.MoveCommitted || done.From != "a" || !reflect.DeepEqual(done.Figures, figures) {
		t.Fatalf("move = %+v, %v", done, err)
	}

	if why, err := l.user.Why(t.Context(), source.Task); err != nil || !reflect.DeepEqual(why.Moves, []api.Move{failed, done}) {
		t.Errorf("why = %+v, %v", why, err)
	}
	_, err = move()()
	l.wantRefusal(err, http.StatusConflict, "already runs on b")

	for range 2 { // a second scrape counts nothing twice
		text, err := l.user.Metrics(t.Context())
		l.check(err)
		for _, line := range []string{`drover_tasks{state="running"} 1`, `drover_nodes{pool="private",state="ready"} 2`,
			`drover_changes_total{kind="move-granted"} 2`, "drover_move_downtime_seconds_sum 0.002", "drover_move_sent_bytes_total 4096"} {
			if !strings.Contains(string(text), line+"\n") {
				t.Errorf("the metrics lack %s", line)
			}
		}
	}
}

func TestDrainAndUndo(t *testing.T) {
	l := newLab(t, 1)
	l.start(scheduler.Spec{})
	if node, err := l.user.Drain(t.Context(), "a", false); err != nil || node.State != "draining" || len(node.Tasks) != 1 || node.Free.Cores != 1 {
		t.Errorf("drain = %+v, %v", node, err)
	}
	if node, err := l.user.Drain(t.Context(), "a", true); err != nil || node.State != "ready" {
		t.Errorf("undo = %+v, %v", node, err)
	}
	_, err := l.user.Drain(t.Context(), "a/../b?", false)
	l.wantRefusal(err, http.StatusNotFound, `node "a/../b?" not found`)
}

func TestFollowHistoryGivesEachRecordOnce(t *testing.T) {
	l := newLab(t, 1)
	_, from, err := l.user.History(t.Context(), 0)
	l.check(err)
	followed := later(func() (kinds []string, err error) {
		err = l.user.FollowHistory(t.Context(), from, func(records []scheduler.Record) error {
			for _, record := range records {
				kinds = append(kinds, record.Kind())
			}
			if kinds[len(kinds)-1] == "finished" {
				return context.Canceled
			}
			return nil
		})
		return kinds, err
	})
	order := l.start(scheduler.Spec{})
	l.Servers[0].Stop()
	l.Exit("a", order.RunID, 0)
	l.Servers[0].Start()
	if kinds, err := followed(); strings.Join(kinds, " ") != "submitted assigned started finished" {
		t.Errorf("kinds = %v, %v", kinds, err)
	}
}
