package command

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/actors/provider"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
)

var scope = provider.Scope{Cluster: "c1", Pool: "ec2"}

func open(t *testing.T, spec config.Provider) *Provider {
	t.Helper()
	p, err := New(spec, scope)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func wantListed(t *testing.T, p *Provider, want ...scheduler.NodeID) {
	t.Helper()
	if got, err := p.List(t.Context()); err != nil || !slices.Equal(got, want) {
		t.Fatalf("listed %v, %v; want %v", got, err, want)
	}
}

// lifeCycle repeats each call, as a server does after a crash.
func lifeCycle(t *testing.T, p *Provider, vm provider.VM, whileUp func()) {
	t.Helper()
	for range 2 {
		if err := p.Create(t.Context(), vm); err != nil {
			t.Fatal(err)
		}
	}
	wantListed(t, p, vm.Name)
	whileUp()
	for range 2 {
		if err := p.Destroy(t.Context(), vm.Name); err != nil {
			t.Fatal(err)
		}
	}
	wantListed(t, p)
}

func TestValuesStayText(t *testing.T) {
	t.Chdir(t.TempDir())
	p := open(t, config.Provider{
		Create: `mkdir "$DROVER_VM" && cd "$DROVER_VM" && {
			echo "$DROVER_CLUSTER $DROVER_POOL $DROVER_NODE_KEY $DROVER_CORES $DROVER_MEMORY_BYTES $DROVER_GPUS"
			printf '[%s]' "$@"; sh -c "printf '[%s]' $DROVER_AGENT_ARGS"; } >seen`,
		Destroy: `rm -r "$DROVER_VM"`,
		List:    `ls`,
	})
	vm := provider.VM{
		Name: "ec2-1", KeyFile: "a key", AgentArgs: []string{"agent", "it's $(echo x); \"*\"", ""},
		Host: scheduler.Host{Capacity: scheduler.Resources{Cores: 4, Memory: 1024, GPUs: 2}},
	}
	lifeCycle(t, p, vm, func() {
		want := "c1 ec2 a key 4 1024 2\n" + strings.Repeat(`[agent][it's $(echo x); "*"][]`, 2)
		if got, _ := os.ReadFile("ec2-1/seen"); string(got) != want {
			t.Errorf("the command saw %q, want %q", got, want)
		}
	})
}

func TestFailuresSayWhy(t *testing.T) {
	p := open(t, config.Provider{Create: `printf 'no\ncapacity\n' >&2; exit 3`, Destroy: `exit 4`, List: `echo ec2-1`})
	if err := p.Create(t.Context(), provider.VM{Name: "ec2-2"}); err == nil || err.Error() != "the create command failed: exit status 3: no capacity" {
		t.Errorf("create: %v", err)
	}
	if err := p.Destroy(t.Context(), "ec2-1"); err == nil {
		t.Error("a VM that is still listed counts as destroyed")
	}
	for list, want := range map[string]string{
		`echo ec2-1 None`:            `printed "None"`,
		`echo other-1`:               `printed "other-1"`,
		`yes ec2-1 | head -n 200000`: "more than",
		`echo ec2-1; exit 1`:         "exit status 1",
	} {
		p := open(t, config.Provider{Create: "true", Destroy: "true", List: list})
		if names, err := p.List(t.Context()); names != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, %v; want an error with %q", list, names, err, want)
		}
	}
}

func TestHangTimesOut(t *testing.T) {
	p := open(t, config.Provider{Create: "true", Destroy: "true", List: "sleep 600", Timeout: units.Duration(time.Millisecond)})
	if _, err := p.List(t.Context()); err == nil || !strings.Contains(err.Error(), "no end within 1ms") {
		t.Fatal(err)
	}
}

func TestHangIsKilledWithItsChildren(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := syscall.Mkfifo("held", 0o600); err != nil {
		t.Fatal(err)
	}
	p := open(t, config.Provider{Create: "sleep 3600 >held & wait", Destroy: "true", List: "true"})
	ctx, cancel := context.WithCancel(t.Context())
	failed := make(chan error)
	go func() { failed <- p.Create(ctx, provider.VM{Name: "ec2-1"}) }()
	held, err := os.Open("held") // returns once the child holds the other end
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	if err := <-failed; err == nil {
		t.Error("a call that was killed succeeded")
	}
	if _, err := io.ReadAll(held); err != nil { // returns once the child is dead
		t.Fatal(err)
	}
}

// standIn plays the AWS CLI with one instance, which is the file "boot".
const standIn = `#!/bin/sh
cd "$(dirname "$0")"
case "$*" in
*run-instances*Value=c1*Value=ec2*Value=ec2-1*) for arg; do case $arg in file://*) cp "${arg#file://}" boot; esac; done ;;
*terminate-instances*i-7) rm boot ;;
*describe-instances*InstanceId*Values=c1*Values=ec2*Values=ec2-1) [ ! -e boot ] || echo i-7 ;;
*describe-instances*Tags*Values=c1*Values=ec2*) [ ! -e boot ] || echo ec2-1 ;;
*) echo "unexpected: $*" >&2; exit 1 ;;
esac
`

func TestEC2Example(t *testing.T) {
	bin := t.TempDir()
	for name, text := range map[string]string{"aws": standIn, "sleep": "#!/bin/sh\n", "sha256sum": "#!/bin/sh\ncksum\n", "node.key": "secret"} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("EC2_TEMPLATE", "lab")
	t.Chdir("../../../examples/pools")
	server, err := config.Load("ec2.yaml")
	if err != nil {
		t.Fatal(err)
	}
	vm := provider.VM{Name: "ec2-1", KeyFile: filepath.Join(bin, "node.key"), AgentArgs: []string{"agent", "--label", "a=b c"}}
	lifeCycle(t, open(t, *server.Pools[0].Provider), vm, func() {
		boot, _ := os.ReadFile(filepath.Join(bin, "boot"))
		for _, want := range []string{"'c2VjcmV0'", "drover 'agent' '--label' 'a=b c' --key"} {
			if !strings.Contains(string(boot), want) {
				t.Errorf("the user data lacks %s:\n%s", want, boot)
			}
		}
	})
}
