// Package entry makes a program that imports it the built-in worker when its
// first argument is "worker". Taking over during initialisation spares each of a
// run's thousands of workers the start-up of the program's other packages.
package entry

import (
	"os"

	"github.com/drover-sched/drover/emulator/worker"
)

func init() {
	if len(os.Args) > 1 && os.Args[1] == "worker" {
		go func() { os.Exit(worker.Main(os.Args[2:])) }() // off the thread that init is locked to
		select {}
	}
}
