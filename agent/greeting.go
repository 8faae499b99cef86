package agent

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/drover-sched/drover/checkpoint/transfer"
)

const greetingVersion = 1

// A greeting is what the destination says first on each connection of a move: its
// version, and a digest that names its clock.
type greeting [1 + sha256.Size]byte

// In place of a greeting it may say refusal, and then why until it hangs up.
const (
	refusal        = 0
	longestRefusal = 1 << 10
)

// Refuse tells the source of a move why [Agent.Receive] has not taken its connection, and closes that.
func Refuse(conn net.Conn, why error) {
	_ = conn.SetDeadline(time.Now().Add(transfer.DefaultTimeout))
	_, _ = conn.Write(append([]byte{refusal}, why.Error()...))
	_ = conn.Close()
}

func ownGreeting() greeting {
	clock := sha256.Sum256([]byte(kernelBootID()))
	return greeting(append([]byte{greetingVersion}, clock[:]...))
}

// greetAll passes connections on, greeted, until ctx ends.
func greetAll(ctx context.Context, conns <-chan net.Conn, greeted chan<- net.Conn) {
	defer close(greeted)
	hello := ownGreeting()
	for {
		var conn net.Conn
		select {
		case conn = <-conns:
		case <-ctx.Done():
		}
		if conn == nil {
			return
		}
		keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
		_, _ = conn.Write(hello[:]) // the move notices a broken connection
		keep()
		select {
		case greeted <- conn:
		case <-ctx.Done():
			_ = conn.Close()
		}
	}
}

// peerClock learns whether a move's destination reads the same clock as its source.
type peerClock struct{ shared atomic.Bool }

// dialer wraps dial so that it reads the greeting.
func (p *peerClock) dialer(dial Dialer) Dialer {
	return func(ctx context.Context) (net.Conn, error) {
		conn, err := dial(ctx)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, transfer.DefaultTimeout)
		defer cancel()
		keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
		var hello greeting
		got, err := io.ReadFull(conn, hello[:])
		refused := got > 0 && hello[0] == refusal
		if refused {
			rest, _ := io.ReadAll(io.LimitReader(conn, longestRefusal))
			err = fmt.Errorf("it refused: %s%s", hello[1:got], rest)
		}
		switch {
		case !keep():
			err = fmt.Errorf("no greeting: %w", context.Cause(ctx))
		case refused:
		case err != nil:
			err = fmt.Errorf("no greeting: %w", err)
		case hello[0] != greetingVersion:
			err = fmt.Errorf("it moves tasks by version %d and this drover by %d; use the same release on both", hello[0], greetingVersion)
		default:
			p.shared.Store(kernelBootID() != "" && hello == ownGreeting())
			return conn, nil
		}
		_ = conn.Close()
		return nil, err
	}
}
