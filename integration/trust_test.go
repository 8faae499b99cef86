//go:build linux

package integration

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/credential"
)

func (c *cluster) key(role credential.Role) *credential.Key {
	c.t.Helper()
	key, err := credential.Load(c.path("server", role.FileName()))
	must(c.t, err)
	return key
}

// request returns the status and body with which the first server answers, or 0 and the error.
func (c *cluster) request(config *tls.Config, method, path, body string) (int, string) {
	c.t.Helper()
	transport := &http.Transport{TLSClientConfig: config}
	defer transport.CloseIdleConnections()
	r, err := http.NewRequestWithContext(c.t.Context(), method, "https://"+c.key(credential.User).Servers[0]+path, strings.NewReader(body))
	must(c.t, err)
	answer, err := transport.RoundTrip(r)
	if err != nil {
		return 0, err.Error()
	}
	defer answer.Body.Close()
	text, _ := io.ReadAll(answer.Body)
	return answer.StatusCode, string(text)
}

const submission = `{"spec": {"command": ["true"]}}`

func TestOnlyTheClustersUserKeyOpensTheAPI(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	for _, name := range []string{"user.key", "node.key", "server.key"} {
		if info, err := os.Stat(c.path("server", name)); err != nil || info.Mode() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	other := credential.New(c.key(credential.User).Servers...)
	must(t, other.Derive(credential.User).Save(c.path("other-user.key")))
	must(t, other.Derive(credential.Node).Save(c.path("other-node.key")))
	keyless := c.command("status")
	keyless.Env = append(keyless.Env, "DROVER_KEY=")
	execute(t, keyless).refused(t, 2, "no key")
	c.try("status", "--key=server/node.key").refused(t, 2, "is a node key")
	c.try("status", "--key=other-user.key").refused(t, 1, "not of cluster")
	c.try("agent", "--key=other-node.key", "--dir=a", "--bind=127.0.0.1:0", "--criu=false").refused(t, 1, "not of cluster")

	// The server too must refuse them, when a client is less careful.
	showing := func(certificates []tls.Certificate) *tls.Config {
		config := c.key(credential.User).DialTLS(credential.Server)
		config.Certificates = certificates
		return config
	}
	for name, attempt := range map[string]struct {
		certificates []tls.Certificate
		status       int
	}{
		"no key":            {nil, 0},
		"another cluster's": {other.Derive(credential.User).DialTLS().Certificates, 0},
		"a node key":        {c.key(credential.Node).DialTLS().Certificates, http.StatusForbidden},
		"the user key":      {c.key(credential.User).DialTLS().Certificates, http.StatusOK},
	} {
		if status, text := c.request(showing(attempt.certificates), "POST", "/v1/tasks", submission); status != attempt.status {
			t.Errorf("%s: status %d, %s", name, status, text)
		}
	}
	if tasks := decode[[]api.Task](t, c.run("status", "--json")); len(tasks) != 1 {
		t.Errorf("tasks: %+v", tasks)
	}
}

func TestOtherProgramsUseTheAPIThroughAPEMFile(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--log-json")
	c.addAgent("a")
	c.run("pem", "user.pem")
	certificate, err := tls.LoadX509KeyPair(c.path("user.pem"), c.path("user.pem"))
	must(t, err)
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, RootCAs: x509.NewCertPool(), ServerName: "server.drover"}
	config.RootCAs.AppendCertsFromPEM([]byte(c.read("user.pem")))

	for _, call := range [][4]string{
		{"POST", "/v1/tasks", submission, `{"id":1}`},
		{"GET", "/v1/tasks/1/wait", "", `"state":"succeeded"`},
		{"GET", "/v1/metrics", "", `drover_tasks{state="succeeded"} 1`},
		{"GET", "/v2/tasks", "", "speaks API v1"},
	} {
		_, text := c.request(config, call[0], call[1], call[2])
		contains(t, text, call[3])
	}
	contains(t, c.run("metrics"), `drover_nodes{pool="private",state="ready"} 1`)
	contains(t, c.server.log(), `"msg":"node-joined","change":{"node":"a"`)
	contains(t, c.run("__complete", "drain", ""), "a\tready")
	contains(t, c.run("__complete", "logs", ""), "1\tsucceeded")
	contains(t, c.run("completion", "bash"), "__complete")

	huge := `{"spec": {"name": "` + strings.Repeat("x", api.MaxSubmissionBytes) + `"}}`
	_, err = api.NewCaller(c.key(credential.User)).Open(t.Context(), c.key(credential.User).Servers[0], api.Request{Method: "POST", Path: "/tasks", Body: []byte(huge)})
	if api.StatusOf(err) != http.StatusRequestEntityTooLarge || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("an oversized request: %v", err)
	}
}

// listening returns the addresses of the daemon's listening "tcp" sockets, or of its bound "udp" ones.
func (d *daemon) listening(network string) (addresses []string) {
	proc := fmt.Sprint("/proc/", d.cmd.Process.Pid)
	descriptors, _ := filepath.Glob(proc + "/fd/*")
	for i, path := range descriptors {
		descriptors[i], _ = os.Readlink(path)
	}
	table, err := os.ReadFile(proc + "/net/" + network)
	must(d.c.t, err)
	for line := range strings.Lines(string(table)) {
		if f := strings.Fields(line); f[2] == "00000000:0000" && slices.Contains(descriptors, "socket:["+f[9]+"]") {
			port, _ := strconv.ParseUint(f[1][9:], 16, 16)
			addresses = append(addresses, fmt.Sprint(d.host, ":", port))
		}
	}
	return addresses
}

func TestMalformedBytesOnAnyPortCrashNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a := c.addAgent("a")
	id := c.count()
	random := rand.NewChaCha8([32]byte{})
	send := func(conn net.Conn, err error, size int) {
		if err != nil {
			return // as when a port refuses the key
		}
		defer conn.Close()
		noise := make([]byte, size)
		_, _ = random.Read(noise)
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		_, _ = conn.Write(noise)
	}
	for d, ports := range map[*daemon]int{c.server: 4, a: 3} {
		tcp, udp := d.listening("tcp"), d.listening("udp")
		if len(tcp) != ports || len(udp) != 1 {
			t.Fatalf("%s listens at TCP %v and UDP %v", d.name, tcp, udp)
		}
		for _, size := range []int{1, 5, 60, 1400, 60_000} {
			conn, err := net.Dial("udp", udp[0])
			must(t, err)
			send(conn, err, size)
			for _, address := range tcp {
				conn, err := net.Dial("tcp", address)
				must(t, err)
				send(conn, err, size)
				for _, role := range []credential.Role{credential.Node, credential.Server} { // past the handshake too
					config := c.key(role).DialTLS(credential.Node, credential.Server)
					config.NextProtos = []string{"h2"}
					conn, err := tls.DialWithDialer(&net.Dialer{Timeout: 300 * time.Millisecond}, "tcp", address, config)
					send(conn, err, size)
				}
			}
		}
	}
	c.addAgent("b")
	c.run("move", id, "--to=b")
	c.finishCounting(id, "a", "b")
	if !c.server.alive() || !a.alive() {
		t.Error("a daemon has ended")
	}
}

func TestANodeTakesNoOrderAndNoUnticketedTransferFromAnother(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a := c.addAgent("a")
	transfers := c.node("a").Address
	// answer is nil if a port says anything to the holder of a key.
	answer := func(role credential.Role, address, greeting string) error {
		config := c.key(role).DialTLS(credential.Node)
		config.NextProtos = []string{"h2"}
		conn, err := tls.DialWithDialer(&net.Dialer{Timeout: 20 * time.Second}, "tcp", address, config)
		if err != nil {
			return err
		}
		defer conn.Close()
		must(t, conn.SetDeadline(time.Now().Add(patience)))
		_, _ = io.WriteString(conn, greeting)
		_, err = conn.Read(make([]byte, 1))
		return err
	}

	// The port for orders is the one that greets a server.
	ports := slices.DeleteFunc(a.listening("tcp"), func(address string) bool { return address == transfers || slices.Contains(a.listening("udp"), address) })
	if len(ports) != 1 || answer(credential.Server, ports[0], "") != nil {
		t.Fatalf("no port for orders among %v", ports)
	}
	if err := answer(credential.Node, ports[0], ""); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("a node at another's port for orders: %v", err)
	}
	if err := answer(credential.Node, transfers, "\x01m\x06ticket"); err == nil {
		t.Error("a transfer without a ticket is answered")
	}
	contains(t, a.log(), "no order of this node has its ticket")
}

// smallDisk mounts a file system of 4 MiB, and returns a way to fill it and to free it again.
func (c *cluster) smallDisk(name string) (fill func() (free func())) {
	dir := c.path(name)
	must(c.t, os.MkdirAll(dir, 0o700))
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=4m"); err != nil {
		c.t.Skip("this user cannot mount a small disk: ", err)
	}
	c.t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return func() func() {
		ballast := filepath.Join(dir, "ballast")
		contains(c.t, execute(c.t, exec.Command("env", "LC_ALL=C", "cp", "/dev/zero", ballast)).stderr, "No space left")
		return func() { must(c.t, os.Remove(ballast)) }
	}
}

func TestAFullDiskOnTheServerIsNamedAndLosesNothing(t *testing.T) {
	t.Parallel()
	c := emptyCluster(t)
	fill := c.smallDisk("server")
	c.server = c.addServer("server")
	c.addAgent("a")
	id := c.shell("echo started; " + c.untilGate() + "; echo done | tee result")
	c.awaitOutput("started", "logs", id)
	c.write("input", "data")

	free := fill()
	c.try("submit", "--input=input", "--", "true").refused(t, 1, "disk is full")
	acknowledged := []string{id}
	for attempt := (result{}); attempt.status == 0; { // the journal has spare pages
		if attempt = c.try("submit", "--name", strings.Repeat("x", 30_000), "--", "true"); attempt.status == 0 {
			acknowledged = append(acknowledged, strings.TrimSpace(attempt.stdout))
		}
	}
	if status := c.server.wait(); status != 1 {
		t.Errorf("the server exits with status %d", status)
	}
	contains(t, c.server.log(), "no space left on device", "free space")
	c.openGate()

	free()
	c.server.start()
	c.run(append([]string{"wait"}, acknowledged...)...)
	if c.run("fetch", id, "out"); c.read("out", "result") != "done\n" || c.run("logs", id) != "started\ndone\n" {
		t.Errorf("the result is %q", c.read("out", "result"))
	}
}

func TestAFullDiskOnANodeIsNamedAndLosesNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	fill := c.smallDisk("full")
	c.addAgent("a")
	id := c.count()
	c.addAgent("full")
	free := fill()
	c.try("move", id, "--to=full").refused(t, 1, "no space left")
	c.write("input", "data")
	waiting := c.shell("cat input", "--input=input")
	c.awaitOutput("full is set-aside: there is no space left", "nodes")
	free()
	c.run("wait", waiting)
	c.finishCounting(id, "a")
}
