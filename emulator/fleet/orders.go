package fleet

import (
	"encoding/json"
	"io"
	"net"
	"net/netip"
	"os"
	"syscall"

	"github.com/drover-sched/drover/scheduler"
)

// InitCommand is the argument with which drover must call Init.
const InitCommand = "machine-init"

// The files in a machine's directory, and on a node's disk.
const (
	controlName = "control"
	logName     = "log"
	keyName     = "node.key"
)

// action is what an Init can be told to do. A fleet and its Inits are one
// binary, so their messages need no version.
type action string

const (
	startProgram     action = "start"
	killProgram      action = "kill the program of"
	killWorker       action = "kill a worker on"
	killAll          action = "kill"
	freezeAll        action = "freeze"
	thawAll          action = "thaw"
	giveNotice       action = "give notice to"
	mountDisk        action = "mount the disk of"
	wipeDisk         action = "wipe the disk of"
	fillDisk         action = "fill the disk of"
	freeDisk         action = "free the disk of"
	damageCheckpoint action = "damage a checkpoint on"
	makeWire         action = "make the network interface of"
	dialProgram      action = "connect to"
)

type order struct {
	Action action `json:"action"`
	program
	Task    scheduler.TaskID `json:"task,omitempty"`
	Address netip.AddrPort   `json:"address,omitzero"`
}

// program is what a machine runs, with paths as the machine sees them.
type program struct {
	Args []string `json:"args,omitempty"`
	// Dir is where it works, and on a node the disk.
	Dir string `json:"dir,omitempty"`
	// Key is put on a node's disk.
	Key []byte `json:"key"`
	// User is as in a Dockerfile, or empty for Init's own.
	User string `json:"user,omitempty"`
}

// notice answers an order, or says that the program has ended unasked.
type notice struct {
	Error    string `json:"error,omitempty"`
	NoTarget bool   `json:"no_target,omitempty"`
	Crashed  bool   `json:"crashed,omitempty"`
	// socket travels beside the message.
	socket *os.File
}

// Init's first argument says what has been made around it.
const (
	inNamespaces = "namespaces"
	inContainer  = "container"
	inTheOpen    = "open"
)

const (
	controlNetwork = "unixpacket"
	maxMessage     = 64 << 10
)

// send writes one message, and passes on a socket unless that is nil.
func send(control *net.UnixConn, message any, socket *os.File) error {
	text, err := json.Marshal(message)
	if err != nil {
		return err
	}
	var rights []byte
	if socket != nil {
		defer socket.Close()
		rights = syscall.UnixRights(int(socket.Fd()))
	}
	_, _, err = control.WriteMsgUnix(text, rights, nil)
	return err
}

func receive(control *net.UnixConn, message any) (socket *os.File, err error) {
	text, rights := make([]byte, maxMessage), make([]byte, syscall.CmsgSpace(4))
	length, rightsLength, _, _, err := control.ReadMsgUnix(text, rights)
	if err != nil || length == 0 {
		return nil, io.EOF
	}
	if parts, _ := syscall.ParseSocketControlMessage(rights[:rightsLength]); len(parts) > 0 {
		if fds, _ := syscall.ParseUnixRights(&parts[0]); len(fds) > 0 {
			_ = syscall.SetNonblock(fds[0], true) // so that Close ends a Read; it cannot fail on a socket
			socket = os.NewFile(uintptr(fds[0]), "socket")
		}
	}
	return socket, json.Unmarshal(text[:length], message)
}
