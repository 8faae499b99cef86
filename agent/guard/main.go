package guard

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	command    = "guard"
	listenerFD = 3

	// unclaimedLeases is how many leases a task outlives its agent by.
	unclaimedLeases = 10
	// assumedLease stands in for the length of a lease that was never granted.
	assumedLease = time.Minute

	never = time.Duration(math.MaxInt64)
)

// Any executable that holds this package can serve as its own guard. Taking over
// here spares each guard the start-up time and memory of the remaining packages.
func init() {
	if len(os.Args) > 1 && os.Args[1] == command {
		go func() { os.Exit(Main(os.Args[2:])) }() // off the thread that init is locked to
		select {}
	}
}

// Main is the command "drover guard", and returns its exit status.
func Main(args []string) int {
	inherited := os.NewFile(listenerFD, "listener")
	listener, err := net.FileListener(inherited)
	if err != nil || len(args) > 0 {
		fmt.Fprintln(os.Stderr, "drover: a guard is started by `drover agent`, not by hand")
		return 2
	}
	if err := errors.Join(inherited.Close(), serve(listener)); err != nil {
		fmt.Fprintln(os.Stderr, "drover: guard:", err)
		return 1
	}
	return 0
}

// guard is the state of a guard process. Only the loop in serve touches it.
type guard struct {
	lease Lease
	task  *tenant
	// agent is nil while none is attached, which has been so since leftAt.
	agent  *gob.Encoder
	leftAt time.Duration
}

// serve returns when the guard has neither a task nor an agent.
func serve(listener net.Listener) error {
	if err := becomeGuard(); err != nil {
		return err
	}
	if err := withholdDescriptors(); err != nil {
		return err
	}
	alarm, err := newAlarm()
	if err != nil {
		return err
	}
	// These are caught rather than ignored, since tasks would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
	childEnded := make(chan os.Signal, 1)
	signal.Notify(childEnded, syscall.SIGCHLD)

	var g guard
	events := make(chan func())
	go g.listen(listener, events)
	for {
		select {
		case event := <-events:
			g.advance() // an exit or a lapse that came first must count first
			event()
		case <-childEnded:
		case <-g.outputChanged():
		case <-alarm.rings:
		}
		g.advance()
		if g.task == nil && g.agent == nil && g.leftAt != 0 {
			return nil
		}
		if err := alarm.set(g.nextDeadline()); err != nil {
			return err
		}
	}
}

func (g *guard) outputChanged() <-chan struct{} {
	if g.task == nil || g.task.output == nil {
		return nil
	}
	return g.task.output.changed
}

// listen serves one agent at a time, so that all that a dead agent had asked for
// is done before its successor is greeted.
func (g *guard) listen(listener net.Listener, events chan<- func()) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		events <- func() {
			g.agent = gob.NewEncoder(conn)
			g.tell(status{})
		}
		for requests := gob.NewDecoder(conn); ; {
			var req request
			if requests.Decode(&req) != nil {
				break
			}
			events <- func() { g.handle(req) }
		}
		events <- func() {
			_ = conn.Close()
			g.agent, g.leftAt = nil, Now()
			if g.task != nil && g.task.suspended {
				g.task.release()
			}
		}
	}
}

func (g *guard) handle(req request) {
	if req.Lease != (Lease{}) {
		g.lease = req.Lease
	}
	if req.Verb != verbRenew {
		g.tell(status{Answer: true, NoLease: !g.obey(req)})
	}
}

// obey returns false if the request needs a lease and there is none.
func (g *guard) obey(req request) bool {
	if req.Verb == verbStart {
		if !g.mayRun(req.Task) {
			return false
		}
		g.task = launch(*req.Task)
		return true
	}
	t := g.task
	if t == nil || t.Home != req.Home {
		return true
	}
	switch req.Verb {
	case verbConfirm:
		t.Tentative = false
	case verbThaw:
		if !g.mayRun(&t.Task) {
			return false
		}
		t.thaw()
	case verbHold:
		t.held = true
	case verbSuspend:
		t.suspend()
	case verbRelease:
		t.release()
	case verbPause:
		t.stop(Paused)
	case verbStop:
		t.dismissed = true
		t.stop(Stopped)
		t.release()
		if g.mayRun(&t.Task) {
			t.thaw()
		}
	case verbKill:
		t.dismissed = true
		t.kill(Stopped)
	}
	return true
}

func (g *guard) mayRun(task *Task) bool { return task.Unleased || g.lease.Valid() }

// advance does whatever is due.
func (g *guard) advance() {
	t := g.task
	if t == nil {
		return
	}
	t.runClock()
	if t.reap() {
		if t.drain() {
			end := t.finish()
			g.tell(status{End: &end})
			g.task = nil
		}
		return
	}
	if Now() >= g.abandonAt() {
		t.end.Error = "its agent was gone for too long"
		t.kill(Lost)
	}
	switch {
	case Now() < g.freezeAt():
	case t.Tentative: // nobody could thaw it
		t.end.Error = ErrNoLease.Error()
		t.kill(Lost)
	default:
		t.freeze()
		g.tell(status{})
	}
	t.enforceLimits()
}

func (g *guard) nextDeadline() time.Duration {
	if g.task == nil {
		return never
	}
	return min(g.abandonAt(), g.freezeAt(), g.task.nextDeadline())
}

func (g *guard) abandonAt() time.Duration {
	switch {
	case g.agent != nil || g.task.killing:
		return never
	case g.task.Tentative:
		return g.leftAt
	}
	return g.leftAt + unclaimedLeases*cmp.Or(g.lease.Length, assumedLease)
}

func (g *guard) freezeAt() time.Duration {
	if t := g.task; t.Unleased || t.frozen || t.killing {
		return never
	}
	return g.lease.Deadline
}

// tell completes a status and sends it. If the agent has gone, listen finds out.
func (g *guard) tell(s status) {
	if g.agent == nil {
		return
	}
	s.Version = version
	if t := g.task; t != nil {
		s.Home, s.PID, s.Tentative = t.Home, t.pid, t.Tentative
		s.Frozen, s.Held, s.Pausing = t.frozen, t.held, t.end.Cause == Paused
		s.Output = t.output.tally()
	}
	_ = g.agent.Encode(s)
}
