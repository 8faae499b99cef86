package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/scheduler"
)

func TestLogIsWholeAtTheEnd(t *testing.T) {
	r := start(t, newAgent(t), shell(`echo first; seq 300000 | tee copy >/dev/stdout`))
	wantEnd(t, r, Exited, 0)
	if log, want := read(r.LogPath()), "first\n"+read(filepath.Join(r.Dir(), "copy")); log != want {
		t.Errorf("the log has %d bytes, want %d", len(log), len(want))
	}
}

func TestReopenedOutputMovesWithItsTask(t *testing.T) {
	eachMode(t, func(t *testing.T, mode scheduler.Mode, newAgent func() *Agent) {
		order := counter(t, mode)
		order.Spec.Command = append([]string{"sh", "-c", `exec "$@" >/dev/stderr 3>>/dev/stdout`, "sh"}, order.Spec.Command...)
		r, log := startCounting(t, newAgent(), order), ""
		for range 2 {
			arrived := new(move).run(t, r, newAgent()).wantSuccess(t)
			log, r = log+read(r.LogPath()), arrived
			awaitProgress(t, r)
		}
		finishCounting(t, r)
		if log += read(r.LogPath()); log != read(filepath.Join(r.Dir(), "lines")) {
			t.Errorf("the logs add up to %q", log)
		}
	})
}

func TestEndDoesNotWaitForAStrangerWithThePipe(t *testing.T) {
	r := start(t, newAgent(t), shell(`echo $$ >pid; `+untilGo+`echo done`))
	pipe, err := os.OpenFile("/proc/"+awaitFile(t, r, "pid")+"/fd/1", os.O_WRONLY, 0)
	check(t, err)
	defer pipe.Close()
	letGo(t, r)
	if wantEnd(t, r, Exited, 0); read(r.LogPath()) != "done\n" {
		t.Errorf("log = %q", read(r.LogPath()))
	}
}

// refuseOutput keeps a run's log from growing, as a full disk would.
func refuseOutput(t *testing.T, r *Run) (relent func()) {
	guard := guardOf(t, r)
	var before unix.Rlimit
	check(t, unix.Prlimit(guard, unix.RLIMIT_FSIZE, nil, &before))
	check(t, unix.Prlimit(guard, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: before.Max}, nil))
	return func() { check(t, unix.Prlimit(guard, unix.RLIMIT_FSIZE, &before, nil)) }
}

func TestRefusedOutputHoldsItsTaskBackUntilThereIsRoom(t *testing.T) {
	a, b := newAgent(t), newAgent(t)
	r := startCounting(t, a, counter(t, scheduler.Live))
	relent := refuseOutput(t, r)
	awaitProgress(t, r)

	_, err := r.Save(bounded(t), scheduler.GenerationID{RunID: r.ID(), Number: 1}, keeper(t, b, r.ID().Task), true)
	m := new(move).run(t, r, b)
	m.wantFailure(t, b, false)
	for _, err := range []error{err, m.sendErr} {
		if err == nil || !strings.Contains(err.Error(), "cannot be logged") {
			t.Errorf("got %v", err)
		}
	}
	check(t, r.Resume(bounded(t)))

	pid := r.PID()
	letGo(t, r)
	eventually(t, "the task exits", func() bool { return procStatus(pid, "State") == "" })
	_, r = restart(t, a)
	if end, ended := r.End(); ended {
		t.Fatalf("it ended as %+v with a short log", end)
	}
	relent()
	if end := wantEnd(t, r, Exited, 0); end.Exit.Error != "" || read(r.LogPath()) != read(filepath.Join(r.Dir(), "lines")) {
		t.Errorf("it ended as %+v with the log %q", end, read(r.LogPath()))
	}
}
