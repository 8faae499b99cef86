//go:build !linux

package transfer

import "net"

func cork(net.Conn, bool) {}
