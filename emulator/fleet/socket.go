package fleet

import (
	"fmt"
	"net"
	"os"
)

// Listen makes a Unix socket in dir, whose path may be longer than a socket's.
func Listen(dir, name string) (*net.UnixListener, error) { return listen("unix", dir, name) }

func listen(network, dir, name string) (*net.UnixListener, error) {
	open, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer open.Close()
	listener, err := net.ListenUnix(network, &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", open.Fd(), name)})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // that path is about to mean another file
	return listener, nil
}
