//go:build linux

package agent

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/drover-sched/drover/checkpoint"
	"github.com/drover-sched/drover/scheduler"
)

func TestMain(m *testing.M) {
	roles := map[string]func() error{"count": count, "host": host}
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		if err := roles[os.Args[1]](); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

// count is a live worker. Like the scripts below, it appends 1, 2, 3 and so on to
// the file "lines" and to its log, until the file "go" appears.
func count() error {
	w, err := checkpoint.Open(1 << 20)
	if err != nil {
		return err
	}
	lines, err := os.OpenFile("lines", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	for state := w.Bytes(); ; w.Safepoint() {
		if _, err := os.Stat("go"); err == nil {
			return nil
		}
		n := binary.LittleEndian.Uint64(state) + 1
		binary.LittleEndian.PutUint64(state, n)
		fmt.Fprintln(lines, n)
		fmt.Println(n)
		time.Sleep(time.Millisecond)
	}
}

const (
	countLoop = `until [ -e go ]; do n=$((n+1)); echo $n >>lines; echo $n; sleep 0.005; [ -z "$stop" ] || { echo $n >state; exit 0; }; done`
	// filesCounter writes its checkpoint when it is told to stop, and exits 0.
	filesCounter = `exec 2>/dev/null; trap stop=1 TERM; n=0; [ -z "$DROVER_RESUMED" ] || n=$(cat state); ` + countLoop
)

var modes = []scheduler.Mode{scheduler.Live, scheduler.Files, scheduler.CRIU}

var criuWorks = sync.OnceValue(func() error { return checkCRIU(context.Background()) })

func inMode(mode scheduler.Mode) func(*scheduler.Spec) {
	return func(s *scheduler.Spec) { s.Mode = mode }
}

// counter returns an order for a task that counts in the given mode.
func counter(t testing.TB, mode scheduler.Mode, adjust ...func(*scheduler.Spec)) scheduler.Order {
	order := shell(filesCounter, append(adjust, inMode(mode))...)
	switch mode {
	case scheduler.Live:
		self, err := os.Executable()
		check(t, err)
		order.Spec.Command = []string{self, "count"}
	case scheduler.CRIU:
		order.Spec.Command[2] = "n=0; " + countLoop
	}
	return order
}

// eachMode runs a test in each checkpoint mode, with a function that makes agents.
func eachMode(t *testing.T, test func(t *testing.T, mode scheduler.Mode, newAgent func() *Agent)) {
	for _, mode := range modes {
		t.Run(string(mode), func(t *testing.T) {
			if mode == scheduler.CRIU {
				if err := criuWorks(); err != nil {
					t.Skip(err)
				}
			}
			test(t, mode, func() *Agent {
				a := newAgent(t)
				a.criu = criuWorks
				return a
			})
		})
	}
}

func next(order scheduler.Order) scheduler.Order {
	order.Epoch++
	return order
}

// counted returns how far the task has counted, and fails if it skipped or repeated a number.
func counted(t testing.TB, r *Run) int {
	t.Helper()
	lines := strings.Fields(read(filepath.Join(r.Dir(), "lines")))
	for i, line := range lines {
		if line != strconv.Itoa(i+1) {
			t.Fatalf("line %d is %q", i+1, line)
		}
	}
	return len(lines)
}

func awaitProgress(t testing.TB, r *Run) {
	t.Helper()
	from := counted(t, r)
	eventually(t, "the task counts on", func() bool { return counted(t, r) > from+2 })
}

func startCounting(t testing.TB, a *Agent, order scheduler.Order) *Run {
	t.Helper()
	r := start(t, a, order)
	awaitProgress(t, r)
	return r
}

// finishCounting lets a task count on and succeed.
func finishCounting(t testing.TB, r *Run) {
	t.Helper()
	awaitProgress(t, r)
	letGo(t, r)
	wantEnd(t, r, Exited, 0)
	counted(t, r)
}

func wantPaused(t testing.TB, r *Run) {
	t.Helper()
	if end, ended := r.End(); ended || !r.Paused() {
		t.Fatalf("the run is not paused; its end is %+v", end)
	}
}

// pipeTo returns a Dialer whose connections arrive on conns.
func pipeTo(conns chan<- net.Conn) Dialer {
	return func(context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		conns <- far
		return near, nil
	}
}
