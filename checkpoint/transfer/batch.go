package transfer

import (
	"net"
	"sync"
)

// A read buffer grows between these sizes while reads fill it, so that a small
// move takes little memory. The larger still fits in a core's cache.
const (
	minReadBuffer = 4 << 10
	maxReadBuffer = 256 << 10
)

// Batch wraps a connection that is to carry a move beneath TLS. TLS reads and
// writes one record of 16 KiB at a time, and a system call for each costs more
// than its encryption. The wrapper reads ahead, and lets a move write many
// records at once. Other writes pass straight through.
func Batch(conn net.Conn) net.Conn { return &batched{Conn: conn} }

type batched struct {
	net.Conn
	in, unread []byte // TLS lets one reader in at a time
	filled     bool   // the last read filled in

	mu      sync.Mutex
	holding bool
	out     []byte
}

func (c *batched) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		if c.in == nil || c.filled && len(c.in) < maxReadBuffer {
			c.in = make([]byte, max(minReadBuffer, 4*len(c.in)))
		}
		n, err := c.Conn.Read(c.in)
		if n == 0 {
			return 0, err
		}
		c.unread, c.filled = c.in[:n], n == len(c.in) // the next read repeats an error
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *batched) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.holding {
		return c.Conn.Write(p)
	}
	c.out = append(c.out, p...)
	return len(p), nil
}

// hold keeps back what is written until release.
func (c *batched) hold() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holding = true
}

func (c *batched) release() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.Conn.Write(c.out)
	c.holding, c.out = false, c.out[:0]
	return err
}
