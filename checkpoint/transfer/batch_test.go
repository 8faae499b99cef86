package transfer

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"testing/iotest"
)

// counted is a connection in memory that counts its calls.
type counted struct {
	net.Conn
	data          bytes.Buffer
	reads, writes int
}

func (c *counted) Read(p []byte) (int, error)  { c.reads++; return c.data.Read(p) }
func (c *counted) Write(p []byte) (int, error) { c.writes++; return c.data.Write(p) }

func TestBatchingKeepsTheBytesAndSavesCalls(t *testing.T) {
	want := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	beneath := new(counted)
	conn := &batched{Conn: beneath}

	_, _ = conn.Write(want[:10])
	conn.hold()
	_, _ = conn.Write(want[10:1000])
	_, _ = conn.Write(want[1000 : len(want)-10])
	if beneath.data.Len() != 10 {
		t.Errorf("%d bytes have passed before the release", beneath.data.Len())
	}
	if err := conn.release(); err != nil {
		t.Fatal(err)
	}
	_, _ = conn.Write(want[len(want)-10:])

	got, err := io.ReadAll(iotest.OneByteReader(conn))
	if err != nil || !bytes.Equal(got, want) || beneath.writes != 3 || beneath.reads > 8 {
		t.Errorf("%d bytes in %d writes and %d reads: %v", len(got), beneath.writes, beneath.reads, err)
	}
}
