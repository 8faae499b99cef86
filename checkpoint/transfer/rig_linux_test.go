package transfer_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/checkpoint/control"
	"github.com/drover-sched/drover/checkpoint/pages"
	"github.com/drover-sched/drover/checkpoint/transfer"
	"github.com/drover-sched/drover/emulator/worker"
)

// TestMain lets the test binary stand in for the worker.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "worker" {
		os.Exit(worker.Main(os.Args[2:]))
	}
	os.Exit(m.Run())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A link is a TLS listener on loopback, for one move.
type link struct {
	conns chan net.Conn
	dial  func(context.Context) (net.Conn, error)
}

// newLink puts wrap, if it is not nil, around the source's connections.
func newLink(tb testing.TB, wrap func(net.Conn) net.Conn) link {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{"node"}, NotAfter: time.Now().Add(time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	config := &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
		RootCAs:      x509.NewCertPool(), ServerName: "node",
	}
	config.RootCAs.AddCert(must(x509.ParseCertificate(der)))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	tb.Cleanup(func() { _ = listener.Close() })
	l := link{conns: make(chan net.Conn, 8)}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			l.conns <- tls.Server(transfer.Batch(conn), config)
		}
	}()
	l.dial = func(ctx context.Context) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
		if err != nil {
			return nil, err
		}
		if wrap != nil {
			conn = wrap(conn)
		}
		return tls.Client(transfer.Batch(conn), config), nil
	}
	return l
}

// A task is a worker that is moved from process to process.
type task struct {
	tb      testing.TB
	config  worker.Config
	tracker pages.Kind
	log     string
	*process
}

type process struct {
	dir string
	cmd *exec.Cmd
	*control.Worker
}

func (p *process) stop() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
	_ = p.Close()
}

// startTask returns when the worker has filled its state.
func startTask(tb testing.TB, config worker.Config, tracker pages.Kind) *task {
	t := &task{tb: tb, config: config, tracker: tracker, log: filepath.Join(tb.TempDir(), "log")}
	t.process = t.spawn(tb.TempDir())
	if err := t.Start(tb.Context()); err != nil {
		tb.Fatal(err)
	}
	if tracker == pages.Kernel && must(t.Memory(tb.Context())).Pagemap == nil {
		tb.Skip("this kernel does not track writes")
	}
	for !t.output().Filled {
		time.Sleep(time.Millisecond)
	}
	return t
}

func (t *task) spawn(dir string) *process {
	socket := dir + ".socket"
	log := must(os.OpenFile(t.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))
	defer log.Close()
	p := &process{dir, exec.Command(must(os.Executable()), append([]string{"worker"}, t.config.Args()...)...), must(control.Listen(socket))}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = []string{control.EnvSocket + "=" + socket}, log, log
	if err := p.cmd.Start(); err != nil {
		panic(err)
	}
	t.tb.Cleanup(p.stop)
	return p
}

func (t *task) output() worker.Output { return worker.Parse(string(must(os.ReadFile(t.log)))) }

// finish waits for the worker's result and checks it.
func (t *task) finish() worker.Output {
	t.tb.Helper()
	if err := t.cmd.Wait(); err != nil {
		t.tb.Fatalf("%v: %s", err, must(os.ReadFile(t.log)))
	}
	o := t.output()
	if err := o.Verify(t.config); err != nil {
		t.tb.Fatal(err)
	}
	return o
}

// A move is both ends of one move, which a test may alter before it runs them.
type move struct {
	src transfer.Source
	dst transfer.Destination

	outcome          transfer.Outcome
	sent, received   transfer.Figures
	sendErr, recvErr error
}

func (m *move) run(ctx context.Context) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		m.received, m.recvErr = transfer.Receive(ctx, m.dst)
	}()
	m.outcome, m.sent, m.sendErr = transfer.Send(ctx, m.src)
	<-done
}

func (m *move) mustSucceed(tb testing.TB) {
	tb.Helper()
	if m.outcome != transfer.Moved || m.sendErr != nil || m.recvErr != nil {
		tb.Fatalf("%v: source: %v; destination: %v", m.outcome, m.sendErr, m.recvErr)
	}
}

func says(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

// move moves the task as two agents would, and leaves it with its owner.
func (t *task) move(l link, alter func(*move)) *move {
	ctx, dir := t.tb.Context(), t.tb.TempDir()
	var next *process
	m := &move{
		src: transfer.Source{
			Dial: l.dial, Dir: t.dir, Throttle: t.Throttle,
			Memory: must(pages.NewSource(must(t.Memory(ctx)), t.tracker)),
			Pause: func(ctx context.Context) (transfer.Paused, error) {
				last, err := t.Pause(ctx)
				return transfer.Paused{LastStep: last}, err
			},
		},
		dst: transfer.Destination{
			Conns: l.conns, Dir: dir,
			Prepare: func(ctx context.Context, memory control.Memory) error {
				next = t.spawn(dir)
				return next.Load(ctx, memory)
			},
			Resume: func(ctx context.Context, _ []byte) (time.Time, error) { return next.Resume(ctx) },
		},
	}
	if alter != nil {
		alter(m)
	}
	m.run(ctx)
	if m.recvErr == nil {
		t.process, next = next, t.process
	} else {
		must(t.Resume(ctx))
	}
	if next != nil {
		next.stop()
	}
	return m
}

// tap calls before ahead of each write, which fails if before does.
type tap struct {
	net.Conn
	before func(n int) error
}

func (c tap) Write(p []byte) (int, error) {
	if err := c.before(len(p)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

func tapped(before func(n int) error) func(net.Conn) net.Conn {
	return func(conn net.Conn) net.Conn { return tap{conn, before} }
}
