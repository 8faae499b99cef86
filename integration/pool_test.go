//go:build linux

package integration

import (
	"fmt"
	"testing"

	"github.com/drover-sched/drover/actors/api"
)

// A price of 1 a second.
const dear = "price: {per_hour: 3600}"

func TestBurstRentsMovesHomeAndReleases(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.serve("name: cloud, labels: {zone: west}, gpus: 1, price: {per_hour: 3600, per_egress_gb: 1}")
	c.addAgent("home")
	first := c.wanderer("first")
	c.awaitWandererOn(first, "home")
	second := c.wanderer("second")
	c.awaitWandererOn(second, "cloud-1")
	if vm := c.node("cloud-1"); vm.Labels["zone"] != "west" || vm.Capacity.GPUs != 1 {
		t.Errorf("the VM is not as its pool says: %+v", vm)
	}

	c.wantTrail(first, "first", "home")
	c.awaitWandererOn(second, "home")
	c.awaitVMs()
	// Under fcfs the task would still be paying rent, so the saving grows while it runs.
	eventually(t, "the move has paid", func() bool { return c.spending().Saved > 1 })
	c.wantTrail(second, "second", "cloud-1 home")
	if s := c.spending(); s.Spent <= 0 || s.Moves != 1 || s.Saved <= 0 {
		t.Errorf("got %+v", s)
	}
	contains(t, c.run("spending"), "cloud", "3600", "with 1 move", "is saved against fcfs")
}

func TestWarmSpareTakesATaskAndIsReplaced(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.serve("name: cloud, spares: 1, max: 2")
	eventually(t, "the spare is ready", func() bool { return c.node("cloud-1").State == "ready" })
	id := c.wanderer("gate")
	c.awaitWandererOn(id, "cloud-1")
	c.awaitVMs("cloud-1", "cloud-2")
	c.wantTrail(id, "gate", "cloud-1")
	eventually(t, "one spare is left", func() bool { return len(c.vms()) == 1 && c.leased() == 1 })
	if asked := c.asked(); len(asked) != 2 {
		t.Errorf("asked for %v", asked)
	}
}

func TestSpendingCapParksTasksUntilItIsRaised(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	const pool = "name: cloud, " + dear + ", spending_cap: "
	restartWithCap := func(limit string) {
		c.server.stop()
		c.configure(pool + limit)
		c.server.start()
	}
	c.serve(pool + "10")
	c.addAgent("home")
	c.awaitWandererOn(c.wanderer("never"), "home")
	id := c.wanderer("gate")
	c.awaitOutput("would pass its spending cap of 10", "why", id)

	restartWithCap("10000")
	c.awaitWandererOn(id, "cloud-1")
	// Tasks are sent away two minutes before the cap.
	limit := c.spending().Spent + 119
	restartWithCap(fmt.Sprint(limit))
	c.awaitState(id, "parked")
	c.awaitVMs()
	if spent := c.spending().Spent; spent > limit {
		t.Errorf("spent %g of %g", spent, limit)
	}

	restartWithCap("10000")
	c.awaitWandererOn(id, "cloud-2")
	c.wantTrail(id, "gate", "cloud-1 cloud-2")
}

func TestSetupMustSucceedBeforeAVMTakesTasks(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.write("setup.sh", `cd "$(dirname "$0")"; [ -e mended ] || { echo no such package >&2; exit 3; }; echo installed >software`)
	c.serve("name: cloud, setup: sh " + c.path("setup.sh"))
	id := c.shell("cat '" + c.path("software") + "'")
	c.awaitOutput(`the set-up command failed (exit status 3, last saying "no such package")`, "why", id)
	c.write("mended", "")
	c.run("wait", id)
	contains(t, c.run("logs", id), "installed")
	c.awaitVMs()
}

func TestSpotNoticeCheckpointsWhereNoDestinationIsReady(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.serve("name: spot, notice: rm " + c.path("notice"))
	c.addAgent("home")
	c.awaitWandererOn(c.wanderer("never"), "home")
	id := c.wanderer("gate")
	c.awaitWandererOn(id, "spot-1")

	c.hook("before-boot", "until [ -e boot ]; do sleep 0.1; done")
	c.write("notice", "")
	// The VM goes while its successor has yet to boot, so only a checkpoint can save the work.
	c.awaitVMs("spot-2")
	c.write("cloud/boot", "")
	c.awaitWandererOn(id, "spot-2")
	c.wantTrail(id, "gate", "spot-1 spot-2")
}

func TestSpotNoticeOnTheOnlyNodeKeepsItUntilAnotherHasTheWork(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.serve("name: spot, notice: rm " + c.path("notice"))
	id := c.wanderer("gate")
	c.awaitWandererOn(id, "spot-1")
	c.write("notice", "")
	c.awaitWandererOn(id, "spot-2")
	c.awaitVMs("spot-2")
	c.wantTrail(id, "gate", "spot-1 spot-2")
}

func TestVMsShutDownWithoutTheirServers(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.hook("before-boot", "[ $DROVER_POOL != broken ] || until [ -e boot ]; do sleep 0.1; done")
	shutdown := "lease: 1s, shutdown_after: 3s, min: 1, shutdown: echo off >" + c.path("off-")
	c.serve("name: joined, "+shutdown+"joined", "name: broken, setup: 'false', "+shutdown+"broken")
	eventually(t, "one VM has joined and the other is made", func() bool { return c.node("joined-1").State == "ready" && len(c.vms()) == 2 })
	c.server.kill()
	c.write("cloud/boot", "")
	eventually(t, "both VMs are off", func() bool { return c.read("off-joined") != "" && c.read("off-broken") != "" })
}

func TestHoldKeepsTasksWaitingAndParksBeforeRenting(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.configure("name: cloud")
	c.server = c.addServer("server", "--config", "server.yaml", "--hold", "4s")
	c.addAgent("home")
	first := c.wanderer("first")
	c.awaitWandererOn(first, "home")

	// The second waits out its hold, and then takes the room of the first, which
	// still has its own. Only when that is gone too is a VM rented.
	second := c.wanderer("second")
	c.awaitWandererOn(second, "home")
	c.awaitWandererOn(first, "cloud-1")
	if task := c.status(first); task.Parks != 1 {
		t.Errorf("the first task was parked %d times", task.Parks)
	}
	c.wantTrail(first, "first", "home cloud-1")
	c.wantTrail(second, "second", "home")
	c.awaitVMs()
}

func TestPoolWithoutCapacityGivesWayToAnother(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.hook("before-create", `[ $DROVER_POOL != cheap ] || { echo no capacity >&2; exit 1; }`)
	c.serve("name: cheap, price: {per_hour: 1, minimum: 1h}", "name: dear, "+dear)
	id := c.shell("true")
	c.run("wait", id)
	if task := c.status(id); task.Node != "dear-1" || task.Failures != 0 {
		t.Errorf("got %+v", task)
	}
	c.awaitVMs()
	for _, pool := range c.spending().Pools {
		if pool.ID == "cheap" && pool.Spent != 0 {
			t.Errorf("VMs that were never made cost %g", pool.Spent)
		}
	}
	contains(t, c.run("spending"), "cheap", "no capacity")
}

func TestFaultyProvidersLeakNothing(t *testing.T) {
	t.Parallel()
	testFaultyProviders(t, newCloud)
}

func testFaultyProviders(t *testing.T, open func(*testing.T) cloud) {
	const twice = "! mkdir once 2>/dev/null && ! mkdir twice 2>/dev/null || exit 1"
	for name, fault := range map[string]struct{ step, script, failure string }{
		"fails after making the VM": {"before-boot", "echo quota >&2; exit 1", "quota"},
		"hangs":                     {"before-boot", "sleep 1000", "did not join"},
		"VM never joins":            {"before-boot", "exit 0", "did not join"},
		"destroy fails twice":       {"before-destroy", twice, ""},
		"destroy hangs once":        {"before-destroy", "! mkdir once 2>/dev/null || sleep 1000", ""},
		"list fails":                {"before-list", "echo bad password >&2; exit 1", "bad password"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := open(t)
			c.timeout = "8s"
			c.hook(fault.step, fault.script)
			c.hook("before-create", `[ -z "$(ls "$pool")" ] || echo $DROVER_VM >>over-the-limit`)
			c.serve("name: cloud, max: 1, join_timeout: 6s, spending_cap: 1000, " + dear)
			id := c.quickTask()
			if fault.failure != "" {
				c.awaitOutput(fault.failure, "spending")
				c.unhook(fault.step)
			}
			c.run("wait", id)
			c.awaitVMs()
			if spent := c.spending().Spent; spent <= 0 || spent > 1000 || c.read("cloud", "over-the-limit") != "" {
				t.Errorf("spent %g of 1000, and made %q beyond the limit", spent, c.read("cloud", "over-the-limit"))
			}
		})
	}
}

// quickTask needs no program but drover, which is all that a container has.
func (c cloud) quickTask() string {
	c.t.Helper()
	return c.submit("--", binary, "worker", "--duration=100ms")
}

func TestServerKilledAtEachStepOfALeaseLeaksNothing(t *testing.T) {
	t.Parallel()
	testKillsDuringALease(t, newCloud)
}

func testKillsDuringALease(t *testing.T, open func(*testing.T) cloud) {
	for name, at := range map[string]struct{ step, then string }{
		"create is lost":       {"before-create", "exit 1"},
		"create arrives late":  {"before-create", ":"},
		"VM is made":           {"before-boot", ":"},
		"VM has booted":        {"after-create", ":"},
		"destroy is lost":      {"before-destroy", "exit 1"},
		"destroy arrives late": {"before-destroy", ":"},
		"VM is destroyed":      {"after-destroy", ":"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := open(t)
			c.hook(at.step, "echo yes >reached; until [ -e killed ]; do sleep 0.1; done; "+at.then)
			c.serve("name: cloud, " + dear)
			id := c.quickTask()
			eventually(t, "the step is reached", func() bool { return c.read("cloud", "reached") != "" })
			c.server.kill()
			c.unhook(at.step)
			c.write("cloud/killed", "")
			c.server.start()

			c.await(id, "has succeeded on the first VM", func(task api.Task) bool { return task.State == "succeeded" && task.Node == "cloud-1" })
			c.awaitVMs()
			if c.spending().Spent <= 0 {
				t.Error("the VM is not on the bill")
			}
		})
	}
}

func TestStrayVMsGoAndOtherPeoplesStay(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.write("cloud/vms/another-cluster/cloud/cloud-1/disk", "")
	c.hook("before-list", `! mkdir once 2>/dev/null || mkdir "$pool/cloud-77"`)
	c.hook("after-destroy", "echo $DROVER_VM >>destroyed")
	c.serve("name: cloud")
	eventually(t, "the stray VM is destroyed", func() bool { return c.read("cloud", "destroyed") == "cloud-77\n" })
	if vms := c.vms(); len(vms) != 1 || vms[0] != "cloud-1" {
		t.Errorf("the VMs are %v", vms)
	}
}
