//go:build linux

package integration

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/drover-sched/drover/actors/api"
)

// cluster is servers and agents of the built binary on loopback. Whatever it has
// started, tasks included, ends with the test; a test that fails prints their logs.
type cluster struct {
	t *testing.T
	// dir holds the daemons' directories, and is where client commands run.
	dir string
	// server is the first server.
	server  *daemon
	daemons []*daemon
	// mark is in the environment of every process that descends from this cluster.
	mark string
}

// newCluster starts a server with these flags.
func newCluster(t *testing.T, serverFlags ...string) *cluster {
	t.Helper()
	c := emptyCluster(t)
	c.server = c.addServer("server", serverFlags...)
	return c
}

// emptyCluster starts nothing.
func emptyCluster(t *testing.T) *cluster {
	c := &cluster{t: t, dir: t.TempDir(), mark: "TEST_CLUSTER=" + rand.Text()}
	t.Cleanup(c.tearDown)
	return c
}

// addServer starts a server in c.path(name), and waits until it is ready.
func (c *cluster) addServer(name string, flags ...string) *daemon {
	c.t.Helper()
	d := c.newDaemon(name, "drover server ready", append([]string{"server"}, flags...))
	d.start()
	return d
}

// addAgent starts an agent in c.path(name), and waits until it has joined. Unless
// the flags say otherwise it has one core and does not offer criu mode.
func (c *cluster) addAgent(name string, flags ...string) *daemon {
	c.t.Helper()
	d := c.newAgent(name, flags...)
	d.start()
	return d
}

// newAgent is addAgent without the start.
func (c *cluster) newAgent(name string, flags ...string) *daemon {
	args := []string{"agent", "--key", c.path("server", "node.key"), "--name", name, "--cores", "1", "--criu=false"}
	return c.newDaemon(name, "joined the pool", append(args, flags...))
}

var serversMade atomic.Int32

func (c *cluster) newDaemon(name, ready string, args []string) *daemon {
	d := &daemon{c: c, name: name, dir: c.path(name), host: "127.0.0.1", ready: ready}
	must(c.t, os.Link(binary, d.program()))
	if args[0] == "server" {
		// It comes back on the same ports, which others could take meanwhile on a shared address.
		n := serversMade.Add(1)
		d.host = fmt.Sprintf("127.%d.%d.%d", 1+os.Getpid()%250, n/250, 1+n%250)
	}
	d.args = slices.Insert(args, 1, "--dir", d.dir, "--bind", d.host+":0")
	c.daemons = append(c.daemons, d)
	return d
}

func (c *cluster) path(parts ...string) string {
	return filepath.Join(append([]string{c.dir}, parts...)...)
}

// write makes an executable file below c.dir, and returns its path.
func (c *cluster) write(name, text string) string {
	c.t.Helper()
	path := c.path(name)
	must(c.t, os.MkdirAll(filepath.Dir(path), 0o755))
	// A child forked meanwhile would hold the file open, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(c.t, os.WriteFile(path, []byte(text), 0o755))
	return path
}

// read returns a file below c.dir, or nothing if it is not there.
func (c *cluster) read(parts ...string) string {
	text, _ := os.ReadFile(c.path(parts...))
	return string(text)
}

// command returns a drover command that has the user's key and is not started.
func (c *cluster) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir = c.dir
	cmd.Env = append(os.Environ(), c.mark, "DROVER_KEY="+c.path("server", "user.key"))
	return cmd
}

// try runs a client command, which may fail.
func (c *cluster) try(args ...string) result {
	c.t.Helper()
	return execute(c.t, c.command(args...))
}

// run runs a client command that must succeed, and returns its output.
func (c *cluster) run(args ...string) string {
	c.t.Helper()
	return c.try(args...).succeeded(c.t)
}

// submit returns the id of a new task or array.
func (c *cluster) submit(args ...string) string {
	c.t.Helper()
	return strings.TrimSpace(c.run(append([]string{"submit"}, args...)...))
}

// shell submits a shell script with these flags.
func (c *cluster) shell(script string, flags ...string) string {
	c.t.Helper()
	return c.submit(slices.Concat(flags, []string{"--", "sh", "-c", script})...)
}

func (c *cluster) status(id string) api.Task {
	c.t.Helper()
	return decode[api.Task](c.t, c.run("status", id, "--json"))
}

// node returns a node's status, which is empty if the cluster has no such node.
func (c *cluster) node(name string) api.Node {
	c.t.Helper()
	for _, node := range decode[[]api.Node](c.t, c.run("nodes", "--json")) {
		if string(node.Name) == name {
			return node
		}
	}
	return api.Node{}
}

// await waits until a task's status is as wanted. It fails at once if the task ends otherwise.
func (c *cluster) await(id, what string, holds func(api.Task) bool) (task api.Task) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint("task ", id, " ", what), func() bool {
		c.t.Helper()
		task = c.status(id)
		if !holds(task) && task.EndedAt != 0 {
			c.t.Fatalf("task %s has ended before it %s: %s, %s\n%s", id, what, task.State, task.Why, c.try("logs", id).stdout)
		}
		return holds(task)
	})
	return task
}

func (c *cluster) awaitState(id, state string) api.Task {
	c.t.Helper()
	return c.await(id, "is "+state, func(task api.Task) bool { return task.State == state })
}

// awaitOutput waits until a client command prints a text, and returns all that it printed.
func (c *cluster) awaitOutput(text string, args ...string) (output string) {
	c.t.Helper()
	defer func() {
		if !strings.Contains(output, text) {
			c.t.Logf("it last printed:\n%s", output)
		}
	}()
	eventually(c.t, fmt.Sprintf("%v prints %q", args, text), func() bool {
		output = c.try(args...).stdout
		return strings.Contains(output, text)
	})
	return output
}

// processes returns the live processes of this cluster that have all these
// NAME=VALUE in their environment, such as DROVER_TASK=7.
func (c *cluster) processes(variables ...string) []int {
	return processesWhere(func(dir string) bool {
		text, _ := os.ReadFile(filepath.Join(dir, "environ"))
		environment := strings.Split(string(text), "\x00")
		lacks := func(variable string) bool { return !slices.Contains(environment, variable) }
		return !lacks(c.mark) && !slices.ContainsFunc(variables, lacks)
	})
}

// killAll kills the processes that c.processes finds.
func (c *cluster) killAll(variables ...string) {
	c.t.Helper()
	killUntilGone(c.t, func() []int { return c.processes(variables...) })
}

func killUntilGone(t *testing.T, find func() []int) {
	t.Helper()
	eventually(t, "the processes are gone", func() bool {
		pids := find()
		// All stop first, or a guard could outlive its task for long enough to record an exit.
		for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			for _, pid := range pids {
				_ = syscall.Kill(pid, signal)
			}
		}
		return len(pids) == 0
	})
}

// processesWhere returns the processes whose folder in /proc passes a test.
func processesWhere(passes func(dir string) bool) (pids []int) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if passes(dir) {
			pid, _ := strconv.Atoi(filepath.Base(dir))
			pids = append(pids, pid)
		}
	}
	return pids
}

func (c *cluster) tearDown() {
	for _, d := range c.daemons {
		if d.cmd != nil {
			d.powerOff()
		}
	}
	c.killAll()
	for _, d := range c.daemons {
		log := d.log()
		if strings.Contains(log, "\ngoroutine ") {
			c.t.Errorf("%s has panicked", d.name)
		}
		if c.t.Failed() {
			c.t.Logf("the log of %s:\n%s", d.name, log[max(0, len(log)-8<<10):])
		}
	}
}

// daemon is a server or an agent, through all of its lives.
type daemon struct {
	c               *cluster
	name, dir, host string
	// args and env may be changed between lives.
	args, env []string
	// user, if set, is the account that it runs under.
	user *syscall.Credential

	ready string // what it prints when it serves
	cmd   *exec.Cmd
	ended chan struct{}
	from  int // where this life's log begins
}

// start starts the daemon, anew or again, and waits until it serves.
func (d *daemon) start() {
	d.c.t.Helper()
	d.launch()
	d.awaitReady()
}

// launch is start without the wait.
func (d *daemon) launch() {
	d.c.t.Helper()
	log, err := os.OpenFile(d.dir+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	must(d.c.t, err)
	defer log.Close()
	cmd, ended := d.c.command(d.args...), make(chan struct{})
	cmd.Path, cmd.Env = d.program(), slices.Concat(cmd.Env, d.env, []string{d.mark()})
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Credential: d.user}
	d.from = len(d.log())
	must(d.c.t, cmd.Start())
	d.cmd, d.ended = cmd, ended
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
}

func (d *daemon) awaitReady() {
	d.c.t.Helper()
	eventually(d.c.t, d.name+" is ready", func() bool {
		if !d.alive() {
			d.c.t.Fatalf("%s has ended: %s", d.name, d.cmd.ProcessState)
		}
		return strings.Contains(d.log()[d.from:], d.ready)
	})
}

// program is the daemon's own link to the binary. It marks its guards, which have no environment.
func (d *daemon) program() string { return d.dir + ".drover" }

func (d *daemon) mark() string { return "TEST_DAEMON=" + d.name }

// log returns what the daemon has printed in all of its lives.
func (d *daemon) log() string {
	text, _ := os.ReadFile(d.dir + ".log")
	return string(bytes.ToValidUTF8(text, nil))
}

func (d *daemon) alive() bool {
	select {
	case <-d.ended:
		return false
	default:
		return true
	}
}

func (d *daemon) signal(signal syscall.Signal) { _ = d.cmd.Process.Signal(signal) }

// wait returns the daemon's exit status.
func (d *daemon) wait() int {
	d.c.t.Helper()
	select {
	case <-d.ended:
	case <-time.After(patience):
		d.c.t.Fatalf("%s does not end", d.name)
	}
	return d.cmd.ProcessState.ExitCode()
}

// stop ends the daemon with TERM, and requires a clean exit.
func (d *daemon) stop() {
	d.c.t.Helper()
	d.signal(syscall.SIGTERM)
	if status := d.wait(); status != 0 {
		d.c.t.Fatalf("%s exits with status %d on TERM", d.name, status)
	}
}

// kill ends the daemon alone with KILL. An agent's tasks run on.
func (d *daemon) kill() {
	d.c.t.Helper()
	d.signal(syscall.SIGKILL)
	d.wait()
}

// powerOff kills the daemon and all that it has started, as the loss of its host would.
func (d *daemon) powerOff() {
	d.c.t.Helper()
	d.kill()
	killUntilGone(d.c.t, func() []int {
		return processesWhere(func(dir string) bool {
			program, _ := os.Readlink(filepath.Join(dir, "exe"))
			return program == d.program()
		})
	})
	d.c.killAll(d.mark())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// contains requires a text to have all the words.
func contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}
