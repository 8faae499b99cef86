package api_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/api/apitest"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/actors/courier"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/scheduler"
)

// lab is a cluster with the nodes a and b, a user's client and a node's courier.
type lab struct {
	*apitest.Cluster
	t       *testing.T
	user    *client.Client
	courier *courier.Courier
}

func newLab(t *testing.T, servers int) *lab {
	t.Parallel()
	l := &lab{Cluster: apitest.New(t, servers), t: t}
	l.user = client.New(l.Key.Derive(credential.User))
	l.courier = l.newCourier()
	l.Report("a")
	l.Report("b")
	return l
}

func (l *lab) newCourier() *courier.Courier {
	return courier.New(l.Key.Derive(credential.Node), func() []string { return l.Key.Servers }, l.t.TempDir())
}

func (l *lab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func job(spec scheduler.Spec) api.Submission {
	spec.Command = []string{"true"}
	return api.Submission{Spec: spec}
}

func (l *lab) submit(sub api.Submission) scheduler.TaskID {
	l.t.Helper()
	id, err := l.user.Submit(l.t.Context(), sub)
	l.check(err)
	return id
}

// start submits a task and has node a run it.
func (l *lab) start(spec scheduler.Spec) scheduler.Order {
	l.t.Helper()
	order := l.Order("a", l.submit(job(spec)))
	l.Tell("a", order.RunID, scheduler.RunRunning)
	return order
}

// deliverLog delivers the whole log of a run, as an agent that has just started would.
func (l *lab) deliverLog(order scheduler.Order, text string) error {
	log := l.courier.Follow(order, filepath.Join(l.tree("log", text), "log"))
	defer log.Close()
	return log.Flush(l.t.Context())
}

func (l *lab) wantLog(id scheduler.TaskID, want string) {
	l.t.Helper()
	var got bytes.Buffer
	l.check(l.user.Log(l.t.Context(), id, &got))
	if got.String() != want {
		l.t.Fatalf("log = %.80q (%d bytes), want %.80q (%d bytes)", &got, got.Len(), want, len(want))
	}
}

// tree makes a directory from names and contents in turn.
func (l *lab) tree(files ...string) string {
	dir := l.t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		l.check(os.MkdirAll(filepath.Dir(path), 0o755))
		l.check(os.WriteFile(path, []byte(files[i+1]), 0o644))
	}
	return dir
}

// wantTree compares a directory with "name=content name=content".
func (l *lab) wantTree(dir, want string) {
	l.t.Helper()
	var got []string
	l.check(filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		got = append(got, path[len(dir)+1:]+"="+string(content))
		return err
	}))
	if strings.Join(got, " ") != want {
		l.t.Fatalf("files = %q, want %q", got, want)
	}
}

func (l *lab) wantRefusal(err error, status int, words string) {
	l.t.Helper()
	if err == nil || api.StatusOf(err) != status || !strings.Contains(err.Error(), words) {
		l.t.Errorf("got status %d, %v; want %d with %q", api.StatusOf(err), err, status, words)
	}
}

// later runs a call that blocks, and returns a function that waits for its result.
func later[T any](call func() (T, error)) func() (T, error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = call()
		done <- err
	}()
	return func() (T, error) {
		err := <-done
		return result, err
	}
}
