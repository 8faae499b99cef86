//go:build linux && docker

package integration

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"
)

func labelOf(home string) string { return "--filter=label=drover.fleet=" + home }

// requireGoneFromDocker looks for what is left of the fleet that lived at home.
func requireGoneFromDocker(t *testing.T, home string) {
	t.Helper()
	for _, list := range [][]string{{"ps", "-a"}, {"network", "ls"}, {"volume", "ls"}, {"images", "-a"}} {
		if left := askDocker(t, append(list, "-q", labelOf(home))...); len(left) > 0 {
			t.Errorf("docker %s still lists %v", list[0], left)
		}
	}
}

// startInContainers returns an endless run whose nodes are up, and its fleet's directory.
func (d *desk) startInContainers() (run *background, home string) {
	others := d.fleets()
	run = d.start("emulate", d.write("endless.yaml", endless), "--fleet=docker")
	eventually(d.t, "two containers run workers", func() bool {
		homes := slices.DeleteFunc(d.fleets(), func(home string) bool { return slices.Contains(others, home) })
		if len(homes) == 0 {
			return false
		}
		home = homes[0]
		return d.workersInContainers(home) == 2
	})
	return run, home
}

func (d *desk) workersInContainers(home string) (busy int) {
	for _, id := range askDocker(d.t, "ps", "-q", labelOf(home)) {
		if slices.Contains(askDocker(d.t, "top", id), "worker") {
			busy++
		}
	}
	return busy
}

// The desk is no checkout, so this is also how an installed drover fares.
func TestTheDockerFleetRemovesWhatAKilledRunLeftAndSparesALiveOne(t *testing.T) {
	d := newDesk(t)
	live, liveHome := d.startInContainers()
	killed, killedHome := d.startInContainers()
	must(t, killed.Process.Kill())
	killed.end()
	eventually(t, "its containers are gone", func() bool { return len(askDocker(t, "ps", "-aq", labelOf(killedHome))) == 0 })

	// Containers share one weight on a busy host, so their moves get more time.
	requireBuiltinResult(t, d.try(append(shortBuiltin, "--fleet=docker", "--public=4", "--speedup=400")...))
	requireGoneFromDocker(t, killedHome)
	if busy := d.workersInContainers(liveHome); busy != 2 {
		t.Errorf("%d of the live run's workers are left", busy)
	}

	if r := live.interrupt(); !strings.HasSuffix(r.stderr, "drover: interrupted\n") {
		t.Errorf("%+v", r)
	}
	requireGoneFromDocker(t, liveHome)
	d.requireClean()
}

func TestTheGuidesOwnImageNeedsNoShellAndNoRoot(t *testing.T) {
	t.Parallel()
	d := newCheckout(t)
	steps, _ := partGuide(t, "docs/test-migration.md", imageSection)
	// The image gets a name of its own, so as to replace none of the reader's.
	image := "drover-test-" + strings.ToLower(rand.Text()[:12])
	rename := strings.NewReplacer("-t collatz", "--no-cache -t "+image, "image: collatz", "image: "+image).Replace
	for i := range steps {
		steps[i].command = rename(steps[i].command)
		for j, line := range steps[i].shown {
			steps[i].shown[j] = rename(line)
		}
	}
	const scenario = "examples/scenarios/own-image.yaml"
	d.try("emulate", d.write(scenario, rename(d.wrote(scenario))), "--out=refused").refused(t, 1, image, "build or pull it")

	t.Cleanup(func() { askDocker(t, "rmi", image) })
	d.follow(steps)
	d.requireSameOutputAfter(2)
	d.requireClean()
}
