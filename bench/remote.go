//go:build linux

package main

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/actors/credential"
)

const (
	remoteVerb = "remote"
	pipeSize   = mib
)

// remote stands in for ssh: "remote HOST COMMAND..." runs the command on this
// host, with its input and output passing through the TLS that a move uses.
func remote(args []string) error {
	if len(args) < 2 {
		return errors.New("usage: remote HOST COMMAND")
	}
	near, far, err := tlsPair()
	if err != nil {
		return err
	}
	cmd := exec.Command(args[1], args[2:]...)
	cmd.Stderr = os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	// The command's exit status tells whether it got all its input.
	go func() { _ = pump(near, os.Stdin, near.CloseWrite) }()
	go func() { _ = pump(stdin, far, stdin.Close) }()
	var answer errgroup.Group
	answer.Go(func() error { return pump(far, stdout, far.CloseWrite) })
	answer.Go(func() error { return pump(os.Stdout, near, os.Stdout.Close) })
	return errors.Join(answer.Wait(), cmd.Wait())
}

func tlsPair() (near, far *tls.Conn, err error) {
	key := credential.New().Derive(credential.Node)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	dialled, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return nil, nil, err
	}
	accepted, err := listener.Accept()
	if err != nil {
		return nil, nil, err
	}
	return tls.Client(dialled, key.DialTLS(credential.Node)), tls.Server(accepted, key.ListenTLS(credential.Node)), nil
}

// pump copies a stream in large pieces, and then calls end.
func pump(to io.Writer, from io.Reader, end func() error) error {
	for _, side := range []any{to, from} {
		if f, ok := side.(interface{ Fd() uintptr }); ok {
			_, _ = unix.FcntlInt(f.Fd(), unix.F_SETPIPE_SZ, pipeSize) // it may be a socket
		}
	}
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, pipeSize/4))
	return errors.Join(err, end())
}
