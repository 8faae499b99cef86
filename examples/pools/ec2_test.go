//go:build linux

package pools

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/actors/provider"
	"github.com/drover-sched/drover/actors/provider/command"
	"github.com/drover-sched/drover/scheduler"
)

// standIn plays the AWS CLI for one instance. It shows that the script's calls fit
// together, and nothing about EC2.
const standIn = `#!/bin/sh
cd "$(dirname "$0")"
case "$2 $*" in
run-instances*'{Key=drover-cluster,Value=lab},{Key=drover-pool,Value=ec2},{Key=Name,Value=ec2-1}'*)
	for word; do case $word in file://*) cp "${word#file://}" instance ;; esac; done ;;
describe-instances*InstanceId*tag:drover-cluster,Values=lab*tag:Name,Values=ec2-1) [ ! -e instance ] || echo i-1 ;;
describe-instances*Tags*tag:drover-cluster,Values=lab*) [ ! -e instance ] || echo ec2-1 ;;
terminate-instances*'--instance-ids i-1') rm instance ;;
*) echo "unexpected call: $*" >&2; exit 1 ;;
esac
`

func TestEC2ScriptAgainstAStandIn(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	must(os.WriteFile(filepath.Join(dir, "aws"), []byte(standIn), 0o755))
	must(os.WriteFile(filepath.Join(dir, "node.key"), []byte("key"), 0o600))
	// The path holds nothing else, so that a real CLI can never be reached.
	for _, tool := range strings.Fields("base64 cat cp cut dirname mktemp rm sh sha256sum sleep") {
		path, err := exec.LookPath(tool)
		must(err)
		must(os.Symlink(path, filepath.Join(dir, tool)))
	}
	t.Setenv("PATH", dir)
	t.Setenv("EC2_TEMPLATE", "template")
	server, err := config.Load("ec2.yaml")
	must(err)
	pool := server.Pools[0]
	pool.Notice = `test -e "${HOME}/notice"`
	ec2, err := command.New(*pool.Provider, provider.Scope{Cluster: "lab", Pool: pool.Name})
	must(err)
	wantListed := func(want ...scheduler.NodeID) {
		t.Helper()
		if got, err := ec2.List(t.Context()); err != nil || !slices.Equal(got, want) {
			t.Fatalf("listed %v, %v", got, err)
		}
	}

	must(ec2.Create(t.Context(), provider.VM{Name: "ec2-1", KeyFile: filepath.Join(dir, "node.key"), AgentArgs: pool.AgentArgs("ec2-1")}))
	wantListed("ec2-1")
	userData, err := os.ReadFile(filepath.Join(dir, "instance"))
	must(err)
	for _, want := range []string{"echo 'a2V5' | base64 -d", "'--name=ec2-1'", "'--notice=" + pool.Notice + "'"} {
		if !strings.Contains(string(userData), want) {
			t.Errorf("%s is missing from:\n%s", want, userData)
		}
	}
	must(ec2.Destroy(t.Context(), "ec2-1"))
	wantListed()
}
