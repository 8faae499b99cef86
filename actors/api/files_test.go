package api_test

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/actors/courier"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/scheduler"
)

func (l *lab) upload(dir string, exclude ...string) string {
	l.t.Helper()
	inputs, err := client.ReadInputs(l.t.Context(), []string{dir}, exclude)
	l.check(err)
	l.check(l.user.Upload(l.t.Context(), inputs))
	return inputs.Digest
}

func (l *lab) wantResults(id scheduler.TaskID, want string) {
	l.t.Helper()
	dir := l.t.TempDir()
	found, err := l.user.Fetch(l.t.Context(), id, dir)
	if l.check(err); found != (want != "") {
		l.t.Errorf("found = %t", found)
	}
	l.wantTree(dir, want)
}

// requests returns how many requests the first server gets while do runs.
func (l *lab) requests(do func()) int64 {
	before := l.Servers[0].Requests.Load()
	do()
	return l.Servers[0].Requests.Load() - before
}

func TestInputsTravelOnce(t *testing.T) {
	l := newLab(t, 1)
	data := filepath.Join(l.tree("data/a", "1", "data/b.tmp", "2"), "data")
	order := l.start(scheduler.Spec{Inputs: l.upload(data, "*.tmp")})
	if n := l.requests(func() { l.upload(data, "*.tmp") }); n != 1 {
		t.Errorf("uploading them again took %d requests", n)
	}
	dirs := []string{t.TempDir(), t.TempDir(), t.TempDir()}
	n := l.requests(func() {
		var tasks sync.WaitGroup
		for _, dir := range dirs {
			tasks.Go(func() {
				if err := l.courier.Inputs(t.Context(), order, dir); err != nil {
					t.Error(err)
				}
			})
		}
		tasks.Wait()
	})
	if n != 1 {
		t.Errorf("three tasks took %d downloads", n)
	}
	for _, dir := range dirs {
		l.wantTree(dir, "data/a=1")
	}
}

func TestACacheThatCouldNotBeMadeIsTriedAgain(t *testing.T) {
	l := newLab(t, 1)
	order := l.start(scheduler.Spec{Inputs: l.upload(filepath.Join(l.tree("a", "1"), "a"))})
	cache, dir := filepath.Join(l.tree("cache", "a file is in its way"), "cache"), t.TempDir()
	node := courier.New(l.Key.Derive(credential.Node), func() []string { return l.Key.Servers }, cache)
	if node.Inputs(t.Context(), order, dir) == nil {
		t.Fatal("inputs came without a cache")
	}
	l.check(os.Remove(cache))
	l.check(node.Inputs(t.Context(), order, dir))
	l.wantTree(dir, "a=1")
}

func TestResultsAreTheOutputsOrElseEverything(t *testing.T) {
	l := newLab(t, 1)
	dir := l.tree("out/x.csv", "1", "out/y.txt", "2", "scratch", "3")
	for _, c := range []struct {
		outputs []string
		want    string
	}{
		{nil, "out/x.csv=1 out/y.txt=2 scratch=3"},
		{[]string{"./out/"}, "out/x.csv=1 out/y.txt=2"},
		{[]string{"out/*.csv", "model"}, "out/x.csv=1"},
	} {
		order := l.start(scheduler.Spec{Outputs: c.outputs})
		if err := l.courier.Results(t.Context(), order, dir); err != nil {
			t.Errorf("outputs %q: %v", c.outputs, err)
		}
		_, err := l.user.Fetch(t.Context(), order.Task, t.TempDir())
		l.wantRefusal(err, http.StatusConflict, "is running")
		l.Exit("a", order.RunID, 0)
		l.wantResults(order.Task, c.want)
	}
}

func TestShortTaskCostsFewRequests(t *testing.T) {
	l := newLab(t, 1)
	order := l.start(scheduler.Spec{})
	n := l.requests(func() {
		l.check(l.courier.Inputs(t.Context(), order, t.TempDir()))
		l.check(l.deliverLog(order, ""))
		l.check(l.courier.Results(t.Context(), order, t.TempDir()))
	})
	if n != 0 {
		t.Errorf("a task without files or output took %d requests", n)
	}
	l.Exit("a", order.RunID, 0)
	l.wantLog(order.Task, "")
	l.wantResults(order.Task, "")
}

func TestFullServerIsToldApart(t *testing.T) {
	l := newLab(t, 1)
	order := l.start(scheduler.Spec{})
	dir := l.tree("big", strings.Repeat("0123456789", 1<<20))
	l.Servers[0].Refusal.Store(&api.Error{Status: http.StatusInsufficientStorage})
	if err := l.courier.Results(t.Context(), order, dir); !errors.Is(err, courier.ErrServerFull) {
		t.Errorf("err = %v, want ErrServerFull", err)
	}
}

func TestLogIsWholeAndInOrderAcrossAMoveAndARestart(t *testing.T) {
	l := newLab(t, 1)
	source := l.start(scheduler.Spec{Mode: scheduler.Live})
	r, w := io.Pipe()
	go func() { w.CloseWithError(l.user.FollowLog(t.Context(), source.Task, w)) }()
	followed := bufio.NewReader(r)

	l.check(l.deliverLog(source, "one\n"))
	if line, err := followed.ReadString('\n'); line != "one\n" {
		t.Fatalf("while it runs: %q, %v", line, err)
	}
	l.Servers[0].Stop()
	l.Step(&scheduler.MoveTask{Task: source.Task, To: "b"})
	destination := l.Order("b", source.Task)
	l.Tell("b", destination.RunID, scheduler.RunRunning)
	l.Servers[0].Start()

	// The destination has ended before the source delivers its last, long line.
	long := strings.Repeat("two", api.MaxLogChunkBytes) + "\n"
	l.check(l.deliverLog(destination, "three\n"))
	l.Exit("b", destination.RunID, 0)
	l.check(l.deliverLog(source, "one\n"+long))
	l.Tell("a", source.RunID, scheduler.RunReleased)

	if rest, err := io.ReadAll(followed); err != nil || string(rest) != long+"three\n" {
		t.Errorf("followed %d bytes, %v; want %d", len(rest), err, len(long+"three\n"))
	}
	l.wantLog(source.Task, "one\n"+long+"three\n")
}

func TestLogGoesBackWithItsCheckpoint(t *testing.T) {
	l := newLab(t, 1)
	first := l.start(scheduler.Spec{Mode: scheduler.Live})
	saved := scheduler.Generation{ID: scheduler.GenerationID{RunID: first.RunID, Number: 1}, Keeper: "b", LogBytes: 4}
	l.check(l.deliverLog(first, "1\n2\n3\n"))
	l.Report("a", scheduler.RunReport{RunID: first.RunID, State: scheduler.RunRunning, WantsKeeper: true})
	l.Report("a", scheduler.RunReport{RunID: first.RunID, State: scheduler.RunRunning, Saved: &saved})
	l.Tell("a", first.RunID, scheduler.RunDead)

	second := l.Order("a", first.Task)
	l.Report("a", scheduler.RunReport{RunID: second.RunID, State: scheduler.RunRunning, From: &saved.ID})
	l.check(l.deliverLog(second, "3\n4\n"))
	l.wantLog(first.Task, "1\n2\n3\n4\n")
}

func TestFilesSurviveTheLossOfAServer(t *testing.T) {
	l := newLab(t, 3)
	// The third server misses the inputs, the end of the log and the results.
	l.Servers[2].Stop()
	spec := scheduler.Spec{Inputs: l.upload(filepath.Join(l.tree("in", "data"), "in"))}
	order := l.start(spec)
	l.Servers[2].Start()
	l.check(l.deliverLog(order, "one\n"))
	l.Servers[2].Stop()
	l.check(l.deliverLog(order, "one\ntwo\n"))
	l.check(l.courier.Results(t.Context(), order, l.tree("out", "42")))
	l.Exit("a", order.RunID, 0)

	l.Servers[0].Stop()
	l.Servers[2].Start()
	l.Lead(2)
	l.wantLog(order.Task, "one\ntwo\n")
	l.wantResults(order.Task, "out=42")
	dir := t.TempDir()
	l.check(l.newCourier().Inputs(t.Context(), l.start(spec), dir))
	l.wantTree(dir, "in=data")
}
