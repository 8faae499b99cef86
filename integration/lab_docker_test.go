//go:build linux && docker

package integration

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/drover-sched/drover/actors/api"
)

// lab is container hosts with one ordinary user, whose home directory they share.
type lab struct {
	t     *testing.T
	name  string
	hosts map[string]*terminal
}

const labUser = "1000:1000"

func (l *lab) docker(args ...string) {
	l.t.Helper()
	execute(l.t, exec.Command("docker", args...)).succeeded(l.t)
}

// make runs a docker command now, and another when the test ends.
func (l *lab) make(create, remove string) {
	l.t.Helper()
	l.t.Cleanup(func() { _ = exec.Command("docker", strings.Fields(remove)...).Run() })
	l.docker(strings.Fields(create)...)
}

func newLab(t *testing.T, hosts ...string) *lab {
	l := &lab{t: t, name: "drover-lab-" + strings.ToLower(rand.Text()), hosts: map[string]*terminal{}}
	l.make("import "+labImage(t)+" "+l.name, "rmi "+l.name)
	l.make("network create --internal "+l.name, "network rm "+l.name)
	l.make("volume create "+l.name, "volume rm "+l.name)
	for _, host := range hosts {
		l.make(fmt.Sprintf("run --detach --name %[1]s-%[2]s --hostname %[2]s --network %[1]s --volume %[1]s:/home/user "+
			"--user %[3]s --cap-drop ALL --env HOME=/home/user --workdir /home/user %[1]s sleep 600", l.name, host, labUser), "rm --force "+l.name+"-"+host)
		l.hosts[host] = &terminal{shell: func(script string) *exec.Cmd {
			return exec.Command("docker", "exec", l.name+"-"+host, "sh", "-c", script)
		}}
	}
	return l
}

// labImage packs drover, the examples, and this host's shell and gmp-ecm with their libraries.
func labImage(t *testing.T) string {
	dir := t.TempDir()
	examples, err := filepath.Abs("../examples")
	must(t, err)
	pack := exec.Command("sh", "-ec", `
		mkdir -p root/bin root/home/user root/var/tmp; cd root; chmod 1777 var/tmp
		for name in sh nohup cat cp ls rm sleep ecm; do
			program=$(command -v $name) || { echo "$name is missing; ecm is in the package gmp-ecm" >&2; exit 1; }
			cp -L $program bin/
			cp -L --parents $(ldd $program | grep -o '/[^ ]*') .
		done
		cp "$1" bin/drover; cp -r "$2" home/user/
		tar -cf ../root.tar --owner=1000 --group=1000 --mode=a+rX .`, "sh", binary, examples)
	pack.Dir = dir
	execute(t, pack).succeeded(t)
	return filepath.Join(dir, "root.tar")
}

func (l *lab) command(host, line string) *exec.Cmd { return l.hosts[host].command(line) }

func TestTheLabGuideWorksOnThreeHostsWithoutRoot(t *testing.T) {
	t.Parallel()
	l := newLab(t, "lab1", "lab2", "lab3")
	unmoved := make(chan []byte, 1)
	plain := l.command("lab3", "ecm -sigma 0:9 11e6 1e9 < examples/jobs/ecm/number")
	go func() {
		output, _ := plain.Output() // its status says that it has found a factor
		unmoved <- output
	}()
	for _, step := range readGuide(t, "docs/lab.md") {
		l.hosts[step.host].follow(t, step)
	}

	run := func(line string) string { return execute(t, l.command("lab1", line)).succeeded(t) }
	if task := decode[api.Task](t, run("drover status 2 --json")); task.Moves != 2 || task.Failures != 0 {
		t.Errorf("status: %+v", task)
	}
	log, factor := run("drover logs 2"), regexp.MustCompile(`Factor found.*`)
	if want := factor.Find(<-unmoved); want == nil || factor.FindString(log) != string(want) {
		t.Errorf("an unmoved run gives %q, and the moved one:\n%s", want, log)
	}
	// A run that continues a checkpoint names the bound that it had reached.
	if !regexp.MustCompile(`Using B1=\d+-11000000, .*\n(Step .*\n)+\*+ Factor found`).MatchString(log) {
		t.Errorf("the factor does not come from a checkpoint:\n%s", log)
	}
	contains(t, execute(t, l.command("lab2", "drover agent --key drover-server/node.key --dir /var/tmp/drover")).stderr, "another agent")
}
