//go:build linux && docker

package integration

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/drover-sched/drover/actors/api"
)

// guideStep is a command of the lab guide, and the lines that the guide shows of its output.
type guideStep struct {
	host, command string
	shown         []string
}

func readGuide(t *testing.T) (steps []guideStep) {
	guide, err := os.ReadFile("../docs/lab.md")
	must(t, err)
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)\n```").FindAllStringSubmatch(string(guide), -1) {
		for line := range strings.SplitSeq(block[1], "\n") {
			if host, command, prompted := strings.Cut(line, "$ "); prompted {
				steps = append(steps, guideStep{host: host, command: command})
			} else {
				last := &steps[len(steps)-1]
				last.shown = append(last.shown, line)
			}
		}
	}
	return steps
}

// matches reports whether the output has every line that is shown. Spacing is free, and … ends a line early.
func (s guideStep) matches(output string) bool {
	words := func(line string) string { return strings.Join(strings.Fields(line), " ") }
	return !slices.ContainsFunc(s.shown, func(shown string) bool {
		start, open := strings.CutSuffix(words(shown), "…")
		return !slices.ContainsFunc(strings.Split(output, "\n"), func(line string) bool {
			return words(line) == start || open && strings.HasPrefix(words(line), start)
		})
	})
}

// looks are the commands that a reader repeats until they show what the guide does.
var looks = regexp.MustCompile(`^(cat|drover (nodes|status|logs|why))\b`)

// lab is container hosts with one ordinary user, whose home directory they share.
type lab struct {
	t    *testing.T
	name string
	// exports holds what each host's shell has been told to export.
	exports map[string]string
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
	l := &lab{t: t, name: "drover-lab-" + strings.ToLower(rand.Text()), exports: map[string]string{}}
	l.make("import "+labImage(t)+" "+l.name, "rmi "+l.name)
	l.make("network create --internal "+l.name, "network rm "+l.name)
	l.make("volume create "+l.name, "volume rm "+l.name)
	for _, host := range hosts {
		l.make(fmt.Sprintf("run --detach --name %[1]s-%[2]s --hostname %[2]s --network %[1]s --volume %[1]s:/home/user "+
			"--user %[3]s --cap-drop ALL --env HOME=/home/user --workdir /home/user %[1]s sleep 600", l.name, host, labUser), "rm --force "+l.name+"-"+host)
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

func (l *lab) command(host, line string) *exec.Cmd {
	return exec.Command("docker", "exec", l.name+"-"+host, "sh", "-c", l.exports[host]+line)
}

func (l *lab) follow(step guideStep) {
	l.t.Helper()
	if strings.HasPrefix(step.command, "export ") {
		l.exports[step.host] += step.command + "\n"
	}
	var last result
	defer func() { l.t.Logf("%s$ %s\n%s%s", step.host, step.command, last.stdout, last.stderr) }()
	eventually(l.t, fmt.Sprintf("the output has %q", step.shown), func() bool {
		last = execute(l.t, l.command(step.host, step.command))
		good := last.status == 0 && step.matches(last.stdout)
		if !good && !looks.MatchString(step.command) {
			l.t.Fatalf("exit status %d, and the guide shows %q", last.status, step.shown)
		}
		return good
	})
}

func TestTheLabGuideWorksOnThreeHostsWithoutRoot(t *testing.T) {
	t.Parallel()
	l := newLab(t, "lab1", "lab2", "lab3")
	unmoved := make(chan []byte, 1)
	plain := l.command("lab3", "ecm -sigma 0:9 11e6 1e9 < examples/jobs/ecm/number")
	go func() {
		output, _ := plain.Output() // its status says that it has found a factor
		unmoved <- output
	}()
	for _, step := range readGuide(t) {
		l.follow(step)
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
