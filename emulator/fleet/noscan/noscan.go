// Package noscan, once imported, keeps testcontainers from looking at every
// process of the host each time that the program starts. It does that to derive a
// session id, and takes a random one if it cannot. With 300 processes the scan is
// half of what a client command costs, and a login node has thousands.
package noscan

import (
	_ "github.com/testcontainers/testcontainers-go" // so that it is initialised first

	"github.com/drover-sched/drover/emulator/fleet/noscan/hide"
)

func init() { hide.Undo() }
