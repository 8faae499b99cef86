package worker

import "os"

// A logWatch tells a process that CRIU has moved it. Nothing else does, but each
// run of a task has a log of its own, which begins empty.
type logWatch struct{ size int64 }

// replaced reports whether the log is shorter than at the last call, so the
// caller prints something in each run.
func (w *logWatch) replaced() bool {
	info, err := os.Stdout.Stat()
	if err != nil {
		return false
	}
	before := w.size
	w.size = info.Size()
	return w.size < before
}
