package guard

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// RecordName is the file in a task's home that a later agent reads. Its first line
// is the agent's, and the guard's latest note follows. They share a file because
// making one is much of what a short task costs.
//
// It is not synced: no process survives what would lose it, and an end is only
// believed until the host restarts.
const RecordName = "record"

// noteRoom is set aside so that a full disk refuses no note, but one with a long error.
const noteRoom = 256

// A note is what a guard writes down of its task's latest process.
type note struct {
	Version int `json:"version"`
	// Pipe names the process's output, for a sweep.
	Pipe string `json:"pipe,omitempty"`
	End  *End   `json:"end,omitempty"`
}

// WriteRecord makes the record in a new home, with the agent's part as JSON.
func WriteRecord(home string, part any) error {
	line, err := json.Marshal(part)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(home, RecordName), slices.Concat(line, []byte("\n"), bytes.Repeat([]byte(" "), noteRoom)), 0o600)
}

// ReadRecord reads the agent's part of the record.
func ReadRecord(home string, part any) error {
	text, err := os.ReadFile(filepath.Join(home, RecordName))
	if err != nil {
		return err
	}
	return json.Unmarshal(text[:noteOffset(text)], part)
}

func noteOffset(record []byte) int { return bytes.IndexByte(record, '\n') + 1 }

// write puts the note over the one before. What is left of a longer one is never read.
func (n note) write(home string) error {
	n.Version = version
	text, err := json.Marshal(n)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(home, RecordName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	record, err := io.ReadAll(file)
	if err == nil {
		_, err = file.WriteAt(text, int64(noteOffset(record)))
	}
	return errors.Join(err, file.Close())
}

func readNote(home string) (note, error) {
	record, err := os.ReadFile(filepath.Join(home, RecordName))
	if err != nil {
		return note{}, err
	}
	return parseNote(record)
}

func parseNote(record []byte) (n note, err error) {
	if err := json.NewDecoder(bytes.NewReader(record[noteOffset(record):])).Decode(&n); err != nil {
		return note{}, err
	}
	if n.Version > version {
		return note{}, fmt.Errorf("the note has version %d and this drover reads %d", n.Version, version)
	}
	return n, nil
}
