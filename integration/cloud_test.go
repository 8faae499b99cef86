//go:build linux

package integration

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/drover-sched/drover/actors/api"
)

// cloudScript is a provider whose VMs outlive the server. A VM is a folder below its
// tags, with a real agent in it. A test steers a call through a hook: shell text that
// is run at one step.
const cloudScript = `set -eu
cd "$(dirname "$0")"
. ./machine.sh
pool=$PWD/vms/$DROVER_CLUSTER/$DROVER_POOL vm=$PWD/vms/$DROVER_CLUSTER/$DROVER_POOL/${DROVER_VM-}
mkdir -p "$pool"
step() { [ ! -e "hooks/$1" ] || . "./hooks/$1"; }
call=$1
shift
case $call in
create)
	echo "$DROVER_VM" >>asked
	step before-create
	mkdir "$vm" 2>/dev/null || exit 0
	step before-boot
	boot "$@"
	step after-create ;;
destroy)
	step before-destroy
	end_vm
	rm -rf "$vm"
	step after-destroy ;;
list)
	step before-list
	ls "$pool" ;;
esac
`

// asProcesses makes each VM a set of processes that have its folder in their environment.
const asProcesses = `
boot() { TEST_VM=$vm setsid "$BINARY" "$@" --key "$DROVER_NODE_KEY" --dir "$vm" --bind 127.0.0.1:0 >>"$DROVER_VM.log" 2>&1 & }
end_vm() {
	while pids=$(grep -slzxF "TEST_VM=$vm" /proc/[0-9]*/environ | cut -d/ -f3); [ -n "$pids" ]; do kill -9 $pids || :; done
}
`

// cloud is a cluster that rents from cloudScript.
type cloud struct {
	*cluster
	// address is where the server listens, if not on loopback.
	address string
	// timeout ends a call that hangs.
	timeout string
}

// newCloud starts no server yet.
func newCloud(t *testing.T) cloud {
	c := cloud{cluster: emptyCluster(t), timeout: "2m"}
	c.write("cloud/cloud.sh", cloudScript)
	c.write("cloud/machine.sh", fmt.Sprintf("BINARY='%s'%s", binary, asProcesses))
	return c
}

// configure describes the pools, each by the keys of a YAML mapping.
func (c cloud) configure(pools ...string) {
	text := "pools:\n"
	for _, pool := range pools {
		text += "  - {" + pool + `, provider: {kind: command, timeout: ` + c.timeout + `,
      create: 'sh cloud/cloud.sh create "$@"', destroy: sh cloud/cloud.sh destroy, list: sh cloud/cloud.sh list}}` + "\n"
	}
	c.write("server.yaml", text)
}

// serve starts a server with these pools.
func (c cloud) serve(pools ...string) {
	c.t.Helper()
	c.configure(pools...)
	flags := []string{"--config", "server.yaml"}
	if c.address != "" {
		flags = append(flags, "--bind", c.address+":0")
	}
	c.server = c.addServer("server", flags...)
}

func (c cloud) hook(step, script string) { c.write("cloud/hooks/"+step, script+"\n") }

func (c cloud) unhook(step string) { must(c.t, os.Remove(c.path("cloud", "hooks", step))) }

// vms returns the names of the VMs that exist, under whatever tags.
func (c cloud) vms() (names []string) {
	clusters, _ := os.ReadDir(c.path("cloud", "vms"))
	for _, cluster := range clusters {
		pools, _ := os.ReadDir(c.path("cloud", "vms", cluster.Name()))
		for _, pool := range pools {
			vms, _ := os.ReadDir(c.path("cloud", "vms", cluster.Name(), pool.Name()))
			for _, vm := range vms {
				names = append(names, vm.Name())
			}
		}
	}
	return names
}

// asked returns the names that create was called with.
func (c cloud) asked() []string { return strings.Fields(c.read("cloud", "asked")) }

// awaitVMs waits until provider and cluster both have just these VMs.
func (c cloud) awaitVMs(names ...string) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint("the VMs are ", names), func() bool {
		return slices.Equal(c.vms(), names) && c.leased() == len(names)
	})
}

type spending struct {
	Pools []api.Pool
	Spent float64
	Moves int
	Saved float64 `json:"rent_saved"`
}

func (c *cluster) spending() spending {
	c.t.Helper()
	return decode[spending](c.t, c.run("spending", "--json"))
}

func (c *cluster) leased() (vms int) {
	c.t.Helper()
	for _, pool := range c.spending().Pools {
		vms += pool.Leased
	}
	return vms
}

// wanderer submits a movable task that runs until c.write(gate, ""), and then
// prints the nodes that its directory has been on.
func (c *cluster) wanderer(gate string) string {
	c.t.Helper()
	script := fmt.Sprintf(`echo $DROVER_NODE >>trail; echo on $DROVER_NODE; until [ -e '%s' ]; do sleep 0.1; done; echo trail: $(cat trail)`, c.path(gate))
	return c.shell(script, "--checkpoint", "files")
}

func (c *cluster) awaitWandererOn(id, node string) {
	c.t.Helper()
	c.awaitOutput("on "+node+"\n", "logs", id)
}

// wantTrail lets a wanderer end, and requires the nodes that it has been on.
func (c *cluster) wantTrail(id, gate, trail string) {
	c.t.Helper()
	c.write(gate, "")
	c.run("wait", id)
	contains(c.t, c.run("logs", id), "trail: "+trail+"\n")
}
