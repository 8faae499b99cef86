package fleet

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	// A machine's processes use one end of a veth pair, and the fleet taps the other.
	ownEnd, tappedEnd = "eth0", "wire"
	// wireBuffer holds a burst while the fleet waits for a core. The kernel caps it.
	wireBuffer = 8 << 20
)

// everyMAC is that of all machines. With no ARP, a frame is sent to its sender's
// own address, and so is welcome on any machine as it is.
var everyMAC = net.HardwareAddr{2, 0, 0, 0, 0, 1}

// newWire replaces this namespace's interface with one at ip, and returns a
// socket on which its frames leave and arrive.
func newWire(ip netip.Addr) (*os.File, error) {
	if old, err := netlink.LinkByName(tappedEnd); err == nil {
		if err := netlink.LinkDel(old); err != nil {
			return nil, err
		}
	}
	own := netlink.NewVeth(netlink.NewLinkAttrs())
	own.Name, own.HardwareAddr, own.PeerName = ownEnd, everyMAC, tappedEnd
	if err := netlink.LinkAdd(own); err != nil {
		return nil, err
	}
	tapped, err := netlink.LinkByName(tappedEnd)
	if err != nil {
		return nil, err
	}
	// One gateway for all keeps the neighbour table, which namespaces share, small.
	route := &netlink.Route{
		LinkIndex: own.Index, Gw: subnet.Addr().Next().AsSlice(), Flags: int(netlink.FLAG_ONLINK),
		Dst: &net.IPNet{IP: subnet.Addr().AsSlice(), Mask: net.CIDRMask(subnet.Bits(), 32)},
	}
	if err := errors.Join(
		netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}),
		netlink.LinkSetARPOff(own), netlink.LinkSetUp(tapped), netlink.LinkSetUp(own),
		netlink.AddrAdd(own, &netlink.Addr{IPNet: netlink.NewIPNet(ip.AsSlice())}), netlink.RouteAdd(route),
	); err != nil {
		return nil, err
	}
	return tap(tapped.Attrs().Index)
}

func tap(index int) (*os.File, error) {
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(fd), tappedEnd)
	ipv4 := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_IP))
	if err := errors.Join(
		// This header lets a run of segments cross whole, with no checksum computed.
		unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_VNET_HDR, 1),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, wireBuffer),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, wireBuffer),
		unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: ipv4, Ifindex: index}),
	); err != nil {
		socket.Close()
		return nil, err
	}
	return socket, nil
}

// dialSelf connects to a port of this machine, for the fleet to use.
func dialSelf(address netip.AddrPort) (*os.File, error) {
	conn, err := net.DialTimeout("tcp", address.String(), time.Second)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.(*net.TCPConn).File()
}
