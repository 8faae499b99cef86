package worker

import "os"

// A logWatch tells a process that CRIU has moved it. Nothing else does, but each
// run of a task prints to a pipe of its own.
type logWatch struct{ pipe os.FileInfo }

// replaced reports whether standard output is another than at the last call.
func (w *logWatch) replaced() bool {
	info, err := os.Stdout.Stat()
	if err != nil {
		return false
	}
	before := w.pipe
	w.pipe = info
	return before != nil && !os.SameFile(before, info)
}
