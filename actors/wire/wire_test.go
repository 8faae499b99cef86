package wire

import (
	"bytes"
	"errors"
	"log/slog"
	"net"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/drover-sched/drover/actors/credential"
)

// patience bounds waits that only a bug makes long.
const patience = time.Minute

type note struct {
	Seq  int    `json:"seq"`
	Text string `json:"text"`
}

// fragile has a decoder with a bug.
type fragile struct{}

func (*fragile) UnmarshalJSON([]byte) error { panic("fragile") }

var (
	serverKey = credential.New()
	nodeKey   = serverKey.Derive(credential.Node)
	types     = Types{"note": note{}, "fragile": fragile{}}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// process is a system with one actor, exposed as "inbox".
type process struct {
	*System
	pid   *actor.PID
	notes chan note
	log   logBuffer
}

func start(tb testing.TB, key *credential.Key, bind string) *process {
	tb.Helper()
	p := &process{notes: make(chan note, 10_000)}
	peers := []credential.Role{credential.Server}
	if key.Role == credential.Server {
		peers = append(peers, credential.Node)
	}
	p.System = must(Start(Config{
		Bind: bind, Key: key, Peers: peers, Inbound: types, Outbound: types,
		Logger: slog.New(slog.NewTextHandler(&p.log, nil)),
	}))
	tb.Cleanup(p.Close)
	p.pid = must(p.Actors.Root.SpawnNamed(actor.PropsFromFunc(func(ctx actor.Context) {
		if n, ok := ctx.Message().(note); ok {
			p.notes <- n
		}
	}), "notes"))
	p.Expose("inbox", p.pid)
	return p
}

func (p *process) tell(tb testing.TB, address string, n note) {
	tb.Helper()
	if err := p.Send(address, "inbox", n); err != nil {
		tb.Fatal(err)
	}
}

func (p *process) expect(tb testing.TB, want note) {
	tb.Helper()
	select {
	case got := <-p.notes:
		if got != want {
			tb.Fatalf("got note %d %.20q, want %d %.20q", got.Seq, got.Text, want.Seq, want.Text)
		}
	case <-time.After(patience):
		tb.Fatalf("note %d never came", want.Seq)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

// silentPeer accepts connections and never says a word.
func silentPeer(t *testing.T) string {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func TestValuesArriveInOrderBothWays(t *testing.T) {
	server, node := start(t, serverKey, "127.0.0.1:0"), start(t, nodeKey, "127.0.0.1:0")
	for seq := range 2000 {
		node.tell(t, server.Address(), note{seq, "<é>"})
		server.tell(t, node.Address(), note{Seq: -seq})
	}
	for seq := range 2000 {
		server.expect(t, note{seq, "<é>"})
		node.expect(t, note{Seq: -seq})
	}
	server.tell(t, server.Address(), note{Text: "to itself"})
	server.expect(t, note{Text: "to itself"})
	if log := server.log.String() + node.log.String(); log != "" {
		t.Errorf("logged above debug level: %s", log)
	}
}

func TestAdvertisedHostMayDifferFromBind(t *testing.T) {
	server := must(Start(Config{
		Bind: "127.0.0.1:0", Advertise: "localhost", Key: serverKey, Peers: []credential.Role{credential.Node}, Inbound: types,
	}))
	defer server.Close()
	if !strings.HasPrefix(server.Address(), "localhost:") || strings.HasSuffix(server.Address(), ":0") {
		t.Fatalf("advertises %s", server.Address())
	}
	arrival := actor.NewFuture(server.Actors, patience)
	server.Expose("inbox", arrival.PID())
	start(t, nodeKey, "127.0.0.1:0").tell(t, server.Address(), note{Seq: 7})
	if got, err := arrival.Result(); got != (note{Seq: 7}) {
		t.Fatalf("got %v, %v", got, err)
	}
}

func TestStartRefuses(t *testing.T) {
	for want, config := range map[string]Config{
		"address already in use": {Bind: silentPeer(t)},
		"give HOST:PORT":         {Bind: "127.0.0.1:70000"},
		"name a host":            {Bind: "0.0.0.0:0"},
		"a message is a struct":  {Bind: "127.0.0.1:0", Inbound: Types{"note": &note{}}},
		"registered as both":     {Bind: "127.0.0.1:0", Outbound: Types{"a": note{}, "b": note{}}},
	} {
		config.Key = serverKey
		if _, err := Start(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSizeLimit(t *testing.T) {
	server, node := start(t, serverKey, "127.0.0.1:0"), start(t, nodeKey, "127.0.0.1:0")
	largest := note{Text: strings.Repeat("x", MaxMessageBytes-len(`{"seq":0,"text":""}`))}
	node.tell(t, server.Address(), largest)
	server.expect(t, largest) // with its framing, over gRPC's default limit

	err := node.Send(server.Address(), "inbox", note{Text: largest.Text + "x"})
	if !errors.Is(err, ErrTooLarge) || !strings.Contains(node.log.String(), "level=ERROR") {
		t.Errorf("got %v and log %q", err, node.log.String())
	}
}

func TestReconnectsAfterRestarts(t *testing.T) {
	server, node := start(t, serverKey, "127.0.0.1:0"), start(t, nodeKey, "127.0.0.1:0")
	address := server.Address()
	for life := range 5 {
		eventually(t, "a message reaches the new life", func() bool {
			node.tell(t, address, note{Seq: life})
			return len(server.notes) > 0
		})
		server.Close()
		node.tell(t, address, note{Seq: life})
		server = start(t, serverKey, address)
	}
}

func TestASilentPeerBlocksNothingAndCostsBoundedMemory(t *testing.T) {
	server, node, silent := start(t, serverKey, "127.0.0.1:0"), start(t, nodeKey, "127.0.0.1:0"), silentPeer(t)
	megabyte := note{Text: strings.Repeat("x", 1<<20)}
	for range maxBacklogBytes>>20 - 1 {
		server.tell(t, silent, megabyte)
	}
	if err := server.Send(silent, "inbox", megabyte); !errors.Is(err, ErrBacklog) {
		t.Errorf("got %v", err)
	}
	for range maxBacklogBytes>>20 + 1 { // what has been sent no longer counts
		server.tell(t, node.Address(), megabyte)
		node.expect(t, megabyte)
	}
	server.Close()
	if err := server.Send(silent, "inbox", note{}); !errors.Is(err, ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestStaleMessagesAreDropped(t *testing.T) {
	b, now := newBacklog(), time.Now()
	b.add([]byte("stale"), now.Add(-staleAfter-time.Second))
	b.add([]byte("fresh"), now)
	if !b.wanted(now) || b.wanted(now.Add(abandonAfter)) {
		t.Error("a peer is to be dialled until it is abandoned")
	}
	if got := b.take(now); len(got) != 1 || string(got[0]) != "fresh" || b.bytes != 0 || b.wanted(now) {
		t.Errorf("got %q, with %d bytes still counted", got, b.bytes)
	}
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	before := runtime.NumGoroutine()
	server := start(t, serverKey, "127.0.0.1:0")
	for range 10 {
		node := start(t, nodeKey, "127.0.0.1:0")
		node.tell(t, silentPeer(t), note{})
		node.tell(t, server.Address(), note{})
		server.expect(t, note{})
		node.Close()
	}
	server.Close()
	eventually(t, "the goroutines end", func() bool { return runtime.NumGoroutine() <= before })
}

func TestACrashedActorIsLogged(t *testing.T) {
	p := start(t, nodeKey, "127.0.0.1:0")
	p.Actors.Root.Send(p.Actors.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if ctx.Message() == "crash" {
			panic("on purpose")
		}
	})), "crash")
	eventually(t, "the crash is logged", func() bool { return strings.Contains(p.log.String(), "on purpose") })
}

func FuzzUnwrap(f *testing.F) {
	f.Add("drover.v1/note/inbox", []byte(`{"seq":1}`))
	f.Add("drover.v1/note/", []byte(`null`))
	c := must(newCodec(Types{"note": note{}}, nil))
	f.Fuzz(func(t *testing.T, label string, body []byte) {
		_, message, err := c.unwrap(&anypb.Any{TypeUrl: label, Value: body})
		if _, isNote := message.(note); isNote != (err == nil) {
			t.Fatalf("got %v, %v", message, err)
		}
	})
}

func BenchmarkRoundTrip(b *testing.B) {
	server, node := start(b, serverKey, "127.0.0.1:0"), start(b, nodeKey, "127.0.0.1:0")
	for b.Loop() {
		node.tell(b, server.Address(), note{})
		server.tell(b, node.Address(), <-server.notes)
		<-node.notes
	}
}

// BenchmarkPeer reports the memory of an agent's system plus the server's side
// of its two connections.
func BenchmarkPeer(b *testing.B) {
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	server := start(b, serverKey, "127.0.0.1:0")
	before := inUse()
	for b.Loop() {
		node := start(b, nodeKey, "127.0.0.1:0")
		node.tell(b, server.Address(), note{})
		server.tell(b, node.Address(), <-server.notes)
		<-node.notes
		node.notes = nil
	}
	b.ReportMetric((inUse()-before)/float64(b.N), "bytes/peer")
}
