// Package hide is the first half of package noscan. Go initialises the packages
// that are ready in the order of their paths, so this comes just before the part
// of testcontainers that waits for the same import.
package hide

import (
	"os"
	"strings"

	_ "github.com/shirou/gopsutil/v4/process"
)

// variable tells gopsutil where /proc is.
const variable = "HOST_PROC"

var hidden bool

func init() {
	_, chosen := os.LookupEnv(variable)
	// The CRIU shim takes over before Undo, and passes its environment on to a task.
	shim := len(os.Args) > 1 && strings.HasPrefix(os.Args[1], "criu-shim")
	if !chosen && !shim {
		hidden = os.Setenv(variable, os.DevNull) == nil
	}
}

// Undo lets gopsutil see /proc again.
func Undo() {
	if hidden {
		_ = os.Unsetenv(variable) // it cannot fail on Unix
	}
}
