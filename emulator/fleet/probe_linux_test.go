package fleet

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/rpc"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

const controlPort, streamPort, datagramPort = "7000", "7001", "7002"

// Probe stands in for an agent or server, and tries its network and disk on request.
type Probe struct {
	ip      string
	notices chan os.Signal
	heard   sync.Map // datagrams
	stream  net.Conn
}

func serveProbe() {
	p := &Probe{notices: make(chan os.Signal, 1)}
	signal.Notify(p.notices, syscall.SIGUSR1)
	p.ip, _, _ = net.SplitHostPort(os.Args[len(os.Args)-1])
	datagrams, err1 := net.ListenPacket("udp", p.ip+":"+datagramPort)
	streams, err2 := net.Listen("tcp", p.ip+":"+streamPort)
	control, err3 := net.Listen("tcp", p.ip+":"+controlPort)
	if err := cmp.Or(err1, err2, err3, rpc.Register(p)); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	go func() {
		for text := make([]byte, 100); ; {
			n, _, _ := datagrams.ReadFrom(text)
			p.heard.Store(string(text[:n]), true)
		}
	}()
	go func() {
		for {
			conn, _ := streams.Accept()
			go io.Copy(conn, conn) //nolint:errcheck // the sender sees it
		}
	}()
	rpc.Accept(control)
}

func (p *Probe) IP(_ string, ip *string) error { *ip = p.ip; return nil }

func (p *Probe) Notice(string, *string) error { <-p.notices; return nil }

func (p *Probe) Say(toAndText [2]string, _ *string) error {
	conn, err := net.Dial("udp", toAndText[0]+":"+datagramPort)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Write([]byte(toAndText[1]))
	return err
}

func (p *Probe) Heard(text string, heard *bool) error { _, *heard = p.heard.Load(text); return nil }

func (p *Probe) Connect(ip string, _ *string) (err error) {
	p.stream, err = net.Dial("tcp", ip+":"+streamPort)
	return err
}

// Echo has so many bytes sent back on the open connection.
func (p *Probe) Echo(bytes int64, took *time.Duration) error {
	began := time.Now()
	go p.stream.Write(make([]byte, bytes)) //nolint:errcheck // the read fails too
	_, err := io.CopyN(io.Discard, p.stream, bytes)
	*took = time.Since(began)
	return err
}

func (p *Probe) Write(pathAndText [2]string, _ *string) error {
	return cmp.Or(os.MkdirAll(filepath.Dir(pathAndText[0]), 0o700), os.WriteFile(pathAndText[0], []byte(pathAndText[1]), 0o600))
}

func (p *Probe) Read(path string, text *string) error {
	content, err := os.ReadFile(path)
	*text = string(content)
	return err
}

// probe is the test's end of a Probe.
type probe struct {
	*Machine
	*rpc.Client
	f  *testFleet
	ip string
}

func (f *testFleet) probe(m *Machine) *probe {
	f.t.Helper()
	address, err := m.Reach(m.ip.String() + ":" + controlPort)
	f.must(err)
	p := &probe{Machine: m, f: f}
	f.until(m.name+" answers", func() bool {
		p.Client, err = rpc.Dial("tcp", address)
		return err == nil && p.Call("Probe.IP", "", &p.ip) == nil
	})
	return p
}

func (f *testFleet) until(what string, holds func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func ask[T any](p *probe, method string, argument any) (answer T) {
	p.f.t.Helper()
	p.f.must(p.Call("Probe."+method, argument, &answer))
	return answer
}

func (p *probe) say(to *probe, text string) { ask[string](p, "Say", [2]string{to.ip, text}) }

func (p *probe) heard(text string) bool { return ask[bool](p, "Heard", text) }

// tell returns once a datagram has arrived.
func (p *probe) tell(to *probe, text string) {
	p.f.t.Helper()
	p.f.until(to.name+" hears "+text, func() bool { p.say(to, text); return to.heard(text) })
}
