package scheduler_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

func (s *script) say(format string, args ...any) { s.run(strings.Fields(fmt.Sprintf(format, args...))) }

func TestVMsThatNeverJoinAreGivenUpAndBilled(t *testing.T) {
	s := newScript(t)
	s.say("pool cloud max=50 price=60 timeout=60s")
	for range 50 {
		s.say("submit")
	}
	for i := 6; i <= 50; i++ {
		s.say("node cloud-%d pool=cloud %d.1:running", i, i)
	}
	s.say("at 30s")
	s.say("restart")
	s.say("at 60s")
	pool := s.core.State().Pool("cloud")
	if dismissed := strings.Count(s.out.String(), "vm-dismissed"); dismissed != 5 || pool.Leased != 50 {
		t.Fatalf("%d VMs were given up at the deadline, and %d are leased", dismissed, pool.Leased)
	}
	for i := 1; i <= 5; i++ {
		s.say("vm-gone cloud-%d", i)
	}
	if spent := pool.Spent(s.now); pool.Leased != 45 || math.Abs(spent-50) > 1e-9 {
		t.Errorf("%d VMs are left, and a minute of 50 cost %g", pool.Leased, spent)
	}
}

func TestFailuresBackOffFurtherEachTime(t *testing.T) {
	s := newScript(t)
	s.say("pool cloud max=1")
	s.say("submit")
	pool := s.core.State().Pool("cloud")
	for i := range 6 {
		s.say("vm-failed cloud-%d", i+1)
		s.say("vm-gone cloud-%d", i+1)
		retry := time.Duration(s.now) + time.Second<<i
		if s.say("at %s", retry-time.Millisecond); pool.Leased != 0 {
			t.Fatalf("try %d came early", i+2)
		}
		if why := s.core.State().Why(s.core.State().Task(1), s.now); !strings.Contains(why, "since no capacity") {
			t.Fatal(why)
		}
		if s.say("at %s", retry); pool.Leased != 1 {
			t.Fatalf("try %d came late", i+2)
		}
	}
}

func TestSpendingIncludesTheEgressOfMoves(t *testing.T) {
	s := newScript(t)
	spec := poolSpec("cloud", options{"max": "1", "price": "0"})
	spec.Price.PerEgressGB = 0.5
	s.step(&scheduler.DefinePool{PoolSpec: spec})
	for _, line := range []string{"pool private", "submit mode=live", "node cloud-1 pool=cloud 1.1:running", "node a", "node a 1.2:running"} {
		s.say("%s", line)
	}
	source := *s.reports["cloud-1"]
	source.Runs = []scheduler.RunReport{{RunID: scheduler.RunID{Task: 1, Epoch: 1}, State: scheduler.RunReleased, Figures: &scheduler.MoveFigures{SentBytes: 6e9}}}
	s.step(&scheduler.Heard{Report: &source})
	if spent := s.core.State().Pool("cloud").Spent(s.now); spent != 3 {
		t.Errorf("6 GB cost %g", spent)
	}
}
