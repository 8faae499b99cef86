// Counter appends numbered lines to a file and to its log, in any checkpoint mode.
//
//	counter MODE DIR
//
// It marks each step in DIR, where no checkpoint takes it back, and ends with a
// result file once DIR/stop exists.
package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/drover-sched/drover/checkpoint"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	mode, outside := os.Args[1], os.Args[2]
	w := must(checkpoint.Open(1 << 20))
	state, stop := w.Bytes()[:8], make(chan os.Signal, 1)
	if mode == "files" {
		signal.Notify(stop, syscall.SIGTERM)
		saved, _ := os.ReadFile("state")
		copy(state, saved)
	}
	for {
		step := binary.BigEndian.Uint64(state) + 1
		lines := must(os.OpenFile("lines", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644))
		must(fmt.Fprintln(lines, step))
		check(lines.Close())
		fmt.Println(step)
		binary.BigEndian.PutUint64(state, step)
		// A link takes no descriptor, which criu would have to find again.
		check(os.Symlink(fmt.Sprint(step, " ", os.Getenv("DROVER_NODE")), filepath.Join(outside, fmt.Sprint(time.Now().UnixNano()))))
		if _, err := os.Stat(filepath.Join(outside, "stop")); err == nil {
			check(os.WriteFile("result", fmt.Append(nil, step), 0o644))
			return
		}
		w.Safepoint()
		select {
		case <-stop:
			check(os.WriteFile("state", state, 0o644))
			return
		case <-time.After(20 * time.Millisecond):
		}
	}
}
