package criu

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/encoding/protowire"
)

// With --stream, criu opens no image itself. It names each on a socket in the image
// directory, is told in a restore whether that image exists, and then sends one end
// of a pipe for it. Messages are protocol buffers behind a 32-bit length; see
// img-streamer.c and img-streamer.proto in criu's source.
const (
	captureSocket = "streamer-capture.sock"
	serveSocket   = "streamer-serve.sock"
	maxRequest    = 4096
	// pipeSize lets criu and this process each work on for a while without the other.
	pipeSize = 1 << 20
)

// A streamer is the other end of one run of criu with --stream.
type streamer struct {
	images string
	conn   *net.UnixConn
	pipes  errgroup.Group
	exited chan struct{} // closed when criu has ended
}

// withStreamer calls criu, and meanwhile handle for each image that criu names.
func withStreamer(images, socket string, criu func(flags ...string) error, handle func(s *streamer, name string) error) error {
	dir, err := os.Open(images)
	if err != nil {
		return err
	}
	defer dir.Close()
	path := fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socket) // an address holds only 108 bytes
	_ = os.Remove(path)                                          // left by a process that was killed
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return err
	}
	s := &streamer{images: images, exited: make(chan struct{})}
	served := make(chan error, 1)
	go func() { served <- s.serve(listener, handle) }()
	err = criu("--stream")
	close(s.exited)
	if err != nil {
		_ = listener.Close() // criu may not have connected
	}
	serveErr := <-served
	return cmp.Or(s.pipes.Wait(), serveErr, err) // each is a cause of those after it
}

func (s *streamer) serve(listener *net.UnixListener, handle func(*streamer, string) error) (err error) {
	s.conn, err = listener.AcceptUnix()
	_ = listener.Close()
	if errors.Is(err, net.ErrClosed) {
		return nil
	} else if err != nil {
		return err
	}
	defer s.conn.Close()
	for {
		name, err := readRequest(s.conn)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read criu's request for an image: %w", err)
		}
		if err := handle(s, name); err != nil {
			return err
		}
	}
}

// readRequest returns the name of the image that criu wants next.
func readRequest(r io.Reader) (string, error) {
	var size uint32
	if err := binary.Read(r, binary.NativeEndian, &size); err != nil {
		return "", err
	}
	message, err := io.ReadAll(io.LimitReader(r, int64(min(size, maxRequest))))
	if err != nil {
		return "", err
	}
	if field, kind, n := protowire.ConsumeTag(message); n > 0 && field == 1 && kind == protowire.BytesType {
		if name, _ := protowire.ConsumeString(message[n:]); filepath.IsLocal(name) && len(message) == int(size) {
			return name, nil
		}
	}
	return "", fmt.Errorf("%.100q names none", message)
}

// reply tells a restore whether the image that it has named exists.
func (s *streamer) reply(exists bool) error {
	message := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), protowire.EncodeBool(exists))
	_, err := s.conn.Write(append(binary.NativeEndian.AppendUint32(nil, uint32(len(message))), message...))
	return err
}

// onPipe receives the pipe for the image that criu has named, and calls use with it
// in the background, since criu keeps several images open.
func (s *streamer) onPipe(name string, use func(pipe *os.File) error) error {
	rights := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := s.conn.ReadMsgUnix(make([]byte, 1), rights)
	var fds []int
	if parts, _ := unix.ParseSocketControlMessage(rights[:n]); err == nil && len(parts) == 1 {
		fds, err = unix.ParseUnixRights(&parts[0])
	}
	if len(fds) != 1 {
		return fmt.Errorf("receive criu's pipe for %s: %w", name, cmp.Or(err, io.ErrUnexpectedEOF))
	}
	pipe := os.NewFile(uintptr(fds[0]), name)
	s.pipes.Go(func() error {
		defer pipe.Close()
		err := use(pipe)
		if err != nil {
			_ = s.conn.Close() // or criu could take the end of the pipe for that of the image
		}
		return err
	})
	return nil
}

// widen is only an optimisation.
func widen(pipe *os.File) { _, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, pipeSize) }
