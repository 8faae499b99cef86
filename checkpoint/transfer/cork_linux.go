package transfer

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// cork makes TCP send only full segments, or, when turned off, all that it holds.
// TLS writes 16 KiB at a time, and a segment for each costs more than encrypting it.
func cork(conn net.Conn, on bool) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return
	}
	value := 0
	if on {
		value = 1
	}
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_CORK, value) })
	}
}
