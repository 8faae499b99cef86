package fleet

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/actors/provider"
	"github.com/drover-sched/drover/emulator/fleet/link"
)

func TestNetwork(t *testing.T) { testNetwork(t, Process) }

func TestDisks(t *testing.T) { testDisks(t, Process) }

func testNetwork(t *testing.T, kind Kind) {
	t.Parallel()
	f := openWith(t, Options{Kind: kind, Parent: t.TempDir(), Needs: Needs{Network: true}})
	host, err := f.Run("server", []string{"probe"})
	f.must(err)
	server, a := f.probe(host), f.probe(f.create("p-1", "probe"))
	f.vms = f.Pool(provider.Scope{Cluster: "c", Pool: "q"})
	b := f.probe(f.create("q-1", "probe"))
	ask[string](a, "Connect", b.ip)

	// One way. A sender's frames stay in order, so what its next peer has heard was switched later.
	heal, err := f.Cut(InPool("p"), Named("server"))
	f.must(err)
	a.say(server, "lost")
	a.tell(b, "aside")
	server.tell(a, "back")
	heal()
	a.tell(server, "healed")
	if server.heard("lost") {
		t.Error("a datagram crossed a cut")
	}

	// An open stream stalls, and goes on after the heal.
	_, err = f.Partition(Named("q-1"), Not(Named("q-1")))
	f.must(err)
	echo := a.Go("Probe.Echo", int64(1), new(time.Duration), nil)
	b.say(server, "lost")
	select {
	case <-echo.Done:
		t.Fatalf("a stream crossed a partition, or broke: %v", echo.Error)
	case <-time.After(300 * time.Millisecond):
	}
	f.Heal()
	f.must((<-echo.Done).Error)
	if server.heard("lost") {
		t.Error("a datagram left a partition")
	}

	for _, c := range []struct {
		shape link.Shape
		bytes int64
		least time.Duration
	}{{link.Shape{RTT: 200 * time.Millisecond}, 1, 200 * time.Millisecond}, {link.Shape{BytesPerSecond: 4e6}, 2e6, 500 * time.Millisecond}} {
		_, err := f.Shape(InPool("p"), InPool("q"), c.shape)
		f.must(err)
		if took := ask[time.Duration](a, "Echo", c.bytes); took < c.least {
			t.Errorf("%d bytes crossed %+v in %s", c.bytes, c.shape, took)
		}
	}

	_, err = f.Shape(InPool("p"), InPool("q"), link.Shape{Loss: 0.5})
	f.must(err)
	for i := range 100 {
		a.say(b, fmt.Sprint(i))
	}
	a.tell(b, "the end")
	arrived := 0
	for i := range 100 {
		if b.heard(fmt.Sprint(i)) {
			arrived++
		}
	}
	if arrived < 20 || arrived > 80 { // six standard deviations
		t.Errorf("%d of 100 datagrams crossed a link that loses half", arrived)
	}
	f.Heal()

	f.must(b.Restart(Reboot{NewAddress: true}))
	moved := f.probe(b.Machine)
	a.say(b, "lost")
	a.tell(moved, "found")
	if moved.ip == b.ip || moved.heard("lost") {
		t.Errorf("the node at %s still has the address %s", moved.ip, b.ip)
	}
}

func testDisks(t *testing.T, kind Kind) {
	t.Parallel()
	f := openWith(t, Options{Kind: kind, Parent: t.TempDir(), Needs: Needs{Network: true, Disks: true}})
	p := f.probe(f.create("p-1", "probe"))
	const older, newest = "store/7/9-2.gen", "store/7/10-1.gen"
	ask[string](p, "Write", [2]string{newest, "abc"})
	ask[string](p, "Write", [2]string{older, "abc"})

	f.must(p.FillDisk())
	onHost, onNodes := f.Shared()
	ask[string](p, "Write", [2]string{onNodes + "/note", "x"})
	if _, err := os.Stat(onHost + "/note"); err != nil {
		t.Errorf("the shared directory is not: %v", err)
	}
	if err := p.Call("Probe.Write", [2]string{"more", "x"}, nil); err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("a write to a full disk: %v", err)
	}
	f.must(p.FreeDisk())
	ask[string](p, "Write", [2]string{"more", "x"})

	if err := p.DamageCheckpoint(8); !errors.Is(err, ErrNoTarget) {
		t.Errorf("damaging what is not there: %v", err)
	}
	f.must(p.DamageCheckpoint(7))
	if got := ask[string](p, "Read", older) + ask[string](p, "Read", newest); got != "abca\x9dc" {
		t.Errorf("the generations hold %q", got)
	}

	f.must(p.GiveNotice())
	ask[string](p, "Notice", "")

	f.must(p.Restart(Reboot{}))
	if got := ask[string](f.probe(p.Machine), "Read", "more"); got != "x" {
		t.Errorf("a file holds %q after a restart", got)
	}
	f.must(p.Restart(Reboot{WipeDisk: true}))
	p = f.probe(p.Machine)
	if p.Call("Probe.Read", "more", nil) == nil {
		t.Error("a file outlived its disk")
	}
	ask[string](p, "Read", keyName)
}

func TestFaultsThatTheFleetWasNotOpenedFor(t *testing.T) {
	f := openTest(t, Process, t.TempDir())
	m := f.create("p-1", "agent")
	_, partition := f.Partition(Named("p-1"), Not(Named("p-1")))
	if partition == nil || m.FillDisk() == nil || m.Restart(Reboot{NewAddress: true}) == nil {
		t.Error("a fault that cannot take effect was accepted")
	}
}
