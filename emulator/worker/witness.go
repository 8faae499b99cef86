package worker

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// stretchBytes holds two times, in nanoseconds since 1970.
const stretchBytes = 16

// A Stretch is a time in which one process took steps without being paused.
type Stretch struct {
	Task        uint64
	Node        string
	First, Last time.Time
}

// A witness writes down each step where neither a crash nor a return to a
// checkpoint can take it back. The log would not do: that of a copy which should
// not be running is refused.
type witness struct {
	file   *os.File
	offset int64
	first  time.Time
	paused time.Duration
}

// openWitness returns nil, which notes nothing, if there is no directory.
func openWitness(dir string) (*witness, error) {
	if dir == "" {
		return nil, nil
	}
	file, err := os.CreateTemp(dir, os.Getenv("DROVER_TASK")+"@"+os.Getenv("DROVER_NODE")+"@")
	if err != nil {
		return nil, err
	}
	return &witness{file: file, offset: -stretchBytes, paused: -1}, file.Chmod(0o644) // a container's user is not the reader
}

// note records a step of a process that has been paused for so long in all.
func (w *witness) note(now time.Time, paused time.Duration) error {
	if w == nil {
		return nil
	}
	if paused != w.paused {
		w.offset, w.first, w.paused = w.offset+stretchBytes, now, paused
	}
	var stretch [stretchBytes]byte
	binary.BigEndian.PutUint64(stretch[:], uint64(w.first.UnixNano()))
	binary.BigEndian.PutUint64(stretch[stretchBytes/2:], uint64(now.UnixNano()))
	_, err := w.file.WriteAt(stretch[:], w.offset)
	return err
}

// ReadStretches returns what the workers with dir as their [Config.Witness] have recorded.
func ReadStretches(dir string) (all []Stretch, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		stretches, ok := parseStretches(entry.Name(), data)
		if !ok {
			return nil, fmt.Errorf("%s in %s is no worker's record", entry.Name(), dir)
		}
		all = append(all, stretches...)
	}
	return all, nil
}

// parseStretches reads the file of one witness.
func parseStretches(name string, data []byte) (stretches []Stretch, ok bool) {
	id, rest, _ := strings.Cut(name, "@")
	node, _, _ := strings.Cut(rest, "@")
	task, err := strconv.ParseUint(id, 10, 64)
	if err != nil {
		return nil, false
	}
	at := func(data []byte) time.Time { return time.Unix(0, int64(binary.BigEndian.Uint64(data))) }
	for ; len(data) >= stretchBytes; data = data[stretchBytes:] {
		stretches = append(stretches, Stretch{task, node, at(data), at(data[stretchBytes/2:])})
	}
	return stretches, true
}
