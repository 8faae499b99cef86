//go:build linux && packages

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const module = "github.com/drover-sched/drover"

// tool runs a program that must succeed in dir, and returns its output. Leading words with = are variables.
func tool(t *testing.T, dir string, words ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "env", words...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput() // a first build may take longer than execute waits
	if err != nil {
		t.Fatalf("%v: %v\n%s", words, err, output)
	}
	return string(output)
}

// emulates requires that an installed drover runs a scenario with a move, far from any checkout.
func emulates(t *testing.T, drover string) {
	t.Helper()
	c := emptyCluster(t)
	cmd := c.command("emulate", "--json", c.write("lab.yaml", oneMoveHome))
	cmd.Path = drover
	summary := decode[struct{ Completed, Violations int }](t, execute(t, cmd).succeeded(t))
	if summary.Completed != 2 || summary.Violations != 0 {
		t.Errorf("the run gives %+v", summary)
	}
	contains(t, c.read("drover-run", "report.html"), "drover.schedule =")
}

func TestDebianPackageAndArchive(t *testing.T) {
	t.Parallel()
	dist, target := t.TempDir(), "linux-"+runtime.GOARCH
	tool(t, "..", "DIST="+dist, "VERSION=v1.2.3-rc1", "packaging/dist.sh", target)
	tool(t, dist, "sha256sum", "--check", "SHA256SUMS")

	deb := "drover_1.2.3~rc1_" + runtime.GOARCH + ".deb"
	contains(t, tool(t, dist, "dpkg-deb", "--field", deb), "Package: drover\n", "Version: 1.2.3~rc1\n", "Architecture: "+runtime.GOARCH)
	contains(t, tool(t, dist, "dpkg-deb", "--contents", deb), "root/root", "systemd/system/drover-server.service", "systemd/system/drover-agent.service",
		"bash-completion/completions/drover", "vendor-completions/_drover", "drover.fish", "doc/drover/docs/formats.md")
	tool(t, dist, "dpkg-deb", "--extract", deb, "root")
	emulates(t, filepath.Join(dist, "root/usr/bin/drover"))

	name := "drover-1.2.3-rc1-" + target
	tool(t, dist, "tar", "xf", name+".tar.gz")
	contains(t, tool(t, dist, "./"+name+"/drover", "version"), "drover 1.2.3-rc1 ")
}

// clone returns a copy of the checkout's latest commit.
func clone(t *testing.T) string {
	root, err := filepath.Abs("..")
	must(t, err)
	dir := filepath.Join(t.TempDir(), "drover")
	tool(t, root, "git", "clone", "--quiet", "file://"+root, dir)
	return dir
}

func TestInstallFromAClone(t *testing.T) {
	t.Parallel()
	source, bin := clone(t), t.TempDir()
	tool(t, source, "GOBIN="+bin, "CGO_ENABLED=0", "go", "install", "-trimpath", "./cmd/drover")
	must(t, os.RemoveAll(source))
	emulates(t, filepath.Join(bin, "drover"))
}

// buildAsModule builds the program in dir as a module of its own, which requires the drover in source.
func buildAsModule(t *testing.T, dir, source, program string) {
	tool(t, dir, "go", "mod", "init", "example.org/mine")
	tool(t, dir, "go", "mod", "edit", "-require="+module+"@v0.0.0", "-replace="+module+"="+source)
	tool(t, dir, "cp", filepath.Join(source, "go.sum"), ".")
	tool(t, dir, "CGO_ENABLED=0", "go", "build", "-trimpath", "-mod=mod", "-o", program, ".")
}

func TestPolicyInAnotherModule(t *testing.T) {
	t.Parallel()
	source, dir := clone(t), t.TempDir()
	tool(t, dir, "cp", filepath.Join(source, "examples", "policy", "main.go"), ".")
	buildAsModule(t, dir, source, "drover")
	must(t, os.WriteFile(filepath.Join(dir, "two.yaml"), []byte(`
private: 1
public: 0
workload: {tasks: [{runtime: 100s}, {runtime: 10s, estimate: 10s}]}
`), 0o644))
	for policy, want := range map[string]float64{"shortest": 10, "shortest:unknown=5s": 100} {
		got := decode[map[string]any](t, tool(t, dir, filepath.Join(dir, "drover"), "simulate", "two.yaml", "--policy", policy, "--json"))
		if got["max_wait_s"] != want {
			t.Errorf("under %s the longest wait is %v s, want %g", policy, got["max_wait_s"], want)
		}
	}
}

func TestWorkerInAnotherModule(t *testing.T) {
	t.Parallel()
	source, c := clone(t), newCluster(t)
	dir := filepath.Dir(c.write("mine/main.go", `package main

import (
	"fmt"
	"log"
	"time"

	"`+module+`/checkpoint"
)

func main() {
	w, err := checkpoint.Open(4096)
	if err != nil {
		log.Fatal(err)
	}
	if !w.Resumed() {
		copy(w.Bytes(), "carried")
		fmt.Println("started")
	}
	for !w.Resumed() {
		time.Sleep(time.Millisecond)
		w.Safepoint()
	}
	fmt.Printf("%s\n", w.Bytes()[:7])
}
`))
	buildAsModule(t, dir, source, "worker")
	for line := range strings.Lines(tool(t, dir, "go", "version", "-m", "worker")) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "dep" && fields[1] != module && fields[1] != "golang.org/x/sys" {
			t.Errorf("the library brings in %s", fields[1])
		}
	}

	c.addAgent("a")
	id := c.submit("--checkpoint", "live", "--", filepath.Join(dir, "worker"))
	c.awaitOutput("started", "logs", id)
	c.addAgent("b")
	c.run("move", id, "--to", "b")
	c.run("wait", id)
	contains(t, c.run("logs", id), "started\ncarried\n")
}
