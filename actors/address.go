package actors

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"syscall"

	"github.com/drover-sched/drover/actors/api"
)

// The ports of a process, counted up from that of --bind.
const (
	portStreams = iota // the API on a server, transfers on an agent
	portActors
	portGossip
	portJournal // servers only
	portCount
)

// endpoint says where a process listens and how others reach it.
type endpoint struct {
	host      string
	advertise string
	ports     [portCount]int // 0 takes any free one
}

func parseEndpoint(bind, advertise string) (endpoint, error) {
	host, portText, err := net.SplitHostPort(bind)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil || port > 1<<16-portCount {
		return endpoint{}, ConfigError{fmt.Errorf("--bind %q is not HOST:PORT; write one like 0.0.0.0:7420", bind)}
	}
	if _, _, err := net.SplitHostPort(advertise); err == nil {
		return endpoint{}, ConfigError{fmt.Errorf("--advertise %q has a port; give the host alone", advertise)}
	}
	e := endpoint{host: cmp.Or(host, "0.0.0.0"), advertise: advertise}
	if ip, err := netip.ParseAddr(e.host); advertise == "" && (err != nil || !ip.IsUnspecified()) {
		e.advertise = e.host
	}
	for i := range e.ports {
		if port > 0 {
			e.ports[i] = int(port) + i
		}
	}
	return e, nil
}

func (e endpoint) bind(port int) string { return net.JoinHostPort(e.host, strconv.Itoa(e.ports[port])) }

// listen opens one of the TCP ports, and returns the address at which others reach it.
func (e endpoint) listen(port int) (net.Listener, string, error) {
	listener, err := net.Listen("tcp", e.bind(port))
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another --bind", err)
	}
	return listener, net.JoinHostPort(e.advertise, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)), nil
}

// probe fails if another socket has one of a server's ports.
func (e endpoint) probe() error {
	taken := func(socket io.Closer, err error) error {
		if err == nil {
			return socket.Close()
		}
		if errors.Is(err, syscall.EADDRINUSE) {
			return err
		}
		return nil // whatever opens the port knows better what to say
	}
	err := taken(net.ListenPacket("udp", e.bind(portGossip)))
	for port := range portCount {
		err = cmp.Or(taken(net.Listen("tcp", e.bind(port))), err)
	}
	return err
}

// addressToward returns this host's address on the route to a peer. It sends nothing.
func addressToward(peer string) (string, error) {
	conn, err := net.Dial("udp", peer)
	if err != nil {
		return "", fmt.Errorf("no route to the server: %w; check the network, or give --advertise", err)
	}
	defer conn.Close()
	return conn.LocalAddr().(*net.UDPAddr).IP.String(), nil
}

// firstAddress returns the host's first IPv4 address that others could reach, or loopback.
func firstAddress() string {
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() && network.IP.To4() != nil {
			return network.IP.String()
		}
	}
	return "127.0.0.1"
}

// ConfigError is a mistake in how a server or agent was asked to run.
type ConfigError struct{ error }

func (e ConfigError) Unwrap() error { return e.error }

func apiAddress(s api.Server) string { return s.API }

func actorsAddress(s api.Server) string { return s.Actors }

func gossipAddress(s api.Server) string { return s.Gossip }

func addresses(servers []api.Server, of func(api.Server) string) []string {
	list := make([]string, len(servers))
	for i, server := range servers {
		list[i] = of(server)
	}
	return list
}
