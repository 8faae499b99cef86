package link

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
	"time"
)

func TestBookingSharesTheRate(t *testing.T) {
	l, start := newLane(Shape{BytesPerSecond: 1000}), time.Unix(100, 0)
	for _, step := range []struct {
		at    time.Duration
		bytes int
		want  time.Duration
	}{{0, 500, 500 * time.Millisecond}, {0, 1500, 2 * time.Second}, {time.Minute, 1000, 61 * time.Second}} {
		if got := l.book(start.Add(step.at), step.bytes).Sub(start); got != step.want {
			t.Errorf("%d bytes at %s are sent by %s, want %s", step.bytes, step.at, got, step.want)
		}
	}
}

func TestStreamArrivesWholeAndNoSooner(t *testing.T) {
	shape := Shape{BytesPerSecond: 10e6, RTT: 40 * time.Millisecond}
	port, err := shape.Open(t.Context(), "127.0.0.1", "127.0.0.2", 2)
	if err != nil {
		t.Fatal(err)
	}
	last := strconv.Itoa(port + 1)
	far, err := net.Listen("tcp", "127.0.0.2:"+last)
	if err != nil {
		t.Fatal(err)
	}
	defer far.Close()
	go func() {
		if conn, err := far.Accept(); err == nil {
			defer conn.Close()
			whole, _ := io.ReadAll(conn)
			_, _ = conn.Write(whole)
		}
	}()

	sent := make([]byte, 500_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	start := time.Now()
	conn, err := net.Dial("tcp", "127.0.0.1:"+last)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = conn.Write(sent)
	_ = conn.(*net.TCPConn).CloseWrite()
	if got, err := io.ReadAll(conn); err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("%d of %d bytes came back: %v", len(got), len(sent), err)
	}
	// A handshake, a round trip, and 50 ms on the wire each way.
	if took := time.Since(start); took < 180*time.Millisecond {
		t.Errorf("it took only %s", took)
	}
}
