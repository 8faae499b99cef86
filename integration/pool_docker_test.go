//go:build linux && docker

package integration

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/drover-sched/drover/actors/api"
)

// asContainers makes each VM a container of an empty image, with drover mounted in it.
const asContainers = `
boot() {
	docker run --detach --name "$NAME-$DROVER_VM" --label "$NAME" --network "$NAME" --user "$(id -u)" \
		--volume "$BINARY:$BINARY:ro" --volume "$DROVER_NODE_KEY:/node.key:ro" --volume "$vm:/disk" \
		"$NAME" "$BINARY" "$@" --key /node.key --dir /disk >/dev/null
}
end_vm() { docker rm --force "$NAME-$DROVER_VM" >/dev/null 2>&1; }
`

func askDocker(t *testing.T, args ...string) []string {
	t.Helper()
	return strings.Fields(execute(t, exec.Command("docker", args...)).succeeded(t))
}

// ownNetwork makes a Docker network, and returns its name and this host's address in it.
func ownNetwork(t *testing.T) (name, gateway string) {
	name = "drover-test-" + strings.ToLower(rand.Text()[:12])
	askDocker(t, "network", "create", name)
	t.Cleanup(func() { askDocker(t, "network", "rm", name) })
	return name, askDocker(t, "network", "inspect", "--format", "{{(index .IPAM.Config 0).Gateway}}", name)[0]
}

// newContainerCloud fails its test if a container is left at the end.
func newContainerCloud(t *testing.T) cloud {
	name, gateway := ownNetwork(t)
	c := newCloud(t)
	c.address = gateway
	c.write("cloud/machine.sh", fmt.Sprintf("BINARY='%s' NAME=%s%s", binary, name, asContainers))
	askDocker(t, "import", c.write("empty.tar", string(make([]byte, 1024))), name)
	t.Cleanup(func() {
		c.killAll()
		if left := askDocker(t, "ps", "--all", "--quiet", "--filter", "label="+name); len(left) > 0 {
			t.Errorf("the containers %v have leaked", left)
			askDocker(t, append([]string{"rm", "--force"}, left...)...)
		}
		askDocker(t, "image", "rm", name)
	})
	return c
}

func TestServerKilledAtEachStepLeaksNoContainer(t *testing.T) {
	testKillsDuringALease(t, newContainerCloud)
}

func TestFaultyProvidersLeakNoContainer(t *testing.T) { testFaultyProviders(t, newContainerCloud) }

func TestBurstInTheDockerFleet(t *testing.T) {
	_, gateway := ownNetwork(t)
	c := emptyCluster(t)
	c.write("server.yaml", "pools: [{name: cloud, lease: 5s, "+dear+", provider: {kind: docker}}]")
	c.server = c.addServer("server", "--config", "server.yaml", "--bind", gateway+":0")
	fleet, err := os.ReadDir(c.path("server", "pools", "cloud"))
	must(t, err)
	// A fleet's containers are named after its directory.
	containers := func() int { return len(askDocker(t, "ps", "--all", "--quiet", "--filter", "name="+fleet[0].Name())) }
	t.Cleanup(c.server.stop) // it removes the fleet's network and image
	// A container has drover at another path than this host.
	burst := func() (ids []string) {
		for range 2 {
			ids = append(ids, c.submit("--checkpoint", "live", "--", "/proc/self/exe", "worker", "--state=1048576", "--dirty-rate=65536", "--moves=1"))
		}
		return ids
	}

	ids := burst()
	for _, id := range ids {
		c.awaitState(id, "running")
	}
	if count := containers(); count != 2 {
		t.Fatalf("%d containers run the burst", count)
	}
	c.addAgent("home", "--cores", "2", "--bind", gateway+":0")
	for _, id := range ids {
		c.await(id, "has ended at home", func(task api.Task) bool { return task.State == "succeeded" && task.Node == "home" && task.Moves == 1 })
	}
	eventually(t, "the containers are gone", func() bool { return containers() == 0 && c.leased() == 0 })

	c.run("drain", "home")
	for _, id := range burst() {
		c.awaitState(id, "running")
	}
	c.server.kill()
	eventually(t, "the containers have gone with their server", func() bool { return containers() == 0 })
	c.server.start()
	eventually(t, "the lost VMs are replaced", func() bool { return c.node("cloud-6").State == "ready" && c.leased() == 2 })
}
